"""Names what ships in the package besides its code."""

from pathlib import Path

CHECKPOINTS = Path(__file__).parents[1] / "checkpoints"
NAMES = ("default", "commercial", "accurate", "multilingual", "paper")
DEFAULT_CHECKPOINT = str(CHECKPOINTS / "default")
"""The path of the default checkpoint: a complete folder. The others borrow its word vectors."""

_EVALUATE_MODULES = Path(__file__).parents[1] / "integrations" / "evaluate_modules"
COHERENCE_MEASUREMENT = str(_EVALUATE_MODULES / "coherence.py")
"""For ``evaluate.load``: dialogues in, scores out."""
PAIRWISE_ACCURACY_METRIC = str(_EVALUATE_MODULES / "pairwise_accuracy.py")
"""For ``evaluate.load``: the share of pairs that are ranked correctly."""

RECOMMENDED_TURN_SCORE = 0.1
"""A reply that scores below this is reported as a break. ``docs/scores.md`` says how it was chosen."""
