# S-DiCoh on DailyDialog, as published: the coherence loss alone.
base: credits/public-corpora.yaml
model:
  head: paper
  utterance_hidden_size: 128
  dialogue_hidden_size: 256
  dropout: 0.1
  margin: 1.0
acts: false
perturbations: [uo]
min_utterances: 5
# 16 dialogues x 4 perturbations x 2 mirrors = the paper's 128 pairs a batch.
dialogues_per_batch: 16
perturbations_per_epoch: 4
epochs: 20
learning_rate: 0.0005
