# Generated from modeling_dicoh/scoring/result.py by scripts/ship.py. Do not edit.
"""Defines what scoring says about one dialogue.

Every output takes its fields from :class:`DialogueScore`. The pipeline ships beside the weights and cannot import the
package, so ``scripts/ship.py`` gives it a copy of this module. Besides the standard library, it may import only the
module that reads messages, which is copied too.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypedDict

from .messages import Turn, find_empty_replies, find_spoken_places, match_role

UNKNOWN_WORDS = (
    "unknown words: most of the text is not English that the model knows, so the scores mean little; "
    "for other languages, use --model multilingual"
)
TOO_SHORT = "no score: fewer than two utterances"
NO_REPLY_BY_ROLE = "no score: no reply by the chosen role"
NO_ROLE_WITHOUT_TURN_SCORES = (
    "the paper's head scores whole dialogues, so no role can be chosen. Use the default model."
)
EMPTY_REASON = "empty"
SMALLEST_SCORE = 1e-30  # float32 rounds a very low probability to zero, which has no logarithm.


class Break(TypedDict):
    """A reply at which a dialogue breaks."""

    turn: int  # Its index among the messages.
    reason: str | None  # None from a checkpoint that was not taught reasons.


@dataclass(frozen=True, slots=True)
class DialogueScore:
    """The scores of one dialogue.

    Attributes:
        id: The record's id; failing that, where it stands in the input.
        score: From 0 to 1: the geometric mean of the turn scores. ``None`` where there is no reply to score.
        turn_scores: For each message, the probability that it follows what came before it (for the first, that it
            opens a conversation); ``None`` for one that is not scored. The paper's head gives no list.
        weakest_turn: The index of the lowest-scoring reply.
        warnings: Reasons to distrust the scores, or why there are none.
        breaks: In order, the ``turn`` and the ``reason`` of each reply that is empty or scores below the checkpoint's
            threshold. The paper's head gives no list.
    """

    id: str | int
    score: float | None
    turn_scores: list[float | None] | None
    weakest_turn: int | None
    warnings: list[str]
    breaks: list[Break] | None = None

    @property
    def weakest_score(self) -> float | None:
        """The score of the weakest reply."""
        if self.turn_scores is None or self.weakest_turn is None:
            return None
        return self.turn_scores[self.weakest_turn]

    def to_dict(self) -> dict[str, Any]:
        """Return the record that ``dicoh score`` writes."""
        return {name: getattr(self, name) for name in self.__slots__}


class Layout(NamedTuple):
    """Where a dialogue's utterances stand among its messages, and which of them count."""

    message_count: int
    places: Sequence[int]  # The index of each spoken message.
    is_by_role: Sequence[bool] | None  # For each message, whether the chosen role speaks it. None without a role.
    empty_places: Sequence[int]  # The index of each reply that holds nothing.


class Verdict(NamedTuple):
    """What the model gave for one dialogue."""

    scores: list[float] | float | None  # One for each spoken message or, from the paper's head, one for the dialogue.
    reasons: Sequence[int] | None = None  # For each spoken message, its likeliest reason among the rule's labels.
    is_unknown: bool = False  # Whether the dialogue is mostly in words that the model does not know.


class BreakRule(NamedTuple):
    """What a checkpoint calls a break, and how it names the reasons."""

    threshold: float
    reason_labels: Sequence[str]


def lay_out(turns: Sequence[Turn], role: str | None) -> Layout:
    """Find which of a dialogue's messages are spoken, empty, and by ``role``."""
    places = find_spoken_places(turns)
    return Layout(len(turns), places, match_role(turns, role), find_empty_replies(turns, places))


def summarize(dialogue_id: str | int, layout: Layout, verdict: Verdict, rule: BreakRule) -> DialogueScore:
    """Make a dialogue's result from what the model gave for it.

    Args:
        dialogue_id: The result's ``id``.
        layout: The dialogue's messages.
        verdict: The model's scores and reasons.
        rule: The checkpoint's threshold and reasons.
    """
    scores = verdict.scores
    score = turn_scores = weakest_turn = breaks = None
    if isinstance(scores, list):
        breaks = _find_breaks(layout, scores, verdict.reasons, rule)
        turn_scores = spread(scores, layout.places, layout.message_count)
        replies = layout.places[1:]
        if layout.is_by_role is not None:
            replies = [place for place in replies if layout.is_by_role[place]]
            scores = [turn_scores[place] for place in replies]
        if replies:
            score = _geometric_mean(scores)
            weakest_turn = min(replies, key=turn_scores.__getitem__)
    elif len(layout.places) > 1:
        score = scores

    warnings = []
    if verdict.is_unknown:
        warnings.append(UNKNOWN_WORDS)
    if len(layout.places) < 2:
        warnings.append(TOO_SHORT)
    elif score is None:
        warnings.append(NO_REPLY_BY_ROLE)
    return DialogueScore(dialogue_id, score, turn_scores, weakest_turn, warnings, breaks)


def _find_breaks(layout: Layout, scores: list[float], reasons: Sequence[int] | None, rule: BreakRule) -> list[Break]:
    breaks = [Break(turn=place, reason=EMPTY_REASON) for place in layout.empty_places]
    for index in range(1, len(scores)):
        if scores[index] < rule.threshold:
            reason = rule.reason_labels[reasons[index]] if reasons else None
            breaks.append(Break(turn=layout.places[index], reason=reason))
    if layout.is_by_role is not None:
        breaks = [found for found in breaks if layout.is_by_role[found["turn"]]]
    return sorted(breaks, key=lambda found: found["turn"])


def spread(values: Sequence, places: Sequence[int], length: int) -> list:
    """Return one entry for each message: the values at their places, and ``None`` where a message was not scored."""
    if len(values) == length:
        return list(values)
    entries = [None] * length
    for place, value in zip(places, values, strict=True):
        entries[place] = value
    return entries


def _geometric_mean(scores: Sequence[float]) -> float:
    return math.exp(sum([math.log(score or SMALLEST_SCORE) for score in scores]) / len(scores))
