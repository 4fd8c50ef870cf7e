"""The weighting model and the Dual Encoder at work. Both judge an exchange: a context and its reply."""
