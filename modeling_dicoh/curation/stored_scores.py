"""Takes a dialogue's result from a score file in place of a model, once it has checked that the two belong together."""

import json
import math
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import Annotated, Any

from pydantic import BaseModel, Field, NonNegativeInt, ValidationError, field_validator

from dataset_scripts.dialogue import Dialogue
from dataset_scripts.errors import InputError
from dataset_scripts.source import Source

from ..plain_text import to_spreadsheet_cell
from ..scoring.result import (
    NO_ROLE_WITHOUT_TURN_SCORES,
    BreakRule,
    DialogueScore,
    Verdict,
    lay_out,
    summarize,
)
from ..scoring.score_files import REMEDY, read_score_records

Probability = Annotated[float, Field(ge=0, le=1)]
EARLY_THRESHOLD = 0.1  # That of the checkpoints whose score files have no breaks.
ROUNDING = 1e-4  # A spreadsheet may have dropped the last digits of a score.
SCORE_AGAIN = "Score this input again, with the same reading flags."


class StoredBreak(BaseModel):
    turn: NonNegativeInt
    reason: str | None


class StoredScore(BaseModel):
    """One line of a score file, of this release or of an earlier one."""

    id: str | int
    score: Probability | None
    turn_scores: list[Probability | None] | None
    weakest_turn: NonNegativeInt | None
    warnings: list[str] | str
    breaks: list[StoredBreak] | None = None

    @field_validator("score", mode="before")
    @classmethod
    def _read_number(cls, value: Any) -> Any:
        """Take a spreadsheet's decimal comma too. No score is large enough for a comma to mean thousands."""
        return json.loads(value.replace(",", ".") or "null") if isinstance(value, str) else value

    @field_validator("turn_scores", "weakest_turn", "breaks", mode="before")
    @classmethod
    def _read_cell(cls, value: Any) -> Any:
        return json.loads(value or "null") if isinstance(value, str) else value


class StoredScores:
    """Gives the results that ``dicoh score`` wrote for an input.

    Args:
        scores: The score file.
        inputs: What is being read.
        role: The side whose replies count. Scores that were made without a role can be narrowed to one.
        needs_same_role: Whether to refuse scores that were made with a role, when none is given here.
    """

    def __init__(self, scores: Source, inputs: Sequence[Source], role: str | None, *, needs_same_role: bool) -> None:
        self.scores, self.role, self.needs_same_role = scores, role, needs_same_role
        self.labels = tuple(source.label.rstrip("/") for source in inputs)

    def stream(self, dialogues: Iterable[Dialogue]) -> Iterator[DialogueScore]:
        """Yield the result of each dialogue, or raise an :class:`InputError` at the first that does not match."""
        for dialogue, found in zip_longest(dialogues, read_score_records(self.scores)):
            if found is None:
                raise InputError(f"{self.scores.label}: it ends before a score for {dialogue.place}. {SCORE_AGAIN}")
            place, record = found
            if dialogue is None:
                raise InputError(f"{place}: there are more scores than dialogues. {SCORE_AGAIN}")
            try:
                result = self._restore(dialogue, StoredScore.model_validate(record))
            except ValidationError as error:
                field = next(iter(error.errors()[0]["loc"]), "score")
                raise InputError(f'{place}: "{field}" is missing or is not as in a score file. {REMEDY}') from None
            except InputError as error:
                raise error.at(place) from None
            yield result

    def _is_same_id(self, stored: str | int, dialogue: Dialogue) -> bool:
        given = str(dialogue.id)
        if str(stored) in (given, to_spreadsheet_cell(given)):
            return True
        # A record without an id is named by its file's path, which may have been spelt another way.
        return given.startswith(self.labels) and os.path.abspath(str(stored)) == os.path.abspath(given)

    def _restore(self, dialogue: Dialogue, stored: StoredScore) -> DialogueScore:
        if not self._is_same_id(stored.id, dialogue):
            raise InputError(f"its id is {stored.id!r}, but that of {dialogue.place} is {dialogue.id!r}. {SCORE_AGAIN}")
        _check_turns(dialogue, stored)
        if stored.turn_scores is None and self.role is not None:
            raise InputError(NO_ROLE_WITHOUT_TURN_SCORES)
        result = _summarize_again(dialogue, stored, self.role)
        if self.role is None and not self.needs_same_role and stored.breaks is not None:
            return replace(result, score=stored.score, weakest_turn=stored.weakest_turn)  # Whatever their role was.

        # A score file does not name its role, but the role shows in which turn scores were averaged.
        if _is_close(stored.score, result.score) or _is_close(
            stored.score, _summarize_again(dialogue, stored, None).score
        ):
            return result
        raise InputError(
            "its score does not follow from its turn scores, so it was rounded or was made with another --role. "
            "Give filter the same one."
        )


def _check_turns(dialogue: Dialogue, stored: StoredScore) -> None:
    if stored.turn_scores is not None and len(stored.turn_scores) != len(dialogue.turns):
        counts = f"{len(stored.turn_scores)} turn scores, but {dialogue.place} has {len(dialogue.turns)} turns"
        raise InputError(f"it has {counts}. {SCORE_AGAIN}")
    named = [stored.weakest_turn or 0, *(found.turn for found in stored.breaks or ())]
    if max(named) >= max(len(dialogue.turns), 1):
        raise InputError(f"it names a turn that {dialogue.place} lacks. {SCORE_AGAIN}")


def _is_close(first: float | None, second: float | None) -> bool:
    return first == second or (
        first is not None and second is not None and math.isclose(first, second, abs_tol=ROUNDING)
    )


def _summarize_again(dialogue: Dialogue, stored: StoredScore, role: str | None) -> DialogueScore:
    """Return a dialogue's result for a role, from its stored turn scores and breaks."""
    layout = lay_out(dialogue.turns, role)
    verdict = Verdict(stored.score, is_unknown="unknown words" in str(stored.warnings))
    if stored.turn_scores is not None:
        scored = {place: score for place, score in enumerate(stored.turn_scores) if score is not None}
        layout, verdict = layout._replace(places=list(scored)), verdict._replace(scores=list(scored.values()))
    result = summarize(dialogue.id, layout, verdict, BreakRule(EARLY_THRESHOLD, ()))
    if stored.breaks is None:
        return result
    counted = [found for found in stored.breaks if layout.is_by_role is None or layout.is_by_role[found.turn]]
    return replace(result, breaks=[{"turn": found.turn, "reason": found.reason} for found in counted])
