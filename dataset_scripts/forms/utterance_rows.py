"""Finds the header of a CSV file or a workbook's sheet, and groups the rows below it into dialogues."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from ..dialogue import Dialogue, Origin
from ..errors import InputError
from ..messages import Turn, mark_unspoken
from ..options import ReadOptions
from ..ratings import RATING_COLUMN, REASON_COLUMN
from ..splits import parse_split
from .records import DIALOGUE_FIELDS, find_exchange_fields, to_dialogue
from .text_writers import format_json_line, make_record

# Names are listed in order of preference, without case, spaces or punctuation.
TEXT_COLUMNS = ("utterance", "text", "content", "message", "messagetext", "utterancetext", "line", "sentence", "body")
DIALOGUE_COLUMNS = (
    *("dialogueid", "dialogid", "conversationid", "convid", "chatid", "sessionid", "threadid"),
    *("conversationno", "dialogue", "dialog", "conversation", "chat", "session", "thread", "id"),
)
SPEAKER_COLUMNS = (
    *("speaker", "role", "speakerid", "speakername", "sender"),
    *("author", "from", "character", "caller", "name"),
)
ACT_COLUMNS = ("act", "dialogueact", "dialogact", "acttag")
HEADER_ROWS = 30  # How far down a header may stand.


class Row(NamedTuple):
    """One row of a table."""

    number: int  # As an editor or a spreadsheet shows it.
    cells: list[str]
    stored: Any = None  # Its text in a CSV file.


class Sheet(NamedTuple):
    """A CSV file, or one sheet of a workbook."""

    label: str
    unit: str  # What messages call a row: "line" in a text file, and "row" in a workbook.
    header: Row
    rows: list[Row]
    title: str | None = None  # Its name in a workbook.

    def name_row(self, row: Row) -> str:
        """Return how messages name a row."""
        return f"{self.label}, {self.unit} {row.number}"


class StoredRows(NamedTuple):
    """The rows of one dialogue, kept so that a writer can copy them."""

    sheet: str | None
    rows: list[Row]

    def to_json_line(self, dialogue: Dialogue) -> str:
        """Return the dialogue as a line of JSON, with every cell of its rows."""
        record = make_record(dialogue)
        record["rows"] = [dict(zip(dialogue.fields, row.cells, strict=False)) for row in self.rows]
        return format_json_line(record)


class _Columns(NamedTuple):
    """The names in a header, and the index of each column that has a meaning."""

    names: list[str]
    text: int | None
    dialogue: int | None
    speaker: int | None
    act: int | None
    split: int | None

    def quote_names(self) -> str:
        return ", ".join(f'"{name}"' for name in self.names if name)


def _normalise(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def _find_column(cells: Sequence[str], given: str | None, usual: Sequence[str]) -> int | None:
    """Return the index of the column that the user named or, if none was named, of one with a usual name."""
    if given in cells:
        return cells.index(given)
    keys = [_normalise(cell) for cell in cells]
    wanted = [_normalise(given)] if given else usual
    for name in wanted:
        if name and name in keys:
            return keys.index(name)
    return None


def _count_filled(cells: Sequence[str]) -> int:
    return sum(map(bool, cells))


def is_full_header(cells: Sequence[str], options: ReadOptions) -> bool:
    """Tell whether a row is a header beyond doubt, and not an utterance that happens to be "Text"."""
    if find_exchange_fields(set(map(_normalise, cells))):
        return True
    has_text = _find_column(cells, options.column, TEXT_COLUMNS) is not None
    has_dialogue = _find_column(cells, options.dialogue_column, DIALOGUE_COLUMNS) is not None
    has_speaker = _find_column(cells, options.speaker_column, SPEAKER_COLUMNS) is not None
    return has_text and (has_dialogue or has_speaker)


def _may_be_header(cells: Sequence[str], options: ReadOptions) -> bool:
    """Tell whether a row names a column of text, or columns that hold a whole dialogue in each row."""
    if _find_column(cells, options.column, TEXT_COLUMNS) is not None:
        return True
    if options.column:
        return False
    keys = set(map(_normalise, cells))
    return bool(find_exchange_fields(keys) or keys.intersection(DIALOGUE_FIELDS))


def find_header(rows: Sequence[Row], options: ReadOptions) -> Row | None:
    """Return the first row that names the text. A lone cell may be a title, so any wider row wins over it."""
    candidates = [row for row in rows if _may_be_header(row.cells, options)]
    for row in candidates:
        if _count_filled(row.cells) > 1:
            return row
    return candidates[0] if candidates else None


def make_header_error(label: str, rows: Iterable[Row], options: ReadOptions) -> InputError:
    """Return the error for a table without a header. It quotes the widest of ``rows``, the likeliest header."""
    widest = max((row.cells for row in rows), key=_count_filled, default=[])
    found = ", ".join(f'"{cell[:30]}"' for cell in widest[:12] if cell) or "nothing"
    wanted = f'"{options.column}"' if options.column else '"utterance" or "text"'
    return InputError(f"{label}: no {wanted} column (found {found}). Name the column of text with --column.")


def group_rows(sheet: Sheet, options: ReadOptions, format_name: str, layout: Any) -> Iterator[Dialogue | InputError]:
    """Yield the dialogues of a sheet in the order of their first rows, and an error for each bad row.

    Args:
        sheet: The header and the rows below it.
        options: The columns that the user named.
        format_name: The ``Origin.form`` of the dialogues.
        layout: Their ``Origin.layout``.
    """
    columns = _find_columns(sheet, options)
    rows = _check_rows(sheet, columns)
    if _has_dialogue_per_row(sheet, columns, options):
        column = None if columns.text is None else columns.names[columns.text].casefold()
        for row in rows:
            if isinstance(row, InputError):
                yield row
                continue
            record = dict(zip(map(str.casefold, columns.names), _pad_cells(row, columns), strict=False))
            origin = Origin(format_name, StoredRows(sheet.title, [row]), layout)
            yield to_dialogue(record, f"{sheet.label}:{row.number}", sheet.name_row(row), column, origin)
        return

    if columns.dialogue is None:
        raise InputError(
            f"{sheet.label}: no column says which dialogue a row is in (found {columns.quote_names()}). "
            "Use --dialogue-column."
        )
    id_column = columns.names[columns.dialogue]
    groups: dict[str, list[Row]] = {}
    for row in rows:
        if isinstance(row, InputError):
            yield row
            continue
        row = row._replace(cells=_pad_cells(row, columns))
        if dialogue_id := _get_cell(row, columns.dialogue):
            groups.setdefault(dialogue_id, []).append(row)
        else:
            yield InputError(f'{sheet.name_row(row)}: its "{id_column}" is empty. Say which dialogue each row is in.')

    ids_are_unique = len(groups) > 1 and all(len(group) == 1 for group in groups.values())
    if ids_are_unique and not options.dialogue_column:
        raise InputError(
            f'{sheet.label}: "{id_column}" differs in every row, so it does not group them into dialogues '
            f"(found {columns.quote_names()}). Use --dialogue-column."
        )
    rating_columns = _find_rating_columns(columns.names)
    for dialogue_id, group in groups.items():
        first = group[0]
        yield Dialogue(
            dialogue_id,
            _make_turns(group, columns),
            sheet.name_row(first),
            split=parse_split(_get_cell(first, columns.split)),
            fields=dict(zip(columns.names, first.cells, strict=False)),
            origin=Origin(format_name, StoredRows(sheet.title, group), layout),
            turn_cells={name: [row.cells[index] for row in group] for name, index in rating_columns.items()},
        )


def _find_rating_columns(names: Sequence[str]) -> dict[str, int]:
    """Return the index of the column of ratings and of that of reasons, in the singular or the plural."""
    found = {}
    for name in (RATING_COLUMN, REASON_COLUMN):
        index = _find_column(names, None, (_normalise(name), _normalise(f"{name}s")))
        if index is not None:
            found[name] = index
    return found


def _find_columns(sheet: Sheet, options: ReadOptions) -> _Columns:
    names = [cell.strip() for cell in sheet.header.cells]
    columns = _Columns(
        names,
        text=_find_column(names, options.column, TEXT_COLUMNS),
        dialogue=_find_column(names, options.dialogue_column, DIALOGUE_COLUMNS),
        speaker=_find_column(names, options.speaker_column, SPEAKER_COLUMNS),
        act=_find_column(names, None, ACT_COLUMNS),
        split=_find_column(names, None, ("split",)),
    )
    for flag, given, index in (
        ("--dialogue-column", options.dialogue_column, columns.dialogue),
        ("--speaker-column", options.speaker_column, columns.speaker),
    ):
        if given and index is None:
            raise InputError(f'{sheet.label}: no "{given}" column (found {columns.quote_names()}). Correct {flag}.')
    return columns


def _has_dialogue_per_row(sheet: Sheet, columns: _Columns, options: ReadOptions) -> bool:
    """Tell whether each row is a whole dialogue: an exchange, or a list in the column that the user named."""
    if columns.text is None:
        return True
    if columns.dialogue is not None or not options.column:
        return False
    for row in sheet.rows:
        cell = _pad_cells(row, columns)[columns.text]
        if cell and not cell.lstrip().startswith("["):
            return False
    return True


def _check_rows(sheet: Sheet, columns: _Columns) -> Iterator[Row | InputError]:
    """Yield each row, or an error if it does not fit the header. Skip empty rows and repeats of the header."""
    for row in sheet.rows:
        if _are_blank(row.cells) or row.cells == sheet.header.cells:
            continue
        place = sheet.name_row(row)
        if not _are_blank(row.cells[len(columns.names) :]):
            yield InputError(f"{place}: more cells than the header has. Put text that holds the separator in quotes.")
        # A workbook does not store a row's last cells if they are empty, so only a line can be cut short.
        elif sheet.unit == "line" and columns.text is not None and len(row.cells) <= columns.text:
            yield InputError(f'{place}: the row ends before its "{columns.names[columns.text]}". Mend or remove it.')
        else:
            yield row


def _are_blank(cells: Sequence[str]) -> bool:
    return not any(map(str.strip, cells))


def _pad_cells(row: Row, columns: _Columns) -> list[str]:
    return row.cells + [""] * (len(columns.names) - len(row.cells))


def _get_cell(row: Row, index: int | None) -> str | None:
    """Return a cell's text, or ``None`` if it is blank or the table has no such column."""
    if index is None:
        return None
    return row.cells[index].strip() or None


def _make_turns(rows: list[Row], columns: _Columns) -> tuple[Turn, ...]:
    turns = []
    for row in rows:
        text = _get_cell(row, columns.text) or ""
        turns.append(Turn(text, _get_cell(row, columns.speaker), _get_cell(row, columns.act)))
    return mark_unspoken(turns)
