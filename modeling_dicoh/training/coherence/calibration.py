"""Fitting the turn head's calibration, so that a turn score is a probability."""

from collections.abc import Iterator, Sequence
from random import Random

import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from dataset_scripts.perturbed.perturbations import ReplacementPool, Turns

from ...model.turn_head import TurnHead
from ...scoring.batching import make_batches
from ...scoring.scorer import Scorer

REPLIES_PER_DIALOGUE = 2
PRIOR_REPLIES = 20  # A handful of validation dialogues should hardly move the calibration.


def draw_true_and_replaced(dialogues: Sequence[Turns], rng: Random) -> Iterator[tuple[Turns, Turns]]:
    """Dialogues cut after a reply, each beside the same with that reply taken from another dialogue."""
    pool = ReplacementPool(dialogues)
    for index, turns in enumerate(dialogues):
        if other := pool.without(index):
            for place in rng.sample(range(1, len(turns)), min(REPLIES_PER_DIALOGUE, len(turns) - 1)):
                yield turns[: place + 1], (*turns[:place], other(rng))


def score_last_turns(scorer: Scorer, dialogues: Sequence[Turns]) -> torch.Tensor:
    scores = []
    for group in make_batches(dialogues, lambda turns: turns):
        batch, output = scorer.run(group)
        scores.append(output["turn_scores"].cpu()[batch.dialogue_lengths.cumsum(dim=0) - 1])
    return torch.cat(scores)


def calibrate(scorer: Scorer, corpora: Sequence[Sequence[Turns]]) -> None:
    """Platt scaling on half true and half replaced replies."""
    head = scorer.model.head
    assert isinstance(head, TurnHead)
    head.calibration.zero_()
    dialogues = [turns for corpus in corpora for pair in draw_true_and_replaced(corpus, Random(0)) for turns in pair]
    if not dialogues:
        return
    logits = score_last_turns(scorer, dialogues).double().logit(eps=1e-7)
    labels = torch.tensor([1.0, 0.0], dtype=torch.float64).repeat(len(logits) // 2)
    fitted = torch.zeros(2, dtype=torch.float64, requires_grad=True)
    optimizer = torch.optim.LBFGS([fitted], line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimizer.zero_grad()
        error = binary_cross_entropy_with_logits(fitted[0].exp() * logits + fitted[1], labels)
        error = error + PRIOR_REPLIES / len(logits) * fitted.square().sum()
        error.backward()
        return error

    optimizer.step(loss)
    head.calibration.copy_(fitted.detach())
