# Adapts a checkpoint with the turn head to new dialogues, gently enough that it keeps most of what it knew.
base: turn
epochs: 3
dialogues_per_batch: 16
learning_rate: 0.0003
