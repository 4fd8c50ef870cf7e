"""Dividing an input into the dialogues to keep and the rest."""

import math
from array import array
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

import numpy as np

from dataset_scripts.atomic import check_outputs
from dataset_scripts.dialogue import Dialogue
from dataset_scripts.errors import InputError
from dataset_scripts.inputs import Input, read_dialogues, resolve_inputs
from dataset_scripts.options import ReadOptions
from dataset_scripts.outputs import Output

from ..scoring.result import UNKNOWN_WORDS, DialogueScore

LENGTH_BANDS = (0, 2, 3, 5, 9, 17, 33)  # Each band's least number of utterances.
Scoring = Callable[[Iterable[Dialogue]], Iterable[DialogueScore]]


@dataclass(frozen=True)
class Rule:
    """One of three ways to choose. A dialogue at the threshold is kept.

    Attributes:
        keep: The share of the judged dialogues to keep, best first; of equals, the earlier.
        reject_unjudged: Reject the dialogues that have no score or an unknown-words warning, which are otherwise kept.
    """

    min_score: float | None = None
    min_turn_score: float | None = None
    keep: float | None = None
    reject_unjudged: bool = False

    def __post_init__(self) -> None:
        given = [value for value in (self.min_score, self.min_turn_score, self.keep) if value is not None]
        if len(given) != 1 or not 0 <= given[0] <= 1:
            raise InputError("give one of min_score, min_turn_score and keep, from 0 to 1.")

    def figure(self, result: DialogueScore) -> float:
        """What the rule looks at; NaN for a dialogue that cannot be judged."""
        if self.min_turn_score is not None and result.turn_scores is None:
            raise InputError("the paper's head gives no turn scores. Use --min-score, or the default model.")
        figure = result.score if self.min_turn_score is None else result.weakest_score
        return math.nan if figure is None or UNKNOWN_WORDS in result.warnings else figure

    def decide(self, figures: np.ndarray) -> np.ndarray:
        unjudged = np.isnan(figures)
        if self.keep is None:
            kept = figures >= (self.min_score or self.min_turn_score or 0.0)
        else:
            kept = np.zeros(len(figures), dtype=bool)
            kept[np.argsort(-figures, kind="stable")[: int(self.keep * np.sum(~unjudged) + 0.5)]] = True
        return np.where(unjudged, not self.reject_unjudged, kept)


@dataclass(frozen=True)
class FilterSummary:
    kept: int
    rejected: int
    no_score: int
    unknown_words: int
    by_length: list[tuple[str, int, int]]  # A band of lengths, its dialogues, and how many of them were rejected.


def filter_dialogues(
    score: Scoring,
    inputs: Iterable[Input],
    rule: Rule,
    kept: Path,
    rejects: Path | None = None,
    options: ReadOptions | None = None,
) -> FilterSummary:
    """Write the dialogues that pass ``rule`` to ``kept`` and the others to ``rejects``, as they came.

    ``score`` is ``Scorer.stream`` or the like. The input is read twice, so that only one number a dialogue is held.
    """
    options = options or ReadOptions()
    outputs = {is_kept: Output(path) for is_kept, path in ((True, kept), (False, rejects)) if path}
    figures, bands, unknown_words, no_score = array("d"), array("B"), 0, 0

    def checked(dialogues: Iterable[Dialogue]) -> Iterator[Dialogue]:
        for dialogue in dialogues:
            for output in outputs.values():
                output.check(dialogue)
            bands.append(bisect_right(LENGTH_BANDS, len(dialogue.spoken_places())) - 1)
            yield dialogue

    with resolve_inputs(inputs) as sources, ExitStack() as stack:
        check_outputs([output.path for output in outputs.values()], [source.entry for source in sources])
        for result in score(checked(read_dialogues(sources, options))):
            figures.append(rule.figure(result))
            no_score += result.score is None
            unknown_words += result.score is not None and UNKNOWN_WORDS in result.warnings
        if not figures:
            raise InputError(f"{sources[0].label}: no valid dialogues in it. Mend the records.")
        decisions = rule.decide(np.asarray(figures))

        writers = {is_kept: stack.enter_context(output.open()) for is_kept, output in outputs.items()}
        for dialogue, is_kept in zip_longest(read_dialogues(sources, options.quietly()), decisions):
            if dialogue is None or is_kept is None:
                raise InputError(f"{sources[0].label}: it changed while it was read. Filter a copy.")
            if writer := writers.get(bool(is_kept)):
                writer.add(dialogue)
        for writer in writers.values():
            writer.finish()  # Both are whole before either gets its name.

    totals, rejected = (np.bincount(own, minlength=len(LENGTH_BANDS)) for own in (bands, np.asarray(bands)[~decisions]))
    by_length = [(_band_name(band), int(total), int(rejected[band])) for band, total in enumerate(totals) if total]
    return FilterSummary(int(decisions.sum()), int(rejected.sum()), no_score, unknown_words, by_length)


def _band_name(band: int) -> str:
    if band == len(LENGTH_BANDS) - 1:
        return f"{LENGTH_BANDS[band]}+"
    least, most = LENGTH_BANDS[band], LENGTH_BANDS[band + 1] - 1
    return str(least) if least == most else f"{least}-{most}"
