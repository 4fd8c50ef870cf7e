"""The forms in which dialogues are stored, each with its reader and its writer."""
