# The settings behind the tables of docs/weighting-evidence.md.
precision: bf16
