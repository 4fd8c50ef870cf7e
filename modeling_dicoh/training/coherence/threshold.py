"""Chooses the score below which a reply is called a break."""

import logging
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dataset_scripts.ratings import DOUBTFUL

logger = logging.getLogger(__name__)
RATED, REPLACED = "rated replies", "replaced replies"
FEWEST_OF_A_KIND = 20  # With fewer broken or fewer sound replies, a threshold would be mostly chance.
REPLACED_SHARE = 0.1  # Without ratings, precision is worked out for a pile in which this share is broken.
RECALL_WEIGHT = 0.5  # The beta of the F-measure that is used where no threshold is precise enough.


def count_rarer_kind(ratings: NDArray) -> int:
    """Return the number of broken replies or that of sound ones, whichever is less."""
    return int(min((ratings < DOUBTFUL).sum(), (ratings > DOUBTFUL).sum()))


def has_enough(ratings: NDArray) -> bool:
    """Tell whether there are enough broken and enough sound replies to fit anything to them."""
    return count_rarer_kind(ratings) >= FEWEST_OF_A_KIND


def fit_threshold(
    scores: NDArray, ratings: NDArray, precision: float, weights: NDArray | float = 1.0
) -> dict[str, float]:
    """Return the highest ``threshold`` that is precise enough, with its ``precision`` and ``recall`` in percent.

    Args:
        scores: The score of each validation reply.
        ratings: Its rating.
        precision: The share of the flagged replies that should not be sound.
        weights: How much each reply counts.
    """
    order = np.argsort(scores, kind="stable")
    scores, ratings, weights = scores[order], ratings[order], np.broadcast_to(weights, scores.shape)[order]
    right = np.cumsum(weights * (ratings <= DOUBTFUL))
    precisions = right / np.cumsum(weights)
    recalls = np.cumsum(weights * (ratings < DOUBTFUL)) / weights[ratings < DOUBTFUL].sum()

    following = np.append(scores[1:], 1.0)
    is_possible = following > scores  # A threshold cannot part equal scores.
    is_precise = is_possible & (precisions >= precision) & (np.arange(1, len(scores) + 1) >= FEWEST_OF_A_KIND / 2)
    if is_precise.any():
        # Of those that catch the most, the first, since going further would add only sound replies.
        last = int(np.argmax(np.where(is_precise, right, -1)))
    else:
        f_measures = precisions * recalls / (RECALL_WEIGHT**2 * precisions + recalls + 1e-9)
        last = int(np.argmax(np.where(is_possible, f_measures, -1)))
    return {
        "threshold": float(f"{(scores[last] + following[last]) / 2:.4g}"),
        "precision": 100 * float(precisions[last]),
        "recall": 100 * float(recalls[last]),
    }


def report_threshold(fitted: dict[str, Any] | None, threshold: float) -> None:
    """Say how a finished run's threshold came about, and what to distrust."""
    if fitted is None:
        logger.warning("There are too few validation replies to fit a threshold for breaks, so it stays %g.", threshold)
        return
    logger.info(
        "A reply below %g is a break: precision %.0f%% and recall %.0f%% on the validation split's %s.",
        *(threshold, fitted["precision"], fitted["recall"], fitted["fitted_on"]),
    )
    if fitted["fitted_on"] == REPLACED:
        logger.warning(
            "Real failures are harder to catch than replaced replies, and this run may have unlearnt some. To fit the "
            "threshold to them, give turn_ratings: %d broken and %d sound replies in the validation split, or more.",
            *(FEWEST_OF_A_KIND, FEWEST_OF_A_KIND),
        )
