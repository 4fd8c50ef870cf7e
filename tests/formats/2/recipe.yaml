model: {head: turn, projection_size: 2, utterance_hidden_size: 2, dialogue_hidden_size: 2,
  turn_hidden_size: 4, dropout: 0.1, margin: 1.0}
acts: true
perturbations: [uo, ui, ur, euo]
perturbations_per_epoch: 1
whole_turns: false
min_utterances: 2
window: [4, 20]
corpus_passes: {}
wrong_replies: {random: 1.4, same_dialogue: 0.5, related: 0.2, aside: 0.7, repeat: 0.25,
  near_repeat: 0.07, garbled: 0.05}
losses: {replies: 4.0, ranking: 1.0, locating: 0.2, retrieval: 0.3, openings: 0.2,
  acts: 0.2}
label_smoothing: 0.02
word_dropout: 0.05
punctuation_dropout: 0.15
merged_turns: 0.05
epochs: 2
dialogues_per_batch: 4
learning_rate: 0.02
schedule: one-cycle
weight_decay: 0.05
max_gradient_norm: 1.0
seed: 0
validation_dialogues: 400
validation_perturbations: 2
split_rule: hash
credits:
  orders: {title: Orders, licence: CC BY-NC 4.0}
