# The turn head on a frozen English sentence encoder. training_data/README.md gives the shipped checkpoint's stages.
base: turn
model:
  sentence_encoder: sentence-transformers/all-MiniLM-L6-v2
  projection_size: null
  edge_words: null
  dropout: 0.2
# Every new text has to be encoded, so few are made up.
wrong_replies: {random: 0.9, same_dialogue: 0.4, related: 0.3, aside: 0.08, repeat: 0.15, near_repeat: 0.03, garbled: 0.01}
failures: {loop: 0.04, cut: 0.06, leak: 0.02, error: 0.02, scrap: 0.015, echo: 0.06}
punctuation_dropout: 0.02
merged_turns: 0
split_turns: 0.01
tool_results: 0.01
losses: {ratings: 20.0}
weight_decay: 0.2
epochs: 3
learning_rate: 0.001
validation_dialogues: 30
break_precision: 0.93
