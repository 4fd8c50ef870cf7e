# Learns from swapped replies in chats. The second stage adds the failure signals.
base: swaps
model: {edge_words: 32}
corpus_passes: {self_dialogue: 0.4, multiwoz: 0.4, mt_bench_101: 1.5, plays: 0.7}
epochs: 5
validation_dialogues: 300
split_rule: rank
