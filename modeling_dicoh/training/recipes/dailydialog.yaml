# The dailydialog checkpoint. docs/checkpoints.md gives its inputs.
base: swaps
corpus_passes: {self_dialogue: 0.25, topical_chat: 0.7, multiwoz: 0.3, mt_bench_101: 1.5, plays: 0.5}
epochs: 7
validation_dialogues: 300
