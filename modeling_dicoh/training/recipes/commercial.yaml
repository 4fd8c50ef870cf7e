# The commercial checkpoint. docs/checkpoints.md gives its inputs.
base: turn
corpus_passes: {self_dialogue: 0.5, multiwoz: 0.5, mt_bench_101: 1.5}
