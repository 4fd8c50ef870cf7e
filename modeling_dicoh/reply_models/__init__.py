"""Runs the weighting model and the Dual Encoder. Both judge an exchange, which is a context and its reply."""
