"""Scores dialogues."""
