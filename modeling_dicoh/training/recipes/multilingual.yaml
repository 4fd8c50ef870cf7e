# The turn head on a frozen multilingual encoder. docs/checkpoints.md gives the shipped checkpoint's inputs.
base: swaps
model:
  sentence_encoder: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
  multilingual: true
  projection_size: null
# Every new text has to be encoded, so few are made up.
wrong_replies: {related: 0.4, aside: 0, near_repeat: 0.02, garbled: 0}
punctuation_dropout: 0
merged_turns: 0
losses: {ratings: 8.0}
epochs: 5
validation_dialogues: 200
