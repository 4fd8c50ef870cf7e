# Learns from swapped replies. It makes up almost no text, so only the first epoch waits for the encoder.
base: credits.yaml
wrong_replies: {random: 1.4, same_dialogue: 0.5, aside: 0, repeat: 0.25, near_repeat: 0.003, garbled: 0}
failures: {loop: 0, cut: 0, leak: 0, echo: 0}
punctuation_dropout: 0
split_turns: 0
tool_results: 0
epochs: 4
learning_rate: 0.002
validation_dialogues: 30
