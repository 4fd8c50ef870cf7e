"""Runs the published experiments. Each method has one command, which can resume."""
