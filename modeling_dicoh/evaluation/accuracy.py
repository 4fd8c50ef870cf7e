"""Measures how often a model ranks an original dialogue above its perturbation."""

from collections.abc import Iterable
from itertools import islice

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dataset_scripts.perturbed.pairs import PairGroup
from dataset_scripts.perturbed.perturbations import keep_setting

from ..scoring.batching import make_batches
from ..scoring.scorer import Scorer

# Texts that differ only in case or spacing have the same tokens, and then differ in score by rounding alone.
TIE = 1e-6


def pair_credit(original: ArrayLike, perturbed: ArrayLike, tie: float = 0.0) -> NDArray[np.float64]:
    """Return one for each pair that is ranked correctly, a half for a tie, and zero otherwise.

    Args:
        original: The scores of the originals, or one score for all the pairs.
        perturbed: The scores of the perturbations.
        tie: The largest difference in score that counts as a tie.
    """
    margins = np.asarray(original, dtype=np.float64) - np.asarray(perturbed, dtype=np.float64)
    return np.where(np.abs(margins) <= tie, 0.5, margins > 0)


def rank_pair_groups(scorer: Scorer, groups: Iterable[PairGroup]) -> list[NDArray[np.float64]]:
    """Return, for each original, the credit for each of its perturbations.

    A pair is scored once, because it would get the same credit with its two dialogues swapped.
    """
    credits = []
    for batch in make_batches(groups, lambda group: group.original * (1 + len(group.perturbed) // 2)):
        dialogues = []
        for group in batch:
            perturbations = group.perturbed
            if scorer.model.config.has_signals:
                perturbations = [keep_setting(group.original, turns) for turns in perturbations]
            dialogues += [group.original, *perturbations]
        _, output = scorer.run(dialogues)
        # Logits are compared, because the sigmoid of the paper's unbounded score would round large ones to a tie.
        logits = iter(output["logits"][:, 0].tolist())
        for group in batch:
            original = next(logits)
            perturbed = list(islice(logits, len(group.perturbed)))
            credits.append(pair_credit(original, perturbed, TIE))
    return credits
