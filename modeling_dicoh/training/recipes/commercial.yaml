# The commercial checkpoint. docs/checkpoints.md gives its inputs.
base: turn
corpus_passes: {self_dialogue: 0.4, multiwoz: 0.4, mt_bench_101: 1.5, plays: 0.7}
epochs: 5
validation_dialogues: 300
