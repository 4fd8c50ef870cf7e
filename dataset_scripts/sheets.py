"""The rating sheet: a table of sampled dialogues in which a person rates the replies.

It is read like any table. Its extra columns say how it was drawn, so that figures can be weighted back to the input.
"""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from .dialogue import Dialogue
from .errors import InputError
from .forms.names import find_name

FORMAT_VERSION = 1
FORMAT_COLUMN, TURN_COLUMN = "sheet_format", "turn"
TO_RATE_COLUMN, GROUP_COLUMN, GROUP_SIZE_COLUMN = "to_rate", "sample_group", "group_size"
# A spreadsheet would run such a text as a formula, or turn it into a number, a date or a truth value.
NEEDS_GUARD = re.compile(
    r"\s*[=+\-@']|(.{0,12}\d.{0,12}|[\W\d]+|.{0,30}\d:\d\d.{0,9}|#\S+|true|false)\Z", re.IGNORECASE
)


class Group(NamedTuple):
    """A part of the input from which dialogues were drawn at random."""

    name: str
    size: int  # The number of dialogues that it had.


def guard_text(text: str) -> str:
    """Put an apostrophe before a text that a spreadsheet would not keep as it is."""
    return f"'{text}" if NEEDS_GUARD.match(text) else text


def unguard_text(cell: str) -> str:
    """Undo :func:`guard_text`."""
    return cell.removeprefix("'")


def tidy_text(text: str) -> str:
    """Return a text as it is read from a sheet: without the differences in white space that a spreadsheet may make."""
    return text.replace("\r\n", "\n").strip()


def _get_cell(cells: Mapping[str, Any], column: str) -> Any:
    """Return a row's cell, however the column's name is now spelt. Raise a ``KeyError`` if there is none."""
    return cells[find_name(cells, (column,)) or column]


def is_whole(rows: Sequence[Mapping[str, Any]]) -> bool:
    """Tell whether a dialogue's rows, in order, have each of its turns once."""
    column = find_name(rows[0], (TURN_COLUMN,)) or TURN_COLUMN
    numbers = [str(cells.get(column, number)).removesuffix(".0") for number, cells in enumerate(rows)]
    return numbers == list(map(str, range(len(rows))))


def is_sheet(columns: Iterable[str]) -> bool:
    return find_name(columns, (FORMAT_COLUMN,)) is not None


def is_from_sheet(dialogue: Dialogue) -> bool:
    return is_sheet(dialogue.fields)


def read_group(dialogue: Dialogue) -> Group | None:
    """Return the group that a dialogue was drawn from, or ``None`` if it is not from a sheet."""
    if not is_from_sheet(dialogue):
        return None
    cells = dialogue.fields
    try:
        version, size = (int(float(_get_cell(cells, column))) for column in (FORMAT_COLUMN, GROUP_SIZE_COLUMN))
        name = str(_get_cell(cells, GROUP_COLUMN))
    except (KeyError, TypeError, ValueError, OverflowError):
        version = size = 0
    if version > FORMAT_VERSION:
        raise InputError(f"{dialogue.place}: a later release of DiCoh wrote this sheet. Upgrade to read it.")
    if size < 1:
        raise InputError(
            f'{dialogue.place}: "{GROUP_COLUMN}", "{GROUP_SIZE_COLUMN}" and "{FORMAT_COLUMN}" say how the dialogue was '
            "drawn, and one is missing or damaged. Restore it, or remove all three to treat the rows as a plain table."
        )
    return Group(name, size)


def weigh_sample(dialogues: Sequence[Dialogue]) -> list[float]:
    """Return how much each rated dialogue counts, so that together they stand for the input that they were drawn from.

    The weights of a sheet's dialogues have a mean of one. Any other dialogue has a weight of one.
    """
    groups = [read_group(dialogue) for dialogue in dialogues]
    counts = Counter(group for group in groups if group)
    population = sum(group.size for group in counts)
    weights = []
    for group in groups:
        weights.append(group.size / counts[group] * counts.total() / population if group else 1.0)
    return weights
