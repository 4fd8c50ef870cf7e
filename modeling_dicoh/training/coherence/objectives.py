"""The loss of a training batch, for either head."""

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, embedding, logsigmoid, softplus

from ...model import DiCohForCoherence
from ...model.packing import offsets_in, starts_of, sum_within
from ...model.paper_head import NO_ACT
from ...model.turn_head import Reading, TurnHead
from ..recipe import Recipe
from .batches import TrainingBatch

TOPIC_SHARPNESS = 6.0


def _mean(values: Tensor) -> Tensor:
    """Zero, and still part of the graph, where a batch has nothing of a kind."""
    return values.sum() / max(len(values), 1)


def _balanced(right: Tensor, wrong: Tensor, smoothing: float = 0.0) -> Tensor:
    """Cross-entropy that weighs both classes alike, so that a score of one half means "as likely right as wrong"."""
    return (_mean(softplus(-right) + smoothing * right) + _mean(softplus(wrong) - smoothing * wrong)) / 2


class PaperObjective(nn.Module):
    """S-DiCoh's loss, or M-DiCoh's when the model predicts acts. A mirrored pair has the same loss as its twin."""

    def __init__(self, model: DiCohForCoherence) -> None:
        super().__init__()
        self.model = model

    def forward(self, batch: TrainingBatch) -> Tensor:
        output = self.model.forward_packed(batch.dialogues)
        if not len(batch.pairs):
            return 0 * output["logits"].sum()
        return self.model.pair_loss(output, batch.dialogues.dialogue_lengths, batch.pairs, batch.acts)


class TurnObjective(nn.Module):
    def __init__(self, model: DiCohForCoherence, recipe: Recipe) -> None:
        super().__init__()
        self.model = model
        self.recipe = recipe

    def forward(self, batch: TrainingBatch) -> Tensor:
        head, dialogues = self.model.head, batch.dialogues
        assert isinstance(head, TurnHead)
        utterances = self.model.encoder(dialogues)
        reading = head.read(utterances, dialogues)

        lengths = dialogues.dialogue_lengths
        places = offsets_in(lengths)
        turns = torch.arange(len(places), device=places.device)
        logits, wrong = head.judge(
            reading, torch.cat([dialogues.turns, batch.wrong[:, 0]]), torch.cat([turns, batch.wrong[:, 1]])
        ).split([len(turns), len(batch.wrong)])
        openings = head.judge_openings(reading, torch.arange(len(reading.vectors), device=turns.device))[
            dialogues.turns
        ]

        rows = torch.repeat_interleave(lengths)
        is_original = rows < len(batch.opens)
        replies = turns[is_original & (places > 0)]
        opens = torch.cat([batch.opens, batch.opens[batch.pairs[:, 0]]])
        is_opening = opens[rows] & (places == 0)
        # A stretch from the middle of a dialogue has no opening to judge.
        log_scores = logsigmoid(torch.where(places > 0, logits, openings)) * (is_opening | (places > 0))
        original, perturbed = sum_within(log_scores, lengths)[batch.pairs].unbind(dim=1)

        losses = {
            "replies": _balanced(logits[replies], wrong, self.recipe.label_smoothing),
            "ranking": _mean(softplus(perturbed - original)),
            "locating": _locating(logits, lengths, batch.replaced),
            "retrieval": _retrieval(reading, dialogues.turns, replies),
            "openings": _balanced(openings[is_original & is_opening], openings[replies]),
        }
        labelled = is_original & (batch.acts != NO_ACT)
        if (act_logits := self.model.predict_acts(utterances, dialogues)) is not None:
            losses["acts"] = _mean(cross_entropy(act_logits[labelled].float(), batch.acts[labelled], reduction="none"))
        return torch.stack([getattr(self.recipe.losses, name) * loss for name, loss in losses.items()]).sum()


def _locating(logits: Tensor, lengths: Tensor, replaced: Tensor) -> Tensor:
    """The replaced reply should be its dialogue's weakest, not the innocent one after it."""
    rows, places = replaced[replaced[:, 1] > 0].unbind(dim=1)
    steps = torch.arange(1, int(lengths.max()), device=lengths.device)
    turns = (starts_of(lengths)[rows, None] + steps).clamp(max=len(logits) - 1)
    weakness = (-logits[turns]).masked_fill(steps >= lengths[rows, None], -torch.inf)
    return _mean(cross_entropy(weakness, places - 1, reduction="none"))


def _retrieval(reading: Reading, utterances: Tensor, turns: Tensor) -> Tensor:
    """Each context should pick its true reply among all the utterances of the batch."""
    earlier = reading.earlier[turns]
    topics = embedding(earlier[:, 0], reading.topics) + embedding(turns, reading.context_topics)
    logits = (embedding(turns, reading.queries) @ reading.keys.T).float() / reading.keys.shape[1] ** 0.5
    logits = logits + TOPIC_SHARPNESS * (topics @ reading.topics[:-1].T)
    # What was just said matches its own context best, and is rejected by other means.
    said = torch.zeros(len(turns), len(reading.topics), dtype=torch.bool, device=turns.device)
    said.scatter_(1, earlier % len(reading.topics), True).scatter_(1, utterances[turns, None], False)
    return _mean(cross_entropy(logits.masked_fill(said[:, :-1], -torch.inf), utterances[turns], reduction="none"))
