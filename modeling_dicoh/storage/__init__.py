"""Finds, loads and saves a checkpoint, with its record and its card."""
