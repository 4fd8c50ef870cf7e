# A Dual Encoder that trains in minutes on a CPU, and needs no spaCy.
base: weighting
model: {head: dual-encoder, dropout: 0.0}
negatives: 16
epochs: 3
pairs_per_batch: 256
