"""Trains the weighting model and the Dual Encoder."""
