"""Scoring dialogues, and what is done with the scores."""
