"""Computes the loss of a training batch, for either head or for the reader."""

from typing import NamedTuple, cast

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, embedding, logsigmoid, softplus

from dataset_scripts.ratings import DOUBTFUL

from ...model import DiCohForCoherence
from ...model.packing import offsets_in, starts_of, sum_within
from ...model.paper_head import NO_ACT
from ...model.reader import Reader
from ...model.turn_head import Reading, TurnHead
from ..recipe import Recipe
from .batches import TrainingBatch

TOPIC_SHARPNESS = 6.0
FEW_RATINGS = 8  # In a batch with fewer, each counts no more than it would among this many.


class Verdicts(NamedTuple):
    """The turn head's logits for a batch."""

    turns: Tensor  # (turns,) each as a reply
    wrong_replies: Tensor  # (wrong replies,)
    openings: Tensor  # (turns,) each as an opening
    reasons: Tensor  # (turns + wrong replies, reasons)


def _average(values: Tensor) -> Tensor:
    """Return the mean. With no values it is zero and still part of the graph, so that gradients exist."""
    return values.sum() / max(len(values), 1)


def _compute_balanced_loss(right: Tensor, wrong: Tensor, smoothing: float = 0.0) -> Tensor:
    """Return a cross-entropy that weighs both classes alike, so that a score of one half means even odds.

    Args:
        right: The logits of the positive examples.
        wrong: The logits of the negative examples.
        smoothing: How far each label is moved towards the other.
    """
    right_loss = _average(softplus(-right) + smoothing * right)
    wrong_loss = _average(softplus(wrong) - smoothing * wrong)
    return (right_loss + wrong_loss) / 2


class PaperObjective(nn.Module):
    """Computes S-DiCoh's loss, or M-DiCoh's when the model predicts acts.

    Each pair is used in one order only, because swapping its two dialogues gives the same loss.
    """

    def __init__(self, model: DiCohForCoherence) -> None:
        super().__init__()
        self.model = model

    def forward(self, batch: TrainingBatch) -> Tensor:
        output = self.model.forward_packed(batch.dialogues)
        if not len(batch.pairs):
            return 0 * output["logits"].sum()
        return self.model.pair_loss(output, batch.dialogues.dialogue_lengths, batch.pairs, batch.acts)


class TurnObjective(nn.Module):
    """Computes the turn head's losses, and sums them with the recipe's weights."""

    def __init__(self, model: DiCohForCoherence, recipe: Recipe) -> None:
        super().__init__()
        self.model = model
        self.recipe = recipe

    def forward(self, batch: TrainingBatch) -> Tensor:
        head, dialogues = cast(TurnHead, self.model.head), batch.dialogues
        utterances = self.model.encoder(dialogues._replace(words=batch.dropped_words))
        reading = head.read(utterances, dialogues)
        verdicts = _judge_batch(head, reading, batch)

        lengths = dialogues.dialogue_lengths
        rows = torch.repeat_interleave(lengths)  # (turns,) the dialogue of each turn
        is_original = rows < len(batch.opens)
        replies, rated = _find_replies(batch)

        losses = {} if batch.ratings_only else self._compute_made_up_losses(batch, reading, verdicts, replies)
        losses["ratings"] = _compute_rating_loss(verdicts.turns[rated], batch.ratings[rated])
        if self.model.reader:
            losses["ratings"] = losses["ratings"] + _compute_reader_loss(self.model.reader, batch)
        if head.reasons:
            # Real replies and made-up ones count alike, however few the real ones are.
            parts = (replies, slice(len(rows), None))
            real, made_up = (_compute_reason_loss(verdicts.reasons[part], batch.reasons[part]) for part in parts)
            losses["reasons"] = real + made_up
        act_logits = self.model.predict_acts(utterances, dialogues)
        if act_logits is not None:
            labelled = is_original & (batch.acts != NO_ACT)
            act_losses = cross_entropy(act_logits[labelled].float(), batch.acts[labelled], reduction="none")
            losses["acts"] = _average(act_losses)
        weighted = [getattr(self.recipe.losses, name) * loss for name, loss in losses.items()]
        return torch.stack(weighted).sum()

    def _compute_made_up_losses(
        self, batch: TrainingBatch, reading: Reading, verdicts: Verdicts, replies: Tensor
    ) -> dict[str, Tensor]:
        """Return the losses that need no labels. ``replies`` are the turns of the originals but their first."""
        lengths = batch.dialogues.dialogue_lengths
        rows = torch.repeat_interleave(lengths)
        is_reply = offsets_in(lengths) > 0
        opens = torch.cat([batch.opens, batch.opens[batch.pairs[:, 0]]])  # (dialogues,)
        is_opening = opens[rows] & ~is_reply
        true_openings = is_opening & (rows < len(batch.opens))
        true_replies = replies[~(batch.ratings[replies] <= DOUBTFUL)]  # Those without a rating are taken as sound.

        # A stretch from the middle of a dialogue has no opening to judge.
        log_scores = logsigmoid(torch.where(is_reply, verdicts.turns, verdicts.openings)) * (is_opening | is_reply)
        original, perturbed = sum_within(log_scores, lengths)[batch.pairs].unbind(dim=1)
        return {
            "replies": _compute_balanced_loss(
                verdicts.turns[true_replies], verdicts.wrong_replies, self.recipe.label_smoothing
            ),
            "ranking": _average(softplus(perturbed - original)),
            "locating": _compute_locating_loss(verdicts.turns, lengths, batch.replaced),
            "retrieval": _compute_retrieval_loss(reading, batch.dialogues.turns, true_replies),
            "openings": _compute_balanced_loss(verdicts.openings[true_openings], verdicts.openings[replies]),
        }


class ReaderObjective(nn.Module):
    """Computes the reader's loss on rated replies, and freezes the rest of the model."""

    def __init__(self, model: DiCohForCoherence) -> None:
        super().__init__()
        self.model = model.requires_grad_(False)
        self.reader = cast(Reader, model.reader).requires_grad_(True)

    def forward(self, batch: TrainingBatch) -> Tensor:
        return _compute_reader_loss(self.reader, batch)


def _find_replies(batch: TrainingBatch) -> tuple[Tensor, Tensor]:
    """Return the turns of the originals but their first, and those of them that are rated."""
    places = offsets_in(batch.dialogues.dialogue_lengths[: len(batch.opens)])
    replies = places.nonzero()[:, 0]
    return replies, replies[~batch.ratings[replies].isnan()]


def _compute_rating_loss(logits: Tensor, ratings: Tensor) -> Tensor:
    return binary_cross_entropy_with_logits(logits, ratings, reduction="sum") / max(len(ratings), FEW_RATINGS)


def _compute_reader_loss(reader: Reader, batch: TrainingBatch) -> Tensor:
    """Return the reader's own loss. Trained on the blend, it would trust a head that knows the ratings by heart."""
    _, rated = _find_replies(batch)
    if not len(rated):
        reader.update_scaling(reader.mean.new_empty(0, len(reader.mean)))
        return 0 * reader.output.bias.sum()
    return _compute_rating_loss(reader(batch.dialogues, rated), batch.ratings[rated])


def _judge_batch(head: TurnHead, reading: Reading, batch: TrainingBatch) -> Verdicts:
    true_utterances = batch.dialogues.turns
    true_turns = torch.arange(len(true_utterances), device=true_utterances.device)
    wrong_utterances, wrong_turns = batch.wrong.unbind(dim=1)
    verdicts = head.judge(reading, torch.cat([true_utterances, wrong_utterances]), torch.cat([true_turns, wrong_turns]))
    true_logits, wrong_logits = verdicts[:, 0].split([len(true_turns), len(wrong_turns)])
    distinct_utterances = torch.arange(len(reading.vectors), device=true_utterances.device)
    opening_logits = head.judge_openings(reading, distinct_utterances)[true_utterances]
    return Verdicts(true_logits, wrong_logits, opening_logits, verdicts[:, 1:])


def _compute_reason_loss(logits: Tensor, applies: Tensor) -> Tensor:
    """Return the loss that makes the likeliest reason one of those that apply. A reply without any does not count."""
    has_reason = applies.any(dim=1)
    log_chances = logits[has_reason].log_softmax(dim=1).masked_fill(~applies[has_reason], -torch.inf)
    return _average(-log_chances.logsumexp(dim=1))


def _compute_locating_loss(logits: Tensor, lengths: Tensor, replaced: Tensor) -> Tensor:
    """Return the loss that makes a replaced reply its dialogue's weakest, rather than the true reply after it.

    Args:
        logits: The logit of each turn as a reply.
        lengths: The number of turns in each dialogue.
        replaced: The batch's table of replacements.
    """
    rows, places = replaced[replaced[:, 1] > 0].unbind(dim=1)
    steps = torch.arange(1, int(lengths.max()), device=lengths.device)
    turns = (starts_of(lengths)[rows, None] + steps).clamp(max=len(logits) - 1)  # (replacements, steps)
    weakness = (-logits[turns]).masked_fill(steps >= lengths[rows, None], -torch.inf)
    return _average(cross_entropy(weakness, places - 1, reduction="none"))


def _compute_retrieval_loss(reading: Reading, utterances: Tensor, turns: Tensor) -> Tensor:
    """Return the loss that makes each context pick its true reply among all the utterances of the batch.

    Args:
        reading: The head's reading of the batch.
        utterances: The utterance at each turn of the batch.
        turns: The turns whose replies are to be picked.
    """
    earlier = reading.earlier[turns]
    topics = embedding(earlier[:, 0], reading.topics) + embedding(turns, reading.context_topics)
    logits = (embedding(turns, reading.queries) @ reading.keys.T).float() / reading.keys.shape[1] ** 0.5
    logits = logits + TOPIC_SHARPNESS * (topics @ reading.topics[:-1].T)  # (turns, utterances)
    # What was just said would match the context best. Other losses reject repeats, so it is left out here.
    said = torch.zeros(len(turns), len(reading.topics), dtype=torch.bool, device=turns.device)
    true_replies = utterances[turns]
    said.scatter_(1, earlier % len(reading.topics), True)
    said.scatter_(1, true_replies[:, None], False)
    logits = logits.masked_fill(said[:, :-1], -torch.inf)
    return _average(cross_entropy(logits, true_replies, reduction="none"))
