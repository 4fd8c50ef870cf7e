"""Puts the rows of a dialogue in the order that a column of turn numbers or of times gives."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache
from itertools import groupby, pairwise
from typing import Any

from .names import Record, get_path, is_missing, match_names, normalise
from .rows import Row

NUMBER_COLUMNS = (
    *("turn", "turn_index", "turn_idx", "turn_number", "turn_num", "turn_no", "turn_id"),
    *("utterance_index", "utterance_idx", "utterance_number", "utterance_id"),
    *("message_index", "message_number", "message_no", "message_order"),
    *("line", "line_number", "line_no", "seq", "sequence", "position", "order", "step", "round", "index"),
)
MOST_TURNS_IN_ORDER_COLUMN = 1000  # Larger numbers under "order" are a shop's.
TIME_COLUMN = re.compile(
    r"ts|start|starttime|(message|msg|date)?(sent|created?|creation|inserted|posted)?(at|on|date)?(time)?(stamp)?(utc|ms)?"
)
EARLIEST_EPOCH = 1e8  # Smaller numbers under "time" are durations.
CLOCK_TIME = re.compile(r"\s*\d\d?:\d\d(:\d\d([.,]\d+)?)?(\s*[ap]\.?m\.?)?\s*", re.IGNORECASE)
DAY_SECONDS = 86_400
ANY_DAY = datetime(2000, 1, 1)  # For a time without a date.
Key = tuple[float, ...]


class OrderError(ValueError):
    """The columns do not settle the order of a dialogue's rows. The message says why."""


def find_order_columns(sample: Sequence[Record], names: Sequence[str]) -> tuple[str, ...]:
    """Return the column of turn numbers, and then those of times. Each breaks the ties of those before it."""
    numbers = [name for name in match_names(names, NUMBER_COLUMNS) if _gives_order(sample, name, _parse_number)]
    times = [name for name in _match_times(tuple(names)) if _gives_order(sample, name, _parse_time)]
    return (*numbers[:1], *times)


def find_backward_times(messages: Any) -> str | None:
    """Return the field by which a list of messages runs newest first, if it does."""
    if not (isinstance(messages, list) and len(messages) > 1 and isinstance(messages[0], dict)):
        return None
    for name in _match_times(tuple(messages[0])):
        times = [_parse_time(get_path(message, name)) or 0.0 for message in messages]
        if times[0] > times[-1] > EARLIEST_EPOCH and _is_monotonic(times):
            return name
    return None


@lru_cache(maxsize=256)
def _match_times(names: tuple[str, ...]) -> list[str]:
    """Return the names that stand for a time. A plain "time" is last, since it may be only that of the day."""
    found = [
        name for name in names if normalise(name) not in ("", "message") and TIME_COLUMN.fullmatch(normalise(name))
    ]
    return sorted(found, key=lambda name: normalise(name) == "time")


def _gives_order(sample: Sequence[Record], name: str, parse: Callable[[Any], float | None]) -> bool:
    cells = [row.get(name) for row in sample if not is_missing(row.get(name))]
    values = [value for value in map(parse, cells) if value is not None]
    if 2 * len(values) <= len(cells):
        return False
    if normalise(name) == "order":
        return max(values) < MOST_TURNS_IN_ORDER_COLUMN
    return normalise(name) not in ("time", "sent") or max(values) > EARLIEST_EPOCH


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
    values = _parse_cells(cells, name, day_first=True)
    if is_alone and all(CLOCK_TIME.fullmatch(str(cell)) for cell in cells):
        return _order_clock_times(values, name)
    if _is_monotonic(values) and max(values) - min(values) < DAY_SECONDS:
        return values
    return _choose_reading([values, _parse_cells(cells, name, day_first=False)], name)


def _parse_cells(cells: list[Any], name: str, *, day_first: bool) -> list[float]:
    values = []
    for cell in cells:
        if (value := _parse_time(cell, day_first=day_first)) is None:
            raise OrderError(f'"{name}" holds {str(cell or "")[:30]!r}, which is no number or time')
        values.append(value)
    return values


def _choose_reading(readings: list[list[float]], name: str) -> list[float]:
    """Of the times with the day first and with the month first, take those by which the rows are in order."""
    first, second = (sorted(range(len(values)), key=values.__getitem__) for values in readings)
    plausible = readings[:1] if first == second else list(filter(_is_monotonic, readings))
    if len(plausible) != 1:
        raise OrderError(f'"{name}" may give the day or the month first. Write dates as 2024-03-01')
    return plausible[0]


def _order_clock_times(seconds: list[float], name: str) -> list[float]:
    """Trust times without a date if they lie close together, or if the rows follow them, perhaps past midnight."""
    if _is_monotonic(seconds) or max(seconds) - min(seconds) < DAY_SECONDS / 4:
        return seconds
    moved = _pass_midnight(seconds)
    if not _is_monotonic(moved):
        raise OrderError(f'"{name}" jumps back, and has no date that would tell why')
    return moved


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


def _parse_time(cell: Any, *, day_first: bool = True) -> float | None:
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
