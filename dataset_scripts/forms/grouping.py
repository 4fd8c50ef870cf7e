"""Reads the dialogues of a table, whichever form it was saved in."""

import re
import shlex
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from itertools import chain, groupby, islice
from typing import Any

from ..dialogue import Dialogue
from ..errors import InputError
from ..limits import MAX_TURNS
from ..messages import (
    OTHER_CONTENT_FIELDS,
    WEIGHT_FIELD,
    MessageError,
    Turn,
    is_zero,
    mark_unspoken,
    read_message,
    read_name,
    read_speech,
)
from ..options import ReadOptions
from ..ratings import RATING_COLUMN, REASON_COLUMN
from ..reading import IN_FILE_ORDER, Reading, quote
from ..sheets import TO_RATE_COLUMN, is_sheet, is_whole, tidy_text, unguard_text
from ..splits import parse_split
from .columns import DIALOGUE_COLUMNS, Columns, find_columns, find_shared_ids
from .names import find_name, is_missing, normalise
from .records import is_whole_dialogue, list_left_out, read_record, to_dialogue
from .row_order import OrderError, find_order_columns, is_newest_first, sort_rows
from .rows import Row, Table
from .spool import Spool
from .values import Passage, decode, is_message, is_part_list

SAMPLE_ROWS = 100  # What the columns mean is decided on so many rows,
SAMPLE_CHARACTERS = 2**22  # or on fewer if they are long.
SAMPLE_DIALOGUES = 200
PARENT_COLUMNS = ("parent_id", "parent_message_id")
NAME_OF_IDS = re.compile(r".*(id|no|number)|ticket|case|call|channel|room")
Found = Iterator[Dialogue | InputError]


def read_table(table: Table, options: ReadOptions) -> Found:
    """Yield the dialogues of a table in the order of their first rows, and an error for each bad row."""
    rows = iter(table.rows)
    first_rows, failure = _take_sample(rows)
    sample = [row.values for row in first_rows if isinstance(row, Row)]
    all_rows = chain(first_rows, _raise(failure) if failure else rows)
    if table.format_name == "json" and _is_list_of_messages(sample, options):
        yield from _read_as_messages(table, all_rows, options)
        return
    columns = None
    if sample and all(isinstance(values, Mapping) for values in sample):
        columns = find_columns(sample, table.label, options, has_header=table.has_header)
        if columns is None and (name := find_shared_ids(sample)):
            options.on_note(
                f'{table.label}: each row is read by itself, though some share a "{name}". '
                f"To join them, use --dialogue-column {shlex.quote(name)}."
            )
    if columns is None:
        for row in all_rows:
            yield _read_whole_row(table, row, options) if isinstance(row, Row) else row
    else:
        with closing(Spool()) as spool:
            yield from _Grouper(table, columns, options, spool).read(all_rows)


def _take_sample(rows: Iterator[Row | InputError]) -> tuple[list[Row | InputError], InputError | None]:
    """Return the first rows, and the error that ended the file among them, if one did."""
    taken: list[Row | InputError] = []
    size = 0
    try:
        for row in islice(rows, SAMPLE_ROWS):
            taken.append(row)
            size += len(row.text or "") if isinstance(row, Row) else 0
            if size > SAMPLE_CHARACTERS:
                break
    except InputError as error:
        return taken, error
    return taken, None


def _raise(error: InputError) -> Iterator[Row]:
    """Raise the error only once the rows before it have been read."""
    raise error
    yield


def _read_whole_row(table: Table, row: Row, options: ReadOptions) -> Dialogue | InputError:
    record = row.values
    if table.has_header:
        record = {}
        for name, cell in row.values.items():
            record.setdefault(name.casefold(), cell)
    origin = table.make_origin([row], is_record=True)
    found = to_dialogue(record, f"{table.label}:{row.number}", row.place, options.column, origin)
    if isinstance(found, Dialogue):
        unit = "each record" if table.form == "JSON" else "each row"
        found.reading = found.reading._replace(form=table.form, dialogue=(unit,))
    return found


def _is_list_of_messages(sample: list[Any], options: ReadOptions) -> bool:
    """Tell whether a JSON array is itself one dialogue."""
    if not sample or options.column or options.dialogue_column or options.speaker_column:
        return False
    first = sample[0]
    if not isinstance(first, Mapping):
        return isinstance(first, str)
    names = {name for values in sample if isinstance(values, Mapping) for name in values}
    ids = [
        str(values.get("id"))
        for values in sample
        if isinstance(values, Mapping) and isinstance(values.get("id"), str | int)
    ]
    has_dialogue_ids = find_name(sorted(names - {"id"}), DIALOGUE_COLUMNS) or len(set(ids)) < len(ids)
    return is_message(first) and not is_whole_dialogue(first) and not has_dialogue_ids


def _read_as_messages(table: Table, found: Iterable[Row | InputError], options: ReadOptions) -> Found:
    rows = []
    for row in islice(found, MAX_TURNS + 1):
        if isinstance(row, Row):
            rows.append(row)
        else:
            yield row
    ordered, order = rows, IN_FILE_ORDER
    if all(isinstance(row.values, Mapping) for row in rows):
        columns = find_order_columns([row.values for row in rows[:SAMPLE_ROWS]], list(rows[0].values))
        ordered, order = _Sorter(columns, None, [rows], options).sort(rows)
    origin = table.make_origin(rows, is_record=True, turn_rows=[row.number for row in ordered])
    dialogue = to_dialogue([row.values for row in ordered], table.label, table.label, origin=origin)
    if isinstance(dialogue, Dialogue):
        dialogue.reading = dialogue.reading._replace(form=table.form, dialogue=("the whole file",), order=order)
    yield dialogue


class _Sorter:
    """Sorts the rows of each dialogue, and notes the first dialogue whose order cannot be told."""

    def __init__(
        self, columns: tuple[str, ...], speaker: str | None, dialogues: Iterable[list[Row]], options: ReadOptions
    ) -> None:
        self.columns, self.speaker, self.options = columns, speaker, options
        self.newest_first = bool(columns) and is_newest_first(islice(dialogues, SAMPLE_DIALOGUES), columns)
        self.has_noted = False

    def sort(self, rows: list[Row]) -> tuple[list[Row], tuple[str, ...]]:
        """Return the rows in order, and what gave that order."""
        if self.columns:
            try:
                return sort_rows(rows, self.columns, self.speaker, newest_first=self.newest_first), quote(self.columns)
            except OrderError as error:
                if not self.has_noted:
                    self.options.on_note(f"{rows[0].place}: {error}. Such a dialogue keeps the order of its rows.")
                self.has_noted = True
        return rows, IN_FILE_ORDER


class _Grouper:
    """Joins rows that are utterances or exchanges into dialogues."""

    def __init__(self, table: Table, columns: Columns, options: ReadOptions, spool: Spool) -> None:
        self.table, self.columns, self.options, self.spool = table, columns, options, spool
        self.batches: list[Any] = [None]  # They stay in memory, where Arrow keeps them compact.
        self.rating_columns = {}
        for name in (RATING_COLUMN, REASON_COLUMN, TO_RATE_COLUMN):
            if column := find_name(columns.names, (name, f"{name}s")):
                self.rating_columns[name] = column
        self.other_content = [name for name in ("type", *OTHER_CONTENT_FIELDS) if name in columns.names]
        used = (columns.text, columns.speaker, columns.dialogue, *columns.order, *self.other_content)
        self.is_sheet = is_sheet(columns.names)
        self.unused = [name for name in columns.names if name not in used and not self.is_sheet]

    def read(self, rows: Iterable[Row | InputError]) -> Found:
        """Yield an error for each bad row, and then the dialogues."""
        count = 0
        for row in rows:
            error = self._store(row) if isinstance(row, Row) else row
            if error:
                yield error
            else:
                count += 1
        if not count:
            return
        is_grouped = self._is_grouped(count)
        if parent := find_name(self.columns.names, PARENT_COLUMNS):
            self.options.on_note(f'{self.table.label}: "{parent}" is not followed, so any branches are read in a row.')
        if not is_grouped:
            self._check_single_dialogue()
        sorter = _Sorter(self.columns.order, self.columns.speaker, self._list_groups(is_grouped), self.options)
        for group in self._list_groups(is_grouped):
            yield self._make_dialogue(group, sorter, is_grouped)

    def _store(self, row: Row) -> InputError | None:
        columns = self.columns
        if not isinstance(row.values, Mapping) or not (self.table.has_header or self._is_like_others(row.values)):
            return InputError(f"{row.place}: the records before it are single turns, and this is not. Use one form.")
        dialogue_id = _read_cell(row, columns.dialogue)
        if columns.dialogue and dialogue_id is None:
            return InputError(f'{row.place}: its "{columns.dialogue}" is empty. Say which dialogue each row is in.')
        if row.batch is not self.batches[-1]:
            self.batches.append(row.batch)
        stored = row._replace(batch=len(self.batches) - 1)
        self.spool.add(row.number, stored, key=(_read_cell(row, columns.split), dialogue_id))
        return None

    def _is_like_others(self, values: Mapping[str, Any]) -> bool:
        return self.columns.text in values or not is_whole_dialogue(values)

    def _list_groups(self, is_grouped: bool) -> Iterator[list[Row]]:
        """Yield the rows of each dialogue. One row more than the limit is enough to have it refused."""
        groups = (
            self.spool.read_groups(MAX_TURNS + 1) if is_grouped else [islice(self.spool.read_items(), MAX_TURNS + 1)]
        )
        for group in groups:
            yield [row._replace(batch=self.batches[row.batch]) for row in group]

    def _is_grouped(self, row_count: int) -> bool:
        """Tell whether a column groups the rows. One whose cells all differ only numbers them."""
        columns = self.columns
        if columns.dialogue is None:
            return False
        if self.options.dialogue_column or columns.text is None or row_count == 1:
            return True
        return any(len(group) > 1 for group in self.spool.read_groups(2))

    def _check_single_dialogue(self) -> None:
        """Refuse to take a table without dialogue ids for one dialogue, unless nothing speaks against that."""
        columns = self.columns
        (rows,) = self._list_groups(is_grouped=False)
        problem = f"{self.table.label}: no column says which dialogue a row is in (found {columns.quote_names()})."
        if columns.dialogue:
            problem = f'{self.table.label}: "{columns.dialogue}" differs in every row, so it does not group them.'
        for name in columns.names:
            if name not in (columns.text, columns.speaker, columns.act, *columns.order) and _may_group(
                rows, name, columns.speaker
            ):
                raise InputError(f"{problem} Use --dialogue-column {shlex.quote(name)}.")
        has_named_ids = columns.dialogue and normalise(columns.dialogue) != "id"
        if columns.speaker is None or has_named_ids or len(rows) > MAX_TURNS:
            raise InputError(f'{problem} Give the rows of each dialogue one "dialogue_id".')

    def _make_dialogue(self, rows: list[Row], sorter: _Sorter, is_grouped: bool) -> Dialogue | InputError:
        columns, first = self.columns, rows[0]
        ordered, order = sorter.sort(rows)
        if self.is_sheet and not is_whole([row.values for row in ordered]):
            return InputError(
                f"{first.place}: this dialogue of a rating sheet lacks a turn, or has one twice. "
                'Keep each row once, with its number in "turn".'
            )
        turns: list[Turn] = []
        turn_rows: list[int] = []
        turn_cells: dict[str, list[Any]] = {name: [] for name in self.rating_columns}
        left_out: dict[str, None] = {}
        for row in ordered:
            try:
                passage = self._read_row(row)
            except (InputError, MessageError) as error:
                return InputError(f"{row.place}: {error}")
            turns += passage.turns
            turn_rows += [row.number] * len(passage.turns)
            for name, column in self.rating_columns.items():  # An exchange's rating is that of its reply.
                turn_cells[name] += [*[None] * (len(passage.turns) - 1), row.values.get(column)]
            left_out |= dict.fromkeys(list_left_out({name: row.values.get(name) for name in self.unused}, passage))

        keys = quote([columns.split, columns.dialogue]) if is_grouped else ("the whole table",)
        return Dialogue(
            (_read_cell(first, columns.dialogue) if is_grouped else None) or self.table.label,
            mark_unspoken(turns),
            first.place,
            split=parse_split(_read_cell(first, columns.split)),
            fields=first.values,
            origin=self.table.make_origin(rows, is_record=False, turn_rows=turn_rows),
            turn_cells=turn_cells,
            reading=Reading(self.table.form, quote(passage.fields), passage.speaker, keys, order, quote(left_out)),
        )

    def _read_row(self, row: Row) -> Passage:
        columns = self.columns
        if columns.text is None:
            return read_record(row.values, self.options.column)
        cell, speaker = row.values.get(columns.text), _read_cell(row, columns.speaker)
        if isinstance(cell, str) and self.is_sheet:
            cell, speaker = tidy_text(unguard_text(cell)), speaker and unguard_text(speaker)
        elif isinstance(cell, str):
            cell = decode(cell) if is_part_list(decode(cell)) else cell.strip()
        if isinstance(cell, str) and not self.other_content:
            turn = read_speech(cell, speaker)
        else:
            message = {name: decode(row.values.get(name)) for name in self.other_content if name != columns.speaker}
            message |= cell if isinstance(cell, Mapping) and is_message(cell) else {"content": cell}
            turn = read_message({"speaker": speaker} | message, f'"{columns.text}"')
        if columns.act:
            turn = turn._replace(act=_read_cell(row, columns.act))
        if is_zero(row.values.get(WEIGHT_FIELD)):
            turn = turn._replace(is_masked=True)
        return Passage((turn,), (columns.text,), quote([columns.speaker]))


def _read_cell(row: Row, name: str | None) -> str | None:
    """Return a cell as text, or ``None`` if it is blank or the table has no such column."""
    cell = row.values.get(name)
    if is_missing(cell):
        return None
    return (read_name(cell) or "").strip() or None


def _may_group(rows: list[Row], name: str, speaker: str | None) -> bool:
    """Tell whether a column's cells look like the ids of several dialogues, and not like those of the speakers."""
    cells = [_read_cell(row, name) for row in rows]
    distinct = len(set(cells))
    if None in cells or not 1 < distinct <= len(cells) / 2:
        return False
    if speaker and len({(_read_cell(row, name), _read_cell(row, speaker)) for row in rows}) == distinct:
        return False
    return bool(NAME_OF_IDS.fullmatch(normalise(name))) or distinct == len(list(groupby(cells)))
