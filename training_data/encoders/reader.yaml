# The recipe `large`, with these corpora's credits and shares.
base: second-stage.yaml
model:
  language_model: HuggingFaceTB/SmolLM2-135M-Instruct
reader_only: true
corpus_passes:
  dbdc3: 15
  chatbots: 3
  more_chatbots: 1.2
  retrieved: 0.9
  answers: 3
  more_answers: 2
  generated: 5
  weak: 3
  written: 1.5
epochs: 1
learning_rate: 0.0005
weight_decay: 3.0
