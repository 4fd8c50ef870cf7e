# S-DiCoh on Switchboard, as published.
base: s-dicoh
whole_turns: true
# 2 dialogues x 4 perturbations x 2 mirrors = the paper's 16 pairs a batch.
dialogues_per_batch: 2
epochs: 10
