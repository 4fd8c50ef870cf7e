"""Perturbed dialogues, and datasets that pair them with their originals."""
