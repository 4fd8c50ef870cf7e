"""Fits the turn head's calibration, so that a turn score is a probability, and then its threshold."""

from collections.abc import Iterator, Sequence
from random import Random
from typing import Any, cast

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from dataset_scripts.perturbed.perturbations import ReplacementPool, Turns, keep_setting
from dataset_scripts.ratings import DOUBTFUL

from ...model.turn_head import TurnHead
from ...scoring.batching import make_batches
from ...scoring.scorer import Scorer
from .before_and_after import score_validation
from .corpus import Corpus
from .threshold import FEWEST_OF_A_KIND, RATED, REPLACED, REPLACED_SHARE, fit_threshold, has_enough

REPLIES_PER_DIALOGUE = 2
PRIOR_REPLIES = 20  # A handful of validation dialogues should hardly move the calibration.


def draw_true_and_replaced(dialogues: Sequence[Turns], rng: Random) -> Iterator[tuple[Turns, Turns]]:
    """Yield pairs: a dialogue cut after a reply, and the same with that reply taken from another dialogue."""
    pool = ReplacementPool(dialogues)
    for index, turns in enumerate(dialogues):
        replacer = pool.without(index)
        if not replacer:
            continue
        count = min(REPLIES_PER_DIALOGUE, len(turns) - 1)
        for place in rng.sample(range(1, len(turns)), count):
            yield turns[: place + 1], (*turns[:place], replacer(rng))


def score_last_turns(scorer: Scorer, dialogues: Sequence[Turns]) -> torch.Tensor:
    """Return the turn score of the last utterance of each dialogue."""
    scores = []
    for group in make_batches(dialogues, lambda turns: turns):
        batch, output = scorer.run(group)
        last_turns = batch.dialogue_lengths.cumsum(dim=0) - 1
        scores.append(output["turn_scores"].cpu()[last_turns])
    return torch.cat(scores)


def calibrate(scorer: Scorer, corpora: Sequence[Corpus], precision: float) -> dict[str, Any] | None:
    """Set the head's calibration by Platt scaling on the corpora's validation dialogues, and fit its threshold.

    Both are fitted to rated replies where there are enough, and otherwise to as many replaced replies as true ones.

    Args:
        scorer: Holds the model, which must give turn scores.
        corpora: The corpora of the run.
        precision: The share of the flagged replies that should not be sound.

    Returns:
        What ``fit_threshold`` does, and what it was ``fitted_on``; or ``None`` with too few dialogues for that.
    """
    head = cast(TurnHead, scorer.model.head)
    before = head.calibration.clone()
    head.calibration.zero_()
    rated = score_validation(scorer, corpora)
    has_text = rated.lengths > 0
    if has_enough(rated.ratings[has_text]):
        scores, ratings = torch.from_numpy(rated.scores[has_text]), torch.from_numpy(rated.ratings[has_text])
        fitted_on, weights = RATED, rated.weights[has_text]
    else:
        dialogues = []
        for corpus in corpora:
            for true, replaced in draw_true_and_replaced(corpus.validation_originals, Random(0)):
                dialogues += [true, keep_setting(true, replaced)]
        if len(dialogues) < 2 * FEWEST_OF_A_KIND:
            head.calibration.copy_(before)  # The threshold stays, and belongs with it.
            return None
        scores = score_last_turns(scorer, dialogues).double()
        ratings = torch.tensor([1.0, 0.0], dtype=torch.float64).repeat(len(scores) // 2)
        fitted_on, weights = REPLACED, np.where(ratings.numpy(), 1 - REPLACED_SHARE, REPLACED_SHARE)

    logits, is_clear = scores.logit(eps=1e-7), ratings != DOUBTFUL
    log_slope, intercept = scaling = _fit_scaling(logits[is_clear], (ratings[is_clear] > DOUBTFUL).double())
    head.calibration.copy_(scaling)
    calibrated = (log_slope.exp() * logits + intercept).sigmoid()
    return {"fitted_on": fitted_on, **fit_threshold(calibrated.numpy(), ratings.numpy(), precision, weights)}


def _fit_scaling(logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    """Return the log slope and the intercept that best fit the logits to the labels."""
    fitted = torch.zeros(2, dtype=torch.float64, requires_grad=True)
    optimizer = torch.optim.LBFGS([fitted], line_search_fn="strong_wolfe")

    def compute_loss() -> torch.Tensor:
        optimizer.zero_grad()
        error = binary_cross_entropy_with_logits(fitted[0].exp() * logits + fitted[1], labels)
        loss = error + PRIOR_REPLIES / len(logits) * fitted.square().sum()
        loss.backward()
        return loss

    optimizer.step(compute_loss)
    return fitted.detach()
