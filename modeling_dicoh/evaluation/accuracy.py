"""How often a model ranks an original dialogue above its perturbation."""

from collections.abc import Iterable
from itertools import islice

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dataset_scripts.perturbed.pairs import PairGroup

from ..scoring.batching import make_batches
from ..scoring.scorer import Scorer

# Texts that differ only in case or spacing have the same tokens, and then differ in score by rounding alone.
TIE = 1e-6


def pair_credit(original: ArrayLike, perturbed: ArrayLike, tie: float = 0.0) -> NDArray[np.float64]:
    """One for each pair that is ranked correctly, a half for a tie, else zero."""
    margins = np.asarray(original, dtype=np.float64) - np.asarray(perturbed, dtype=np.float64)
    return np.where(np.abs(margins) <= tie, 0.5, margins > 0)


def rank_pair_groups(scorer: Scorer, groups: Iterable[PairGroup]) -> list[NDArray[np.float64]]:
    """For each original, the credit for each of its perturbations. A mirrored pair would get the same."""
    credits = []
    for batch in make_batches(groups, lambda group: group.original * (1 + len(group.perturbed) // 2)):
        _, output = scorer.run([turns for group in batch for turns in (group.original, *group.perturbed)])
        # Logits, because the sigmoid of the paper's unbounded score would round large ones to a tie.
        logits = iter(output["logits"][:, 0].tolist())
        credits += [pair_credit(next(logits), list(islice(logits, len(group.perturbed))), TIE) for group in batch]
    return credits
