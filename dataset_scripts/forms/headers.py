"""Finds the header of a CSV file or of a sheet, and names the cells below it."""

import shlex
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ..errors import InputError
from ..options import ReadOptions
from ..reading import list_names, quote
from .columns import DIALOGUE_COLUMNS, SPEAKER_COLUMNS, TEXT_COLUMNS, find_column
from .names import find_name
from .records import CHOSEN_FIELDS, DIALOGUE_FIELDS, LIKELY_DIALOGUE_FIELDS, find_exchange_fields
from .rows import Row

HEADER_ROWS = 30  # How far down a header may stand.


class Cells(NamedTuple):
    """A row whose cells have no names yet."""

    number: int
    cells: list[str]
    text: str | None = None  # As it stands in a CSV file.

    def count_filled(self) -> int:
        return sum(map(bool, self.cells))


def is_full_header(cells: Sequence[str], options: ReadOptions) -> bool:
    """Tell whether a row is a header beyond doubt, and not an utterance that happens to be "Text"."""
    has_dialogue = find_column(cells, options.dialogue_column, DIALOGUE_COLUMNS)
    has_speaker = find_column(cells, options.speaker_column, SPEAKER_COLUMNS)
    has_text = find_column(cells, options.column, (*TEXT_COLUMNS, *DIALOGUE_FIELDS))
    return bool(find_exchange_fields(cells) or (has_text and (has_dialogue or has_speaker)))


def names_text(names: Sequence[str], options: ReadOptions) -> bool:
    """Tell whether some of the names are those of a column of text, or of columns that hold a dialogue."""
    if options.column:
        return bool(find_name(names, (options.column,)))
    usual = (*TEXT_COLUMNS, *DIALOGUE_FIELDS, *LIKELY_DIALOGUE_FIELDS, *CHOSEN_FIELDS)
    return bool(find_name(names, usual) or find_exchange_fields(names))


def find_header(rows: Sequence[Cells], options: ReadOptions) -> Cells | None:
    """Return the first row that names the text. A lone cell may be a title, so any wider row wins over it."""
    candidates = [row for row in rows if names_text(row.cells, options)]
    for row in candidates:
        if is_full_header(row.cells, options):
            return row
    return next((row for row in candidates if row.count_filled() > 1), candidates[0] if candidates else None)


def make_header_error(label: str, tables: Iterable[Sequence[Cells]], options: ReadOptions) -> InputError:
    """Return the error for a table without a header.

    Args:
        label: Names the table.
        tables: Its first rows, for each way of splitting them or each sheet. The widest is the likeliest header.
        options: The column that the user named.
    """
    rows = max(tables, key=lambda rows: max(map(Cells.count_filled, rows), default=0), default=[])
    header = max(rows, key=Cells.count_filled, default=Cells(0, []))
    wanted = f'"{options.column}"' if options.column else '"utterance" or "text"'
    problem = f"{label}: no {wanted} column (found {list_names(quote(filter(None, header.cells)), 12) or 'nothing'})."
    lengths = dict.fromkeys(header.cells, 0)
    for row in rows:
        if row.number > header.number:
            for name, cell in zip(header.cells, row.cells, strict=False):
                lengths[name] += len(cell)
    name = max(lengths, key=lengths.__getitem__, default="")
    if not lengths.get(name) or not name.strip() or len(name.split()) > 3 or name.endswith((".", "?", "!")):
        return InputError(f'{problem} Add a header, such as "dialogue_id", "speaker", "text".')
    return InputError(f"{problem} Use --column {shlex.quote(name)}.")


def name_cells(rows: Iterable[Cells], header: Cells, place: str, options: ReadOptions) -> Iterator[Row | InputError]:
    """Yield each row, or an error if it does not fit the header. Skip empty rows and repeats of the header.

    Args:
        rows: The rows below the header.
        header: The header.
        place: What messages put before a row's number, as in "chats.csv, line".
        options: The column that the user named.
    """
    names = _make_unique_names(header.cells)
    text_column = find_column(names, options.column, TEXT_COLUMNS)
    least_cells = names.index(text_column) + 1 if text_column else 0
    for number, cells, text in rows:
        if not any(map(str.strip, cells)) or cells == header.cells:
            continue
        where = f"{place} {number}"
        if any(map(str.strip, cells[len(names) :])):
            yield InputError(f"{where}: more cells than the header has. Put text that holds the separator in quotes.")
        # A workbook does not store a row's last cells if they are empty, so only a line can be cut short.
        elif text is not None and len(cells) < least_cells:
            yield InputError(f'{where}: the row ends before its "{text_column}". Mend or remove it.')
        else:
            padded = cells + [""] * (len(names) - len(cells))
            yield Row(number, where, dict(zip(names, padded, strict=False)), text)


def _make_unique_names(cells: Sequence[str]) -> list[str]:
    """Name a column that has no name, or that of an earlier one, after its position."""
    names: list[str] = []
    for position, cell in enumerate(cells, start=1):
        name = cell.strip() or f"column {position}"
        while name in names:
            name = f"{name} (column {position})"
        names.append(name)
    return names
