"""Fits the turn head's calibration, so that a turn score is a probability."""

from collections.abc import Iterator, Sequence
from random import Random
from typing import cast

import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from dataset_scripts.perturbed.perturbations import ReplacementPool, Turns

from ...model.turn_head import TurnHead
from ...scoring.batching import make_batches
from ...scoring.scorer import Scorer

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


def calibrate(scorer: Scorer, corpora: Sequence[Sequence[Turns]]) -> None:
    """Set the head's calibration by Platt scaling, on as many replaced replies as true ones.

    Args:
        scorer: Holds the model, which must give turn scores.
        corpora: The validation dialogues of each corpus. A reply is replaced from within its corpus.
    """
    head = cast(TurnHead, scorer.model.head)
    head.calibration.zero_()
    dialogues = []
    for corpus in corpora:
        for true, replaced in draw_true_and_replaced(corpus, Random(0)):
            dialogues += [true, replaced]
    if not dialogues:
        return
    logits = score_last_turns(scorer, dialogues).double().logit(eps=1e-7)
    labels = torch.tensor([1.0, 0.0], dtype=torch.float64).repeat(len(logits) // 2)
    head.calibration.copy_(_fit_scaling(logits, labels))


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
