# The turn head on a frozen multilingual encoder. training_data/README.md gives the shipped checkpoint's stages.
base: accurate
model:
  sentence_encoder: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
  multilingual: true
  dropout: 0.1
