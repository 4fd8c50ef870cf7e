"""Writers for the text forms. Each record is written as the characters that were read."""

import json
from pathlib import Path
from typing import Any

from ..atomic import open_text_writer
from ..dialogue import Dialogue, Origin
from ..source import TextLayout


def _line_end(text: str) -> str:
    return next((end for end in ("\r\n", "\r") if end in text), "\n")


def _ended(text: str, line_end: str) -> str:
    return text if not text or text.endswith(("\n", "\r")) else text + line_end


class TextWriter:
    def __init__(self, path: Path, origin: Origin | None) -> None:
        layout = origin.layout if origin else TextLayout("", "utf-8", False)
        self.stream = open_text_writer(path, layout.encoding)
        # Codecs such as "utf-16" and "utf-8-sig" write their own mark.
        self.stream.write("\ufeff" * (layout.byte_order_mark and not "".encode(layout.encoding)) + layout.head)
        self.line_end = _line_end(layout.head)
        self.is_first = True

    def finish(self) -> None:
        self.stream.close()


class JsonLinesWriter(TextWriter):
    """Takes any dialogue. One that was not a line of JSON becomes one."""

    def add(self, dialogue: Dialogue) -> None:
        self.stream.write(to_json_line(dialogue))


def to_json_line(dialogue: Dialogue) -> str:
    origin = dialogue.origin
    if origin and origin.form == "jsonl":
        return _ended(origin.content.lstrip("\ufeff"), "\n")
    if origin and origin.form == "json":
        # JSON has no line ends inside strings, so numbers and escapes stay as they were written.
        line = " ".join(part.strip(" \t\r") for part in origin.content.split("\n")).replace("\r", " ")
        return f"{line}\n" if line.startswith("[") or dialogue.fields else f"[{line}]\n"
    return json.dumps(_record(dialogue), ensure_ascii=False, default=str) + "\n"


def _record(dialogue: Dialogue) -> dict[str, Any]:
    form = dialogue.origin.form if dialogue.origin else None
    if form in ("parquet", "dataset"):
        return dict(dialogue.fields)
    record: dict[str, Any] = {"id": dialogue.id, "utterances": [turn.text for turn in dialogue.turns]}
    for name in ("speaker", "act", "start", "end", "dash"):
        values = [getattr(turn, name) for turn in dialogue.turns]
        if any(values):
            record["dashes" if name == "dash" else f"{name}s"] = values
    if dialogue.split:
        record["split"] = dialogue.split
    if dialogue.origin and form in ("csv", "tsv", "xlsx"):
        return record | {
            "rows": [dict(zip(dialogue.fields, row.cells, strict=False)) for row in dialogue.origin.content[1]]
        }
    return record | dict(dialogue.fields)


class JsonArrayWriter(TextWriter):
    def add(self, dialogue: Dialogue) -> None:
        assert dialogue.origin
        self.stream.write(("[\n  " if self.is_first else ",\n  ") + dialogue.origin.content)
        self.is_first = False

    def finish(self) -> None:
        self.stream.write("[]\n" if self.is_first else "\n]\n")
        super().finish()


class BlockWriter(TextWriter):
    """Transcripts and subtitles: runs of lines, with an empty line between them."""

    separator = ""

    def add(self, dialogue: Dialogue) -> None:
        assert dialogue.origin
        line_end = _line_end(dialogue.origin.content)
        block = _ended(dialogue.origin.content, line_end)
        self.stream.write(self.separator + block)
        self.separator = "" if block.endswith(line_end * 2) else line_end


class CsvWriter(TextWriter):
    """Rows keep their order, also where dialogues are interleaved."""

    def __init__(self, path: Path, origin: Origin | None) -> None:
        super().__init__(path, origin)
        self.rows: dict[int, str] = {}

    def add(self, dialogue: Dialogue) -> None:
        assert dialogue.origin
        self.rows.update((row.number, row.stored) for row in dialogue.origin.content[1])

    def finish(self) -> None:
        self.stream.writelines(_ended(self.rows[number], self.line_end) for number in sorted(self.rows))
        super().finish()
