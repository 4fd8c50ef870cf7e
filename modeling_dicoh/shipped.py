"""The checkpoints that ship in the package."""

from pathlib import Path

CHECKPOINTS = Path(__file__).parent / "checkpoints"
NAMES = ("default", "commercial", "paper")
DEFAULT_CHECKPOINT = str(CHECKPOINTS / "default")
"""The path of the default checkpoint: a complete folder. The others borrow its tokenizer, code and word vectors."""
