"""Names what ships in the package besides its code."""

from pathlib import Path

CHECKPOINTS = Path(__file__).parents[1] / "checkpoints"
NAMES = ("default", "commercial", "accurate", "large", "multilingual", "dailydialog", "paper")
ALIASES = {"commercial": "default"}
FOLDERS = tuple(name for name in NAMES if name not in ALIASES)
PRECISIONS = ("fp32", "bf16")  # Those that a checkpoint can score in.
# Programs may have used these for their own checkpoints before the package did, so such a folder wins.
LATER_NAMES = ("dailydialog", "large")
DEFAULT_CHECKPOINT = str(CHECKPOINTS / "default")
"""The path of the default checkpoint: a complete folder. The others borrow its word vectors."""

_EVALUATE_MODULES = Path(__file__).parents[1] / "integrations" / "evaluate_modules"
COHERENCE_MEASUREMENT = str(_EVALUATE_MODULES / "coherence.py")
"""For ``evaluate.load``: dialogues in, scores out."""
PAIRWISE_ACCURACY_METRIC = str(_EVALUATE_MODULES / "pairwise_accuracy.py")
"""For ``evaluate.load``: the share of pairs that are ranked correctly."""
