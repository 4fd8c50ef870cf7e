"""JSON Lines and JSON arrays, streamed, each record kept as it was written."""

import io
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from typing import IO, Any

from ..dialogue import Dialogue, Origin
from ..errors import InputError
from ..limits import MAX_JSON_DEPTH, MAX_RECORD_CHARACTERS, MAX_TURNS, record_too_large
from ..options import ReadOptions
from ..source import Source, TextLayout
from .records import ID_FIELDS, ONE_UTTERANCE, is_message, to_dialogue

CHUNK = 2**16
LAYOUT = TextLayout("", "utf-8", byte_order_mark=False)  # JSON is written back as UTF-8, as its standard asks.
NOT_SPACE = re.compile(r"[^ \t\r\n\ufeff]")
TOO_DEEP = f"the JSON is nested more than {MAX_JSON_DEPTH} levels deep. Flatten it."


@contextmanager
def _open(source: Source, options: ReadOptions) -> Iterator[IO[str]]:
    # Undecodable bytes are kept as surrogates, so that the error can name their record.
    with source.open() as stream:
        yield io.TextIOWrapper(stream, options.encoding or "utf-8-sig", errors="surrogateescape", newline="")


def _check_encoding(raw: str) -> None:
    if "\0" in raw or not (raw.isascii() or raw.encode("utf-8", "ignore").decode() == raw):
        raise InputError("the text is not UTF-8. Name its encoding, as in --encoding utf-16 or --encoding cp1252.")


def _check_depth(record: Any, raw: str) -> None:
    if raw.count("[") + raw.count("{") <= MAX_JSON_DEPTH:
        return
    level = [record]
    for _ in range(MAX_JSON_DEPTH):
        children = (child for value in level for child in (value.values() if isinstance(value, dict) else value))
        level = (
            [child for child in children if isinstance(child, dict | list)] if isinstance(record, dict | list) else []
        )
    if level:
        raise InputError(TOO_DEEP)


def _broken(error: Exception) -> InputError:
    if isinstance(error, RecursionError):
        return InputError(TOO_DEEP)
    cause = (
        f"{error.msg.removesuffix(' at')} at column {error.colno}" if isinstance(error, json.JSONDecodeError) else error
    )
    return InputError(f"not valid JSON ({cause}). Mend the record.")


def _parse_line(line: str) -> Any:
    _check_encoding(line)
    try:
        record = json.loads(line.lstrip("\ufeff").rstrip())  # Joined files carry a byte-order mark in the middle.
    except (ValueError, RecursionError) as error:
        raise _broken(error) from error
    _check_depth(record, line)
    return record


def read_lines(source: Source, options: ReadOptions) -> Iterator[Dialogue | InputError]:
    with _open(source, options) as stream:
        for number in count(1):
            line = stream.readline(MAX_RECORD_CHARACTERS + 1)
            if not line:
                return
            place = f"{source.label}, line {number}"
            if len(line) > MAX_RECORD_CHARACTERS:
                yield record_too_large().at(place)
                while line and not line.endswith(("\n", "\r")):
                    line = stream.readline(CHUNK)
            elif NOT_SPACE.search(line):
                try:
                    record = _parse_line(line)
                    if not isinstance(record, dict | list):
                        raise InputError("the line is not a record. Give one JSON object or list a line.")
                except InputError as error:
                    yield error.at(place)
                else:
                    origin = Origin("jsonl", line, LAYOUT)
                    yield to_dialogue(record, f"{source.label}:{number}", place, options.column, origin)


class _Values:
    """Reads JSON values one at a time, holding no more than one record."""

    def __init__(self, stream: IO[str]) -> None:
        self.stream = stream
        self.buffer = ""
        self.position = 0
        self.line = 1

    def _advance(self, end: int) -> str:
        passed, self.position = self.buffer[self.position : end], end
        self.line += passed.count("\n")
        return passed

    def _read_more(self) -> bool:
        more = self.stream.read(max(CHUNK, len(self.buffer) - self.position))
        self.buffer, self.position = self.buffer[self.position :] + more, 0
        return bool(more)

    def peek(self) -> str:
        """The next character that is not white space; empty at the end."""
        while not (match := NOT_SPACE.search(self.buffer, self.position)):
            self._advance(len(self.buffer))
            if not self._read_more():
                return ""
        self._advance(match.start())
        return match.group()

    def take(self, character: str) -> bool:
        return self.peek() == character and bool(self._advance(self.position + 1))

    def value(self) -> tuple[Any, str]:
        """The next value and its text."""
        while True:
            try:
                record, end = json.JSONDecoder().raw_decode(self.buffer, self.position)
                break
            except json.JSONDecodeError as error:
                cut_short = error.pos > len(self.buffer) - 16 or error.msg.startswith("Unterminated")
                if cut_short and len(self.buffer) - self.position > MAX_RECORD_CHARACTERS:
                    raise record_too_large() from error
                upto = self.buffer[self.position : error.pos + 1]
                if not (cut_short and self._read_more()):
                    self.line += upto[:-1].count("\n")
                    _check_encoding(upto)
                    raise _broken(error) from error
            except (ValueError, RecursionError) as error:
                raise _broken(error) from error
        raw = self._advance(end)
        if len(raw) > MAX_RECORD_CHARACTERS:
            raise record_too_large()
        return record, raw

    def records(self) -> Iterator[tuple[int, Any, str]]:
        """The items of top-level arrays, and other top-level values, each with its first line."""
        while self.peek():
            if not self.take("["):
                yield self.line, *self.value()
                continue
            while not self.take("]"):
                if not self.peek():
                    raise InputError("the file ends before its closing ]. It may have been cut short.")
                yield self.line, *self.value()
                if not self.take(",") and self.peek() not in ("]", ""):
                    raise InputError("not valid JSON (no comma after a record). Mend the file.")


def read_array(source: Source, options: ReadOptions) -> Iterator[Dialogue | InputError]:
    """An array of records, records one after another, or the messages of a single dialogue."""
    messages: list[tuple[Any, str]] = []
    with _open(source, options) as stream:
        values = _Values(stream)
        try:
            for number, (line, record, raw) in enumerate(values.records(), start=1):
                place = f"{source.label}, record {number} (line {line})"
                try:
                    _check_encoding(raw)
                    _check_depth(record, raw)
                except InputError as error:
                    yield error.at(place)
                    continue
                if messages or (number == 1 and not options.column and is_message(record)):
                    messages.append((record, raw))
                    if len(messages) > MAX_TURNS:
                        break
                else:
                    origin = Origin("json", raw, LAYOUT)
                    yield to_dialogue(record, f"{source.label}:{number}", place, options.column, origin)
        except InputError as error:
            raise error.at(f"{source.label}, line {values.line}") from error
    if (
        len({str(own.get(name)) for own, _ in messages if isinstance(own, dict) for name in ID_FIELDS[1:]} - {"None"})
        > 1
    ):
        raise InputError(
            f"{source.label}, record 1: {ONE_UTTERANCE}"
        )  # Of several dialogues, which must not be joined.
    if messages:
        origin = Origin("json", ",\n  ".join(raw for _, raw in messages), LAYOUT)
        yield to_dialogue([record for record, _ in messages], source.label, source.label, origin=origin)


def read_json(source: Source, options: ReadOptions) -> Iterator[Dialogue | InputError]:
    """Either kind: people give JSON Lines the name ``.json``, and arrays the name ``.jsonl``."""
    with _open(source, options) as stream:
        lines = filter(NOT_SPACE.search, iter(lambda: stream.readline(CHUNK * 16), ""))
        first, second = next(lines, "").strip("\ufeff \t\r\n"), next(lines, "").strip()
    if first.startswith("["):
        by_line = first.endswith("]") and second.startswith(("[", "{"))
    else:
        by_line = first != "{" and (source.suffix != ".json" or (first.endswith("}") and bool(second)))
    return (read_lines if by_line else read_array)(source, options)
