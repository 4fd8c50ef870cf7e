# Adds a reader to a finished head: train it on rated replies, with --model accurate.
base: accurate
model:
  language_model: HuggingFaceTB/SmolLM2-360M-Instruct
reader_only: true
epochs: 4
learning_rate: 0.0005
weight_decay: 3.0
