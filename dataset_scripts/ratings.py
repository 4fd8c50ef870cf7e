"""Reads the ratings and reasons that stand beside a dialogue's turns.

Only training and evaluation ask for them, so a faulty rating never keeps a file from being scored.
"""

import json
import math
import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from .dialogue import Dialogue
from .errors import InputError
from .messages import Turn
from .options import ReadOptions
from .sheets import TO_RATE_COLUMN, is_from_sheet, read_group

RATINGS_FIELD, REASONS_FIELD = "turn_ratings", "turn_reasons"
RATING_COLUMN, REASON_COLUMN = "turn_rating", "turn_reason"
REASONS = ("unrelated", "ignores", "repeats", "contradicts", "garbled", "cut_off")
DOUBTFUL = 0.5  # A reply that is rated below this is broken, and one above it is sound.
RATING_WORDS = {
    **dict.fromkeys(("good", "sound", "fine", "ok", "okay", "yes", "y", "true", "pass", "keep", "👍"), 1.0),
    **dict.fromkeys(("bad", "broken", "no", "n", "false", "fail", "drop", "👎"), 0.0),
    **dict.fromkeys(("doubtful", "unsure", "maybe", "?"), DOUBTFUL),
}


def attach_ratings(dialogue: Dialogue) -> Dialogue:
    """Return the dialogue with a ``rating`` and ``reasons`` on each turn that its record rates."""
    ratings = _read_list(dialogue, RATINGS_FIELD, RATING_COLUMN)
    if ratings is None:
        return dialogue
    reasons = _read_list(dialogue, REASONS_FIELD, REASON_COLUMN) or [None] * len(ratings)
    turns = []
    for index, turn in enumerate(dialogue.turns):
        place = f"{dialogue.place}, turn {index}"
        rating = _parse_rating(ratings[index], place)
        turns.append(turn._replace(rating=rating, reasons=_parse_reasons(reasons[index], place)))
    return replace(dialogue, turns=tuple(turns))


def attach_all_ratings(dialogues: Iterable[Dialogue], options: ReadOptions | None) -> list[Dialogue]:
    """Attach each dialogue's ratings. A faulty one is an invalid record, which ``options`` may allow to be skipped.

    A sheet's dialogues that nobody has rated are left out. They were drawn as suspects, and must not pass for sound.
    """
    attached = []
    for dialogue in dialogues:
        try:
            read_group(dialogue)
            attached.append(attach_ratings(dialogue))
        except InputError as error:
            if not (options and options.on_invalid):
                raise
            options.on_invalid(error)
    kept = [dialogue for dialogue in attached if has_ratings(dialogue) or not is_from_sheet(dialogue)]
    if attached and not kept:
        raise InputError(f'{attached[0].place}: nothing in the sheet is rated. Fill in "{RATING_COLUMN}" with 1 or 0.')
    return kept


def count_skipped_replies(dialogue: Dialogue) -> int:
    """Return the number of replies that a sheet asks to have rated, and that have no rating."""
    asked = dialogue.turn_cells.get(TO_RATE_COLUMN, ())
    return sum(turn.rating is None and not _is_missing(cell) for turn, cell in zip(dialogue.turns, asked, strict=False))


def mentions_ratings(dialogue: Dialogue) -> bool:
    """Tell whether a dialogue's record has a place for turn ratings, without reading them."""
    return RATING_COLUMN in dialogue.turn_cells or RATINGS_FIELD in dialogue.fields or RATING_COLUMN in dialogue.fields


def has_ratings(dialogue: Dialogue) -> bool:
    """Tell whether :func:`attach_ratings` found a rating for any of the dialogue's turns."""
    return any(turn.rating is not None for turn in dialogue.turns)


def is_unsound(turn: Turn) -> bool:
    """Tell whether a turn is rated as broken or doubtful."""
    return turn.rating is not None and turn.rating <= DOUBTFUL


def _is_missing(value: Any) -> bool:
    if isinstance(value, str):
        return not value.strip()
    return value is None or (isinstance(value, float) and math.isnan(value))  # pandas writes NaN for null.


def _read_list(dialogue: Dialogue, field: str, column: str) -> list[Any] | None:
    """Return one entry for each turn, from a table's column, a record's list, or a record's entry for its last turn."""
    if column in dialogue.turn_cells:
        return dialogue.turn_cells[column]
    values: Any = dialogue.fields.get(field)
    if _is_missing(values):
        last = dialogue.fields.get(column)
        if _is_missing(last) or not dialogue.turns:
            return None
        return [*[None] * (len(dialogue.turns) - 1), last]

    if hasattr(values, "tolist"):
        values = values.tolist()
    elif isinstance(values, str):  # A table holds a list as text.
        try:
            values = json.loads(values)
        except (ValueError, RecursionError):
            raise InputError(f'{dialogue.place}: "{field}" is text that is not JSON. Save it as a JSON list.') from None
    if not isinstance(values, list | tuple) or len(values) != len(dialogue.turns):
        raise InputError(
            f'{dialogue.place}: "{field}" needs one entry for each of the {len(dialogue.turns)} messages, '
            "with null for those that have none. Mend or remove it."
        )
    return list(values)


def _parse_rating(value: Any, place: str) -> float | None:
    if _is_missing(value):
        return None
    if isinstance(value, str) and (word := value.strip().rstrip(".").casefold()) in RATING_WORDS:
        return RATING_WORDS[word]
    try:
        rating = float(value.replace(",", ".") if isinstance(value, str) else value)
    except (TypeError, ValueError, OverflowError):
        rating = math.nan
    if not 0 <= rating <= 1:
        raise InputError(
            f"{place}: the rating {str(value)[:30]!r} is not a number from 0 (broken) to 1 (sound), nor good or bad. "
            "Mend it, or rename the field if it means something else."
        )
    return rating


def _parse_reasons(value: Any, place: str) -> tuple[str, ...]:
    if _is_missing(value):
        return ()
    if hasattr(value, "tolist"):
        value = value.tolist()
    names = value if isinstance(value, list | tuple) else re.split("[,;]", str(value))
    reasons = []
    for name in names:
        reason = re.sub(r"[\s-]+", "_", str(name).strip().casefold())
        if reason in REASONS:
            reasons.append(reason)
        elif reason not in ("", "empty"):  # An empty reply needs no model, so none is taught that reason.
            raise InputError(f"{place}: unknown reason {str(name)[:30]!r}. Use {', '.join(REASONS)}, or none.")
    return tuple(reasons)
