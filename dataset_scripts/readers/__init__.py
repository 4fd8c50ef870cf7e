"""Readers for every supported form of dialogue."""
