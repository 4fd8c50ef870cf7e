# The weighting model with the published preprocessing and sizes. The paper gives neither epochs nor a rate.
base: credits/public-corpora.yaml
model: {head: weighting, cell: gru, hidden_size: 400, dropout: 0.2, entity_tags: true}
vocabulary_size: 25000
word_vectors: random
embedding_size: 300
heuristics: true
epochs: 10
pairs_per_batch: 256
optimizer: rmsprop
learning_rate: 0.001
max_gradient_norm: 10.0
