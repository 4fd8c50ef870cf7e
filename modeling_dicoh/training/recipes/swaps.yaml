# The turn head without its failure signals, taught by swapped replies alone.
base: credits/public-corpora.yaml
model:
  head: turn
  projection_size: 96
  utterance_hidden_size: 128
  dialogue_hidden_size: 160
  turn_hidden_size: 256
  dropout: 0.1
perturbations: [uo, ui, ur, euo]
perturbations_per_epoch: 1
window: [4, 20]
wrong_replies: {random: 1.4, same_dialogue: 0.5, related: 0.2, aside: 0.7, repeat: 0.25, near_repeat: 0.07, garbled: 0.05}
losses: {replies: 4.0, ranking: 1.0, locating: 0.2, retrieval: 0.3, openings: 0.2, acts: 0.2}
label_smoothing: 0.02
word_dropout: 0.05
punctuation_dropout: 0.15
merged_turns: 0.05
epochs: 8
dialogues_per_batch: 32
learning_rate: 0.002
schedule: one-cycle
weight_decay: 0.05
max_gradient_norm: 1.0
validation_dialogues: 400
validation_perturbations: 3
