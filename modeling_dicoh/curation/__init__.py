"""Uses scores to filter, explain, compare and weigh dialogues."""
