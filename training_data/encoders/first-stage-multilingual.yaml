base: first-stage.yaml
model:
  sentence_encoder: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
  multilingual: true
  dropout: 0.1
