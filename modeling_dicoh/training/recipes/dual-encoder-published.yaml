# The Dual Encoder with the published preprocessing and sizes.
base: weighting-published
model: {head: dual-encoder}
heuristics: false
negatives: 1
