"""Streams JSON Lines and JSON arrays, and keeps each record's text as it was written."""

import io
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import IO, Any, NamedTuple

from ..dialogue import Dialogue
from ..errors import InputError
from ..limits import MAX_JSON_DEPTH, MAX_RECORD_CHARACTERS, make_size_error
from ..options import ReadOptions
from ..source import CHUNK_BYTES, Sample, Source
from .grouping import read_table
from .json_wrappers import unwrap_records
from .rows import Row, Table
from .text_writers import UTF8_LAYOUT

CHUNK = 2**16
LAYOUT = UTF8_LAYOUT  # Whatever its encoding was, JSON is written back as UTF-8, as its standard asks.
JSON_START = re.compile(r'\s*(\{\s*("|\}|$)|\[\s*(["\[\]{]|$))')
NOT_SPACE = re.compile(r"[^ \t\r\n\ufeff]")
TOO_DEEP = f"the JSON is nested more than {MAX_JSON_DEPTH} levels deep. Flatten it."


def looks_like_json(sample: Sample, options: ReadOptions) -> bool:
    """Tell whether a file starts as a JSON object or array does."""
    return bool(JSON_START.match(sample.text))


def count_lines(source: Source) -> int | None:
    """Return the number of lines in a ``.jsonl`` file, which may be too large to parse twice."""
    if source.suffix != ".jsonl":
        return None
    total = 0
    with source.open() as stream:
        while chunk := stream.read(CHUNK_BYTES):
            total += chunk.count(b"\n")
    return total


def read_json(source: Source, options: ReadOptions) -> Iterator[Dialogue | InputError]:
    """Yield the dialogues of JSON Lines or of a JSON array."""
    read_rows, format_name = (_read_lines, "jsonl") if _has_record_per_line(source, options) else (_read_array, "json")
    table = Table("JSON", source.label, read_rows(source, options), format_name, LAYOUT)
    if records := unwrap_records(_read_only_object(source, read_rows(source, options)), options):
        rows = [Row(number, f"{source.label}, record {number}", record) for number, record in enumerate(records, 1)]
        table = table._replace(rows=rows, format_name=None)
    yield from read_table(table, options)


def _read_only_object(source: Source, rows: Iterator[Row | InputError]) -> Any:
    """Return the object that is all of a file, if there is one."""
    if not source.read_sample().text.lstrip().startswith("{"):
        return None
    try:
        (row,) = islice(rows, 2)
    except ValueError:  # There are more, or the syntax is broken, which reading the file will report.
        return None
    return row.values if isinstance(row, Row) else None


def _has_record_per_line(source: Source, options: ReadOptions) -> bool:
    """Decide by the first two lines, since people name JSON Lines ``.json`` and arrays ``.jsonl``."""
    with _open_text(source, options) as stream:
        first = _read_filled_line(stream).strip("\ufeff \t\r\n")
        second = _read_filled_line(stream).strip()
    if first.startswith("["):
        return first.endswith("]") and second.startswith(("[", "{"))
    if source.suffix == ".json":
        return first.endswith("}") and bool(second)
    goes_on = first.endswith(("[", "{", ",", ":")) and not (second.startswith("{") and second.endswith("}"))
    return not (first == "{" or goes_on)


def _read_filled_line(stream: IO[str]) -> str:
    while line := stream.readline(CHUNK * 16):
        if NOT_SPACE.search(line):
            return line
    return ""


@contextmanager
def _open_text(source: Source, options: ReadOptions) -> Iterator[IO[str]]:
    # Undecodable bytes are kept as surrogates, so that the error can name their record.
    with source.open() as stream:
        yield io.TextIOWrapper(stream, options.encoding or "utf-8-sig", errors="surrogateescape", newline="")


def _check_encoding(text: str) -> None:
    has_surrogates = not text.isascii() and text.encode("utf-8", "ignore").decode() != text
    if has_surrogates or "\0" in text:
        raise InputError("the text is not UTF-8. Name its encoding, as in --encoding utf-16 or --encoding cp1252.")


def _check_depth(record: Any, text: str) -> None:
    if text.count("[") + text.count("{") <= MAX_JSON_DEPTH or not isinstance(record, dict | list):
        return
    level = [record]
    for _ in range(MAX_JSON_DEPTH):
        next_level = []
        for container in level:
            children = container.values() if isinstance(container, dict) else container
            next_level += [child for child in children if isinstance(child, dict | list)]
        level = next_level
    if level:
        raise InputError(TOO_DEEP)


def _make_syntax_error(error: Exception) -> InputError:
    if isinstance(error, RecursionError):
        return InputError(TOO_DEEP)
    cause = str(error)
    if isinstance(error, json.JSONDecodeError):
        cause = f"{error.msg.removesuffix(' at')} at column {error.colno}"
    return InputError(f"not valid JSON ({cause}). Mend the record.")


def _parse_line(line: str) -> Any:
    _check_encoding(line)
    try:
        record = json.loads(line.lstrip("\ufeff").rstrip())  # Joined files carry a byte-order mark in the middle.
    except (ValueError, RecursionError) as error:
        raise _make_syntax_error(error) from error
    _check_depth(record, line)
    if not isinstance(record, dict | list):
        raise InputError("the line is not a record. Give one JSON object or list a line.")
    return record


def _read_lines(source: Source, options: ReadOptions) -> Iterator[Row | InputError]:
    with _open_text(source, options) as stream:
        number = 0
        while line := stream.readline(MAX_RECORD_CHARACTERS + 1):
            number += 1
            place = f"{source.label}, line {number}"
            if len(line) > MAX_RECORD_CHARACTERS:
                yield make_size_error().at(place)
                while line and not line.endswith(("\n", "\r")):
                    line = stream.readline(CHUNK)
            elif NOT_SPACE.search(line):
                try:
                    record = _parse_line(line)
                except InputError as error:
                    yield error.at(place)
                else:
                    yield Row(number, place, record, line)


class _Value(NamedTuple):
    line: int  # Where it starts.
    parsed: Any
    text: str


class _ValueReader:
    """Reads JSON values one at a time, holding no more than one record."""

    def __init__(self, stream: IO[str]) -> None:
        self.stream = stream
        self.buffer = ""
        self.position = 0
        self.line = 1

    def read_values(self) -> Iterator[_Value]:
        """Yield the items of each top-level array, and any other top-level values."""
        while self._peek():
            if not self._take("["):
                yield self._read_value()
                continue
            while not self._take("]"):
                if not self._peek():
                    raise InputError("the file ends before its closing ]. It may have been cut short.")
                yield self._read_value()
                if not self._take(",") and self._peek() not in ("]", ""):
                    raise InputError("not valid JSON (no comma after a record). Mend the file.")

    def _advance(self, end: int) -> str:
        """Move to ``end`` in the buffer, and return the text that was passed."""
        passed = self.buffer[self.position : end]
        self.position = end
        self.line += passed.count("\n")
        return passed

    def _read_more(self) -> bool:
        """Extend the buffer, and tell whether the stream had any more."""
        unread = self.buffer[self.position :]
        more = self.stream.read(max(CHUNK, len(unread)))  # Doubling keeps a long record from being parsed too often.
        self.buffer = unread + more
        self.position = 0
        return bool(more)

    def _peek(self) -> str:
        """Skip white space, and return the next character, or an empty string at the end."""
        while not (match := NOT_SPACE.search(self.buffer, self.position)):
            self._advance(len(self.buffer))
            if not self._read_more():
                return ""
        self._advance(match.start())
        return match.group()

    def _take(self, character: str) -> bool:
        """Move past ``character`` if it comes next, and tell whether it did."""
        if self._peek() != character:
            return False
        self._advance(self.position + 1)
        return True

    def _read_value(self) -> _Value:
        line = self.line
        parsed, end = self._decode()
        text = self._advance(end)
        if len(text) > MAX_RECORD_CHARACTERS:
            raise make_size_error()
        return _Value(line, parsed, text)

    def _decode(self) -> tuple[Any, int]:
        """Return the next value and where it ends in the buffer, reading on for as long as it is cut short."""
        while True:
            try:
                return json.JSONDecoder().raw_decode(self.buffer, self.position)
            except json.JSONDecodeError as error:
                # A literal or an escape that the buffer cuts in two is reported at its start, a little before the end.
                is_cut_short = error.pos > len(self.buffer) - 16 or error.msg.startswith("Unterminated")
                if is_cut_short and len(self.buffer) - self.position > MAX_RECORD_CHARACTERS:
                    raise make_size_error() from error
                text_to_error = self.buffer[self.position : error.pos + 1]
                if is_cut_short and self._read_more():
                    continue
                self.line += text_to_error[:-1].count("\n")
                _check_encoding(text_to_error)
                raise _make_syntax_error(error) from error
            except (ValueError, RecursionError) as error:
                raise _make_syntax_error(error) from error


def _read_array(source: Source, options: ReadOptions) -> Iterator[Row | InputError]:
    """Read the items of an array, or values that follow one another."""
    with _open_text(source, options) as stream:
        reader = _ValueReader(stream)
        try:
            for number, value in enumerate(reader.read_values(), start=1):
                place = f"{source.label}, record {number} (line {value.line})"
                try:
                    _check_encoding(value.text)
                    _check_depth(value.parsed, value.text)
                except InputError as error:
                    yield error.at(place)
                else:
                    yield Row(number, place, value.parsed, value.text)
        except InputError as error:
            raise error.at(f"{source.label}, line {reader.line}") from error
