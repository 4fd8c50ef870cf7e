# The turn head, for any dialogues. It learns from their turn ratings too, if they have any.
base: swaps
model:
  signals: true
  edge_words: 32
failures: {loop: 0.06, cut: 0.08, leak: 0.03, error: 0.02, scrap: 0.015, echo: 0.1}
losses: {ratings: 8.0, reasons: 0.3}
split_turns: 0.04
tool_results: 0.03
