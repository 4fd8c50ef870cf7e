"""Divides an input into the dialogues to keep and the rest."""

import math
from array import array
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

import numpy as np

from dataset_scripts.dialogue import Dialogue
from dataset_scripts.errors import InputError
from dataset_scripts.inputs import Input, read_dialogues, resolve_inputs
from dataset_scripts.options import ReadOptions
from dataset_scripts.output_checks import equals_piped_input, refuse_to_overwrite
from dataset_scripts.outputs import Output

from ..scoring.batching import Scoring
from ..scoring.result import EMPTY_REASON, UNKNOWN_WORDS, Break, DialogueScore, lay_out

LENGTH_BANDS = (0, 2, 3, 5, 9, 17, 33)  # Each band's least number of utterances.


def list_breaks(result: DialogueScore) -> list[Break]:
    """Return the breaks that can be trusted. Where the words are mostly unknown, those are only the empty replies."""
    is_judged = UNKNOWN_WORDS not in result.warnings
    return [found for found in result.breaks or () if is_judged or found["reason"] == EMPTY_REASON]


def list_replies(dialogue: Dialogue, role: str | None) -> list[int]:
    """Return the indices of the replies that count, empty ones included."""
    layout = lay_out(dialogue.turns, role)
    places = sorted([*layout.places[1:], *layout.empty_places])
    return [place for place in places if layout.is_by_role is None or layout.is_by_role[place]]


@dataclass(frozen=True)
class Rule:
    """Decides which dialogues to keep, by one of ``min_score``, ``min_turn_score`` and ``keep``.

    Without any of them, it keeps those that have no break.

    Attributes:
        min_score: Keep the dialogues that score at least this.
        min_turn_score: Keep the dialogues whose weakest reply scores at least this. An empty one scores zero.
        keep: Keep this share of the judged dialogues, best first. Of two that score the same, the earlier is kept.
        reject_unjudged: Reject the dialogues that have no score or an unknown-words warning, which are otherwise kept.
    """

    min_score: float | None = None
    min_turn_score: float | None = None
    keep: float | None = None
    reject_unjudged: bool = False

    def __post_init__(self) -> None:
        given = [value for value in (self.min_score, self.min_turn_score, self.keep) if value is not None]
        if len(given) > 1 or not all(0 <= value <= 1 for value in given):
            raise InputError("give at most one of min_score, min_turn_score and keep, from 0 to 1.")

    @property
    def goes_by_breaks(self) -> bool:
        return self.min_score is None and self.min_turn_score is None and self.keep is None

    def measure(self, result: DialogueScore) -> float:
        """Return what the rule looks at, or NaN for a dialogue that cannot be judged."""
        figure = result.score
        if self.goes_by_breaks or self.min_turn_score is not None:
            if result.breaks is None:
                raise InputError("the paper's head gives no turn scores. Use --min-score, or the default model.")
            if any(found["reason"] == EMPTY_REASON for found in result.breaks):  # That takes no model, in any language.
                return 0.0
            figure = result.weakest_score
            if self.goes_by_breaks and figure is not None:
                figure = float(not result.breaks)
        if figure is None or UNKNOWN_WORDS in result.warnings:
            return math.nan
        return figure

    def find_failures(self, dialogue: Dialogue, result: DialogueScore, role: str | None) -> list[Break]:
        """Return the replies that fail: the breaks, or those below ``min_turn_score``. Unjudged ones do not."""
        breaks = list_breaks(result)
        if self.min_turn_score == 0:
            return []
        if self.min_turn_score is None or UNKNOWN_WORDS in result.warnings:
            return breaks
        reasons = {found["turn"]: found["reason"] for found in breaks}
        failures = []
        for place in list_replies(dialogue, role):
            if ((result.turn_scores or [])[place] or 0.0) < self.min_turn_score:
                failures.append(Break(turn=place, reason=reasons.get(place)))
        return failures

    def decide(self, figures: np.ndarray) -> np.ndarray:
        """Tell for each dialogue, given what was measured, whether it is kept."""
        unjudged = np.isnan(figures)
        if self.goes_by_breaks:
            kept = figures > 0
        elif self.keep is None:
            kept = figures >= (self.min_score or self.min_turn_score or 0.0)
        else:
            kept = np.zeros(len(figures), dtype=bool)
            count = int(self.keep * np.sum(~unjudged) + 0.5)
            kept[np.argsort(-figures, kind="stable")[:count]] = True
        return np.where(unjudged, not self.reject_unjudged, kept)


@dataclass(frozen=True)
class FilterSummary:
    kept: int
    rejected: int
    no_score: int
    unknown_words: int
    by_length: list[tuple[str, int, int]]  # A band of lengths, its dialogues, and how many of them were rejected.
    # Of the dialogues that were rejected for their breaks: a reason, those that first break for it, and all its breaks.
    by_reason: list[tuple[str | None, int, int]]


def filter_dialogues(
    score: Scoring,
    inputs: Iterable[Input],
    rule: Rule,
    kept: Path,
    rejects: Path | None = None,
    options: ReadOptions | None = None,
) -> FilterSummary:
    """Write the dialogues that pass a rule to one file and the others to another, as they came.

    The input is read twice, so that only one number a dialogue is held.

    Args:
        score: A function that yields a result for each dialogue, in order, such as ``Scorer.stream``.
        inputs: What to read.
        rule: Which dialogues to keep.
        kept: Where they go. The caller has checked that it is no input, with ``check_outputs``.
        rejects: Where the others go, if anywhere.
        options: How to read the inputs.
    """
    options = options or ReadOptions()
    outputs = {True: Output(kept)}
    if rejects:
        outputs[False] = Output(rejects)
    figures, bands = array("d"), array("B")
    unknown_words = no_score = 0
    first_reasons: Counter[str | None] = Counter()
    all_reasons: Counter[str | None] = Counter()

    def inspect(dialogues: Iterable[Dialogue]) -> Iterator[Dialogue]:
        for dialogue in dialogues:
            for output in outputs.values():
                output.check(dialogue)
            bands.append(bisect_right(LENGTH_BANDS, len(dialogue.spoken_places())) - 1)
            yield dialogue

    with resolve_inputs(inputs) as sources:
        for result in score(inspect(read_dialogues(sources, options))):
            figures.append(rule.measure(result))
            if math.isnan(figures[-1]):
                no_score += result.score is None
                unknown_words += result.score is not None
            elif rule.goes_by_breaks and (breaks := list_breaks(result)):
                first_reasons[breaks[0]["reason"]] += 1
                all_reasons.update(found["reason"] for found in breaks)
        if not figures:
            raise InputError(f"{sources[0].label}: no valid dialogues in it. Mend the records.")
        decisions = rule.decide(np.asarray(figures))
        for is_kept, output in outputs.items():
            if (decisions != is_kept).any() and equals_piped_input(output.path, sources):
                raise refuse_to_overwrite(output.path)
        _write(read_dialogues(sources, options.quietly()), decisions, outputs, sources[0].label)

    kept_count = int(decisions.sum())
    by_length = _count_by_length(np.asarray(bands), decisions)
    by_reason = [(reason, first_reasons[reason], count) for reason, count in all_reasons.most_common()]
    return FilterSummary(kept_count, len(decisions) - kept_count, no_score, unknown_words, by_length, by_reason)


def _write(dialogues: Iterable[Dialogue], decisions: np.ndarray, outputs: dict[bool, Output], label: str) -> None:
    """Write each dialogue to the output for its decision, if there is one."""
    with ExitStack() as stack:
        writers = {is_kept: stack.enter_context(output.open()) for is_kept, output in outputs.items()}
        for dialogue, is_kept in zip_longest(dialogues, decisions):
            if dialogue is None or is_kept is None:
                raise InputError(f"{label}: it changed while it was read. Filter a copy.")
            if writer := writers.get(bool(is_kept)):
                writer.add(dialogue)
        for writer in writers.values():
            writer.finish()  # Both are whole before either gets its name.


def _count_by_length(bands: np.ndarray, decisions: np.ndarray) -> list[tuple[str, int, int]]:
    totals = np.bincount(bands, minlength=len(LENGTH_BANDS))
    rejected = np.bincount(bands[~decisions], minlength=len(LENGTH_BANDS))
    rows = []
    for band, total in enumerate(totals):
        if total:
            rows.append((_name_band(band), int(total), int(rejected[band])))
    return rows


def _name_band(band: int) -> str:
    if band == len(LENGTH_BANDS) - 1:
        return f"{LENGTH_BANDS[band]}+"
    least, most = LENGTH_BANDS[band], LENGTH_BANDS[band + 1] - 1
    return str(least) if least == most else f"{least}-{most}"
