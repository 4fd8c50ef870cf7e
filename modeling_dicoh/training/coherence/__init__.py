"""Trains a coherence model, with either head."""
