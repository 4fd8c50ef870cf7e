"""Measures a model: on perturbations, and against people."""
