"""Writes and reads score files, as JSON Lines or CSV. They have no header line but CSV's, and no version."""

import csv
import json
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, TextIO, get_args, get_origin, get_type_hints

from dataset_scripts.errors import InputError
from dataset_scripts.forms.delimited import DELIMITERS, parse_rows, split_top_lines
from dataset_scripts.forms.headers import HEADER_ROWS
from dataset_scripts.inputs import is_unreadable
from dataset_scripts.source import Source

from ..plain_text import to_spreadsheet_cell
from .result import DialogueScore

REMEDY = "Give a file that dicoh score wrote."


def write_lines(results: Iterable[DialogueScore], stream: TextIO) -> None:
    stream.writelines(json.dumps(result.to_dict()) + "\n" for result in results)


def write_csv(results: Iterable[DialogueScore], stream: TextIO) -> None:
    fields = get_type_hints(DialogueScore)
    writer = csv.writer(stream)
    writer.writerow(fields)
    for result in results:
        writer.writerow([_to_cell(getattr(result, name), hint) for name, hint in fields.items()])


def _to_cell(value: Any, hint: Any) -> Any:
    kinds = (hint, *get_args(hint))
    if hint == list[str]:
        return to_spreadsheet_cell("; ".join(value))
    if any(get_origin(kind) is list for kind in kinds):
        return json.dumps(value)
    if str in kinds and value is not None:
        return to_spreadsheet_cell(value)
    return value


def read_score_records(source: Source) -> Iterator[tuple[str, Any]]:
    """Yield the place and the fields of each result in a score file. From CSV, every value is text."""
    try:
        encoding = source.detect_encoding()
        top_lines = list(islice(source.stream_lines(encoding), HEADER_ROWS))
        first = next(filter(str.strip, top_lines), None)
        if first and not first.lstrip().startswith("{"):
            records = _parse_csv(source, encoding, top_lines)
        else:
            records = _parse_lines(source.stream_lines(encoding), source.label)
        for number, record in records:
            yield f"{source.label}, line {number}", record
    except Exception as error:
        if not (isinstance(error, UnicodeError) or is_unreadable(error)):
            raise
        raise InputError(f"{source.label}: cannot be read ({error}). {REMEDY}") from error


def _parse_lines(lines: Iterable[str], label: str) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(lines, start=1):
        if line.strip():
            try:
                yield number, json.loads(line)
            except (ValueError, RecursionError):
                raise InputError(f"{label}, line {number}: not valid JSON. {REMEDY}") from None


def _parse_csv(source: Source, encoding: str, top_lines: list[str]) -> Iterator[tuple[int, Any]]:
    """Read a table that a spreadsheet may have saved again, with another delimiter or a title above it."""
    for delimiter in DELIMITERS:
        for header in split_top_lines(top_lines, delimiter):
            names = ["_".join(cell.lower().split()) for cell in header.cells]
            if {"id", "score"} <= set(names):
                for row in parse_rows(source, encoding, header, delimiter, quoted=True):
                    if any(map(str.strip, row.cells)):
                        yield row.number, dict(zip(names, row.cells, strict=False))
                return
    raise InputError(f'{source.label}: neither JSON Lines nor a table with an "id" and a "score" column. {REMEDY}')
