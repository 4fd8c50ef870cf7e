"""Dialogues, their readers, their perturbations and datasets of pairs. Imports no torch."""
