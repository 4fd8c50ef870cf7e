"""Weights for training a conversation model on the replies that deserve it."""
