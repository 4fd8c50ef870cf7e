"""Sums up the scores of a whole input in constant memory: what breaks, and what each threshold would drop."""

import heapq
import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from dataset_scripts.dialogue import Dialogue

from ..scoring.result import DialogueScore
from .filtering import Rule, list_breaks

HISTOGRAM_BINS = 20
THRESHOLDS = (0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7)
BORDER_EXAMPLES = 3


class Scored(NamedTuple):
    dialogue: Dialogue
    result: DialogueScore


def measure(result: DialogueScore) -> float:
    """Return what ``filter`` compares with a threshold: the weakest reply's score, or the paper's head's only one."""
    return (Rule(min_score=0) if result.turn_scores is None else Rule(min_turn_score=0)).measure(result)


@dataclass
class Survey:
    """The counts of an input, with its worst dialogues and those that are nearest to the threshold."""

    threshold: float
    total: int = 0
    unjudged: int = 0
    with_break: int = 0
    histogram: list[int] = field(default_factory=lambda: [0] * HISTOGRAM_BINS)
    dropped: Counter[float] = field(default_factory=Counter)  # For each of THRESHOLDS.
    first_reasons: Counter[str | None] = field(default_factory=Counter)
    all_reasons: Counter[str | None] = field(default_factory=Counter)
    worst: list[Scored] = field(default_factory=list)
    just_below: list[Scored] = field(default_factory=list)  # The nearest comes first.
    just_above: list[Scored] = field(default_factory=list)

    def add(self, scored: Scored) -> None:
        """Count one dialogue."""
        figure, breaks = measure(scored.result), list_breaks(scored.result)
        self.total += 1
        if math.isnan(figure):
            self.unjudged += 1
            return
        self.with_break += bool(breaks)
        self.first_reasons.update(found["reason"] for found in breaks[:1])
        self.all_reasons.update(found["reason"] for found in breaks)
        self.histogram[min(int(figure * HISTOGRAM_BINS), HISTOGRAM_BINS - 1)] += 1
        self.dropped.update(threshold for threshold in THRESHOLDS if figure < threshold)
        if scored.result.turn_scores is not None and figure == scored.result.weakest_score:
            nearest = self.just_below if figure < self.threshold else self.just_above
            nearest.append(scored)
            nearest.sort(key=lambda other: abs((other.result.weakest_score or 0.0) - self.threshold))
            del nearest[BORDER_EXAMPLES:]


def survey_scores(scored: Iterable[tuple[Dialogue, DialogueScore]], show: int, threshold: float) -> Survey:
    """Count the results, and keep the ``show`` worst dialogues. Those that cannot be judged rank last."""
    survey = Survey(threshold)

    def count_each() -> Iterator[Scored]:
        for entry in map(Scored._make, scored):
            survey.add(entry)
            yield entry

    def rank(entry: Scored) -> float:
        figure = measure(entry.result)
        return math.inf if math.isnan(figure) else figure

    survey.worst = heapq.nsmallest(show, count_each(), key=rank)
    return survey
