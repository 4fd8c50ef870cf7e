"""Finds the records in a JSON file that is one object around them, as pandas and many APIs write it."""

from collections.abc import Mapping
from typing import Any

from ..options import ReadOptions
from ..splits import parse_split
from .exports import is_export
from .headers import names_text
from .records import is_whole_dialogue
from .values import is_message, is_message_list

ROWS_FIELDS = ("data", "rows", "records", "items", "results")


def unwrap_records(document: Any, options: ReadOptions) -> list[Any] | None:
    """Return the records inside a file's only object, or ``None`` if that object is itself a record."""
    if not isinstance(document, Mapping) or not document or is_export(document):
        return None
    names, rows = document.get("columns"), document.get("data")
    if isinstance(names, list) and isinstance(rows, list) and all(isinstance(row, list) for row in rows):
        return [dict(zip(map(str, names), row, strict=False)) for row in rows]

    is_named = names_text(list(document), options)
    values = list(document.values())
    if all(map(str.isdigit, document)) and all(_is_record(value, options) for value in values):  # Each row, by number.
        return values
    if all(isinstance(value, Mapping) and value and not is_message(value) for value in values):
        if is_named and all(value.keys() == values[0].keys() for value in values):  # Each column's cells, by row.
            if all(map(str.isdigit, values[0])) or len(values) > 1:
                return [{name: column[key] for name, column in document.items()} for key in values[0]]
        elif not is_named and all(_is_record(value, options) for value in values) and not is_whole_dialogue(document):
            return [{"id": key, **value} for key, value in document.items()]
    if not is_named and len(values) > 1 and all(map(is_message_list, values)) and not any(map(parse_split, document)):
        return [{"id": key, "messages": value} for key, value in document.items()]

    records = []
    for name, value in document.items():
        if not (isinstance(value, list) and value and all(_is_record(item, options) for item in value)):
            continue
        if is_named:  # Such as "conversations", which may list messages or whole dialogues.
            is_wanted = names_text([name], options) and is_whole_dialogue(value[0])
        else:
            is_wanted = name in ROWS_FIELDS or bool(parse_split(name)) or not is_message(value[0])
        if is_wanted:
            split = {"split": name} if parse_split(name) else {}
            records += [split | record for record in value]
    return records or None


def _is_record(value: Any, options: ReadOptions) -> bool:
    return isinstance(value, Mapping) and (names_text(list(value), options) or is_export(value))
