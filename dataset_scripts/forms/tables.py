"""Tables with one utterance a row: finding the header, and grouping the rows into dialogues."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from ..dialogue import Dialogue, Origin
from ..errors import InputError
from ..messages import Turn, mark_unspoken
from ..options import ReadOptions
from ..splits import parse_split
from .records import DIALOGUE_FIELDS, find_exchange_fields, to_dialogue

# In order of preference, without case, spaces or punctuation.
TEXT_COLUMNS = ("utterance", "text", "content", "message", "messagetext", "utterancetext", "line", "sentence", "body")
DIALOGUE_COLUMNS = (
    *(f"{name}id" for name in ("dialogue", "dialog", "conversation", "conv", "chat", "session", "thread")),
    *("conversationno", "dialogue", "dialog", "conversation", "chat", "session", "thread", "id"),
)
SPEAKER_COLUMNS = (
    "speaker",
    "role",
    "speakerid",
    "speakername",
    "sender",
    "author",
    "from",
    "character",
    "caller",
    "name",
)
ACT_COLUMNS = ("act", "dialogueact", "dialogact", "acttag")
HEADER_ROWS = 30  # How far down a header may stand.


class Row(NamedTuple):
    number: int  # As an editor or a spreadsheet shows it.
    cells: list[str]
    stored: Any = None  # Its text in a CSV file.


def _key(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def _find(cells: Sequence[str], given: str | None, usual: Sequence[str]) -> int | None:
    if given in cells:
        return cells.index(given)
    keys = [_key(cell) for cell in cells]
    return next((keys.index(name) for name in ([_key(given)] if given else usual) if name and name in keys), None)


def _holds_records(cells: Sequence[str]) -> bool:
    """Whether each row is a whole dialogue, as with a prompt and a response."""
    keys = set(map(_key, cells))
    return bool(find_exchange_fields(keys) or keys.intersection(DIALOGUE_FIELDS))


def is_full_header(cells: Sequence[str], options: ReadOptions) -> bool:
    """Whether a row is a header beyond doubt, and not an utterance that happens to be "Text"."""
    others = (
        _find(cells, options.dialogue_column, DIALOGUE_COLUMNS),
        _find(cells, options.speaker_column, SPEAKER_COLUMNS),
    )
    has_text = _find(cells, options.column, TEXT_COLUMNS) is not None
    return (has_text and others != (None, None)) or bool(find_exchange_fields(set(map(_key, cells))))


def header_index(rows: Sequence[Row], options: ReadOptions) -> int | None:
    """The first row that names the text. A lone cell may be a title, so a wider row wins."""
    found = [
        index
        for index, row in enumerate(rows)
        if _find(row.cells, options.column, TEXT_COLUMNS) is not None
        or (not options.column and _holds_records(row.cells))
    ]
    return min(found, key=lambda index: sum(map(bool, rows[index].cells)) < 2, default=None)


def no_header(label: str, rows: Iterable[Row], options: ReadOptions) -> InputError:
    widest = max((row.cells for row in rows), key=lambda cells: sum(map(bool, cells)), default=[])
    found = ", ".join(f'"{cell[:30]}"' for cell in widest[:12] if cell) or "nothing"
    wanted = f'"{options.column}"' if options.column else '"utterance" or "text"'
    return InputError(f"{label}: no {wanted} column (found {found}). Name the column of text with --column.")


def group_rows(
    label: str, unit: str, header: Row, rows: list[Row], options: ReadOptions, origin: Origin
) -> Iterator[Dialogue | InputError]:
    """Group rows into dialogues, in the order of their first rows. ``origin.content`` tags the rows' sheet."""
    names = [cell.strip() for cell in header.cells]
    text = _find(names, options.column, TEXT_COLUMNS)
    group = _find(names, options.dialogue_column, DIALOGUE_COLUMNS)
    speaker = _find(names, options.speaker_column, SPEAKER_COLUMNS)
    act = _find(names, None, ACT_COLUMNS)
    found = ", ".join(f'"{name}"' for name in names if name)
    for flag, given, index in (
        ("dialogue", options.dialogue_column, group),
        ("speaker", options.speaker_column, speaker),
    ):
        if given and index is None:
            raise InputError(f'{label}: no "{given}" column (found {found}). Correct --{flag}-column.')
    by_record = text is None or (group is None and bool(options.column) and _all_lists(rows, text))
    if group is None and not by_record:
        raise InputError(f"{label}: no column says which dialogue a row is in (found {found}). Use --dialogue-column.")

    groups: dict[str, list[Row]] = {}
    for row in rows:
        place = f"{label}, {unit} {row.number}"
        cells = row.cells + [""] * (len(names) - len(row.cells))
        if not any(cell.strip() for cell in cells) or row.cells == header.cells:
            continue
        if any(cell.strip() for cell in cells[len(names) :]):
            yield InputError(f"{place}: more cells than the header has. Put text that holds the separator in quotes.")
        elif text is not None and len(row.cells) <= text and unit == "line":
            yield InputError(f'{place}: the row ends before its "{names[text]}". Mend or remove it.')
        elif by_record:
            record = {name.casefold(): cell for name, cell in zip(names, cells, strict=False)}
            stored = origin._replace(content=(origin.content, [row]))
            column = None if text is None else names[text].casefold()
            yield to_dialogue(record, f"{label}:{row.number}", place, column, stored)
        elif group is not None and cells[group].strip():
            groups.setdefault(cells[group].strip(), []).append(row._replace(cells=cells))
        else:
            yield InputError(f'{place}: its "{names[group or 0]}" is empty. Say which dialogue each row is in.')

    if len(groups) > 1 and all(len(own) == 1 for own in groups.values()) and not options.dialogue_column:
        raise InputError(
            f'{label}: "{names[group or 0]}" differs in every row, so it does not group them into dialogues '
            f"(found {found}). Use --dialogue-column."
        )

    def cell(row: Row, index: int | None) -> str | None:
        return None if index is None else row.cells[index].strip() or None

    for name, own in groups.items():
        turns = mark_unspoken([Turn(cell(row, text) or "", cell(row, speaker), cell(row, act)) for row in own])
        fields = dict(zip(names, own[0].cells, strict=False))
        split = parse_split(cell(own[0], _find(names, None, ("split",))))
        place = f"{label}, {unit} {own[0].number}"
        yield Dialogue(name, turns, place, split, fields, origin._replace(content=(origin.content, own)))


def _all_lists(rows: Sequence[Row], column: int) -> bool:
    return all(
        row.cells[column].lstrip().startswith("[") for row in rows if len(row.cells) > column and row.cells[column]
    )
