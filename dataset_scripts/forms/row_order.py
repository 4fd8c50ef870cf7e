"""Puts the rows of a dialogue in the order that a column of turn numbers or of times gives."""

import math
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from itertools import groupby, pairwise
from typing import Any

from .names import Record, is_missing, match_names
from .rows import Row

NUMBER_COLUMNS = (
    *("turn", "turn_index", "turn_idx", "turn_number", "turn_num", "turn_no", "turn_id"),
    *("utterance_index", "utterance_idx", "utterance_number", "utterance_id"),
    *("message_index", "message_number", "message_no", "message_order"),
    *("line", "line_number", "line_no", "seq", "sequence", "position", "order", "step", "round", "index"),
)
TIME_COLUMNS = (
    *("timestamp", "datetime", "created_at", "sent_at", "create_time", "created", "sent", "ts"),
    *("date", "time", "start_time", "start"),
)
CLOCK_TIME = re.compile(r"\s*\d\d?:\d\d(:\d\d([.,]\d+)?)?(\s*[ap]\.?m\.?)?\s*", re.IGNORECASE)
DAY_SECONDS = 86_400
ANY_DAY = datetime(2000, 1, 1)  # For a time without a date.
Key = tuple[float, ...]


class OrderError(ValueError):
    """The columns do not settle the order of a dialogue's rows. The message says why."""


def find_order_columns(sample: Sequence[Record], names: Sequence[str]) -> tuple[str, ...]:
    """Return the column of turn numbers, and then those of times. Each breaks the ties of those before it."""

    def is_usable(name: str, *, is_time: bool) -> bool:
        cells = [row.get(name) for row in sample if not is_missing(row.get(name))]
        parsed = [_parse_time(cell, day_first=True) if is_time else _parse_number(cell) for cell in cells]
        return 2 * parsed.count(None) < len(parsed)

    numbers = [name for name in match_names(names, NUMBER_COLUMNS) if is_usable(name, is_time=False)]
    return (*numbers[:1], *(name for name in match_names(names, TIME_COLUMNS) if is_usable(name, is_time=True)))


def is_newest_first(dialogues: Iterable[list[Row]], columns: tuple[str, ...]) -> bool:
    """Tell whether the rows of most dialogues run backwards. Rows that tie are then taken to do so too."""
    balance = 0
    for rows in dialogues:
        with suppress(OrderError):
            keys = _make_keys(rows, columns)
            if _is_monotonic(keys):
                balance += (keys[0] > keys[-1]) - (keys[0] < keys[-1])
    return balance > 0


def sort_rows(rows: list[Row], columns: tuple[str, ...], speaker: str | None, *, newest_first: bool) -> list[Row]:
    """Return a dialogue's rows in order, or raise an :class:`OrderError`.

    Args:
        rows: The rows, in the order of the file.
        columns: What :func:`find_order_columns` returned.
        speaker: The column of speakers, who may share a turn's number.
        newest_first: What :func:`is_newest_first` returned.
    """
    keys = _make_keys(rows, columns)
    if match_names(columns, NUMBER_COLUMNS):
        seen: set[tuple[float, str]] = set()
        for number, run in groupby(zip(keys, rows, strict=True), lambda pair: pair[0][0]):
            turns = {(number, str(row.values.get(speaker))) for _, row in run}
            if turns & seen:
                raise OrderError(f'"{columns[0]}" {number:g} comes twice, as when two dialogues have one id')
            seen |= turns
    places = range(len(rows))
    return [rows[place] for place in sorted(reversed(places) if newest_first else places, key=keys.__getitem__)]


def _make_keys(rows: list[Row], columns: tuple[str, ...]) -> list[Key]:
    """Return what each row is sorted by. A column with a gap counts only if it is the first."""
    by_column = []
    for name in columns:
        try:
            by_column.append(_parse_column([row.values.get(name) for row in rows], name, is_alone=len(columns) == 1))
        except OrderError:
            if not by_column:
                raise
    return list(zip(*by_column, strict=True))


def _parse_column(cells: list[Any], name: str, *, is_alone: bool) -> list[float]:
    readings = []
    for day_first in (True, False):
        values = []
        for cell in cells:
            if (value := _parse_time(cell, day_first=day_first)) is None:
                raise OrderError(f'"{name}" holds {str(cell or "")[:30]!r}, which is no number or time')
            values.append(value)
        if is_alone and all(CLOCK_TIME.fullmatch(str(cell)) for cell in cells):
            return _pass_midnight(values)
        if _is_monotonic(values) and max(values) - min(values) < DAY_SECONDS:
            return values
        readings.append(values)

    first, second = (sorted(range(len(cells)), key=values.__getitem__) for values in readings)
    if first == second:
        return readings[0]
    plausible = [values for values in readings if _is_monotonic(values)]
    if len(plausible) != 1:
        raise OrderError(f'"{name}" may give the day or the month first. Write dates as 2024-03-01')
    return plausible[0]


def _is_monotonic(values: Sequence[Any]) -> bool:
    steps = list(pairwise(values))
    return all(before <= after for before, after in steps) or all(before >= after for before, after in steps)


def _pass_midnight(seconds: list[float]) -> list[float]:
    """Put each time of day on the day that brings it nearest to the time before it."""
    moved = seconds[:1]
    for value in seconds[1:]:
        moved.append(value + DAY_SECONDS * round((moved[-1] - value) / DAY_SECONDS))
    return moved


def _parse_number(cell: Any) -> float | None:
    try:
        number = float(cell)
    except (TypeError, ValueError, OverflowError):
        return None
    return number if math.isfinite(number) else None


def _parse_time(cell: Any, *, day_first: bool) -> float | None:
    """Return a number as it is, and a date or a time in seconds. One without a zone is taken for UTC."""
    if (number := _parse_number(cell)) is not None:
        return number
    text = str(cell).strip()
    try:
        try:
            moment = datetime.fromisoformat(text)
        except ValueError:
            from dateutil.parser import parse

            is_day_first = day_first and not text[:4].isdigit()  # After a year, the month always comes next.
            moment = parse(text[:60], default=ANY_DAY, dayfirst=is_day_first, tzinfos=lambda _, offset: offset)
        return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    except (ValueError, OverflowError, ArithmeticError):
        return None
