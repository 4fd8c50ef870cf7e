# A weighting model that trains in minutes on a CPU, and needs no spaCy.
base: weighting-published
model: {cell: lstm, hidden_size: 128, projection_size: 96, pooling: max, entity_tags: false}
word_vectors: frozen
heuristics: false
epochs: 6
pairs_per_batch: 64
optimizer: adamw
learning_rate: 0.002
schedule: one-cycle
