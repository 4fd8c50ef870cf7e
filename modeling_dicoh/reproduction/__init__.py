"""The published experiments, each behind one resumable command."""
