# The turn head on a frozen English sentence encoder. docs/checkpoints.md gives the shipped checkpoint's inputs.
base: swaps
model:
  sentence_encoder: sentence-transformers/all-MiniLM-L6-v2
  projection_size: null
corpus_passes: {self_dialogue: 0.12, topical_chat: 0.4, multiwoz: 0.2, taskmaster4: 0.5, mt_bench_101: 1.0, plays: 0.2}
losses: {ratings: 8.0}
epochs: 5
validation_dialogues: 200
