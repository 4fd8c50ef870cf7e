"""Readers and writers for the forms in which dialogues are stored. The module ``table`` lists the forms."""
