"""Writers for the text forms. Each record is written as the characters that were read."""

import json
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

from ..atomic import open_text_writer
from ..dialogue import Dialogue, Origin
from ..source import TextLayout

UTF8_LAYOUT = TextLayout("", "utf-8", byte_order_mark=False)
# Each attribute of a turn, with the field of a record that lists it for all turns.
TURN_FIELDS = {"speaker": "speakers", "act": "acts", "start": "starts", "end": "ends", "dash": "dashes"}


@runtime_checkable
class JsonConvertible(Protocol):
    """An ``Origin.content`` that holds more than the dialogue's turns and fields, and can write it as JSON."""

    def to_json_line(self, dialogue: Dialogue) -> str:
        """Return the dialogue's record as one line of JSON, with its line end."""


def to_json_line(dialogue: Dialogue) -> str:
    """Return a dialogue of any form as one line of JSON, keeping as much of its record as the form allows."""
    if dialogue.origin and isinstance(dialogue.origin.content, JsonConvertible):
        return dialogue.origin.content.to_json_line(dialogue)
    return format_json_line(make_record(dialogue) | dict(dialogue.fields))


def make_record(dialogue: Dialogue) -> dict[str, Any]:
    """Return a record of a dialogue's id, utterances and split, and of whatever is known about its turns."""
    record: dict[str, Any] = {"id": dialogue.id, "utterances": [turn.text for turn in dialogue.turns]}
    for attribute, field in TURN_FIELDS.items():
        values = [getattr(turn, attribute) for turn in dialogue.turns]
        if any(values):
            record[field] = values
    if dialogue.split:
        record["split"] = dialogue.split
    return record


def format_json_line(record: dict[str, Any]) -> str:
    """Return a record as one line of JSON. Values that JSON lacks, such as dates, become strings."""
    return json.dumps(record, ensure_ascii=False, default=str) + "\n"


def end_line(text: str, line_end: str) -> str:
    """Add a line end to text that lacks one."""
    if not text or text.endswith(("\n", "\r")):
        return text
    return text + line_end


def _detect_line_end(text: str) -> str:
    for line_end in ("\r\n", "\r"):
        if line_end in text:
            return line_end
    return "\n"


class TextWriter:
    """Opens a text file in the input's encoding, and writes what stood above the input's dialogues."""

    def __init__(self, path: Path, origin: Origin | None) -> None:
        layout = origin.layout if origin else UTF8_LAYOUT
        self.stream = open_text_writer(path, layout.encoding)
        codec_writes_mark = bool("".encode(layout.encoding))  # As "utf-16" and "utf-8-sig" do.
        if layout.byte_order_mark and not codec_writes_mark:
            self.stream.write("\ufeff")
        self.stream.write(layout.head)
        self.line_end = _detect_line_end(layout.head)

    def finish(self) -> None:
        self.stream.close()


class JsonLinesWriter(TextWriter):
    """Writes dialogues of any form, each as one line of JSON."""

    def add(self, dialogue: Dialogue) -> None:
        self.stream.write(to_json_line(dialogue))


class JsonArrayWriter(TextWriter):
    """Writes the records of a JSON array."""

    is_empty = True

    def add(self, dialogue: Dialogue) -> None:
        assert dialogue.origin
        self.stream.write("[\n  " if self.is_empty else ",\n  ")
        self.stream.write(dialogue.origin.content.text)
        self.is_empty = False

    def finish(self) -> None:
        self.stream.write("[]\n" if self.is_empty else "\n]\n")
        super().finish()


class BlockWriter(TextWriter):
    """Writes dialogues that are blocks of lines, such as transcripts and subtitles, with empty lines between."""

    separator = ""

    def add(self, dialogue: Dialogue) -> None:
        assert dialogue.origin
        line_end = _detect_line_end(dialogue.origin.content)
        block = end_line(dialogue.origin.content, line_end)
        self.stream.write(self.separator + block)
        self.separator = "" if block.endswith(line_end * 2) else line_end


class CsvWriter(TextWriter):
    """Writes the rows of a table in their original order, also where dialogues are interleaved."""

    def __init__(self, path: Path, origin: Origin | None) -> None:
        super().__init__(path, origin)
        self.rows: dict[int, str] = {}

    def add(self, dialogue: Dialogue) -> None:
        assert dialogue.origin
        for row in dialogue.origin.content.rows:
            self.rows[row.number] = row.stored

    def finish(self) -> None:
        for number in sorted(self.rows):
            self.stream.write(end_line(self.rows[number], self.line_end))
        super().finish()
