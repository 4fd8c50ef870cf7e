"""Writing dialogues back in the form that they came in."""
