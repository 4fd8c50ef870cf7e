"""Writers for the text forms. Each record is written as the characters that were read."""

import re
from pathlib import Path

from ..atomic import open_text_writer
from ..dialogue import Dialogue, Origin
from ..messages import WEIGHT_FIELD
from ..source import TextLayout
from .json_lines import to_json_line
from .rows import Row
from .spool import Spool

UTF8_LAYOUT = TextLayout("", "utf-8", byte_order_mark=False)


def end_line(text: str, line_end: str) -> str:
    """Add a line end to text that lacks one."""
    if not text or text.endswith(("\n", "\r")):
        return text
    return text + line_end


def detect_line_end(text: str) -> str:
    """Return the kind of line end that a text uses."""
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
        self.line_end = detect_line_end(layout.head)

    def finish(self) -> None:
        self.stream.close()


class JsonLinesWriter(TextWriter):
    """Writes dialogues of any form, each as one line of JSON. Those from JSON Lines keep the lines that they had."""

    def add(self, dialogue: Dialogue) -> None:
        if dialogue.origin and dialogue.origin.form == "jsonl":
            self.stream.writelines(end_line(row.text.lstrip("\ufeff"), "\n") for row in dialogue.origin.content.rows)
        else:
            self.stream.write(to_json_line(dialogue))


class JsonArrayWriter(TextWriter):
    """Writes the records of a JSON array."""

    is_empty = True

    def add(self, dialogue: Dialogue) -> None:
        assert dialogue.origin
        for row in dialogue.origin.content.rows:
            self.stream.write("[\n  " if self.is_empty else ",\n  ")
            self.stream.write(row.text)
            self.is_empty = False

    def finish(self) -> None:
        self.stream.write("[]\n" if self.is_empty else "\n]\n")
        super().finish()


class BlockWriter(TextWriter):
    """Writes dialogues that are blocks of lines, such as transcripts and subtitles, with empty lines between."""

    separator = ""

    def add(self, dialogue: Dialogue) -> None:
        assert dialogue.origin
        line_end = detect_line_end(dialogue.origin.content)
        block = end_line(dialogue.origin.content, line_end)
        self.stream.write(self.separator + block)
        self.separator = "" if block.endswith(line_end * 2) else line_end


class CsvWriter(TextWriter):
    """Writes the rows of a table in their original order, also where dialogues are interleaved."""

    def __init__(self, path: Path, origin: Origin | None) -> None:
        assert origin
        self.layout = layout = origin.layout
        first = origin.content.rows[0]
        if any(edit.column == WEIGHT_FIELD for edit in first.edits):
            *above, header = layout.head.splitlines(keepends=True)
            header = self._set_cell(header, list(first.values).index(WEIGHT_FIELD), WEIGHT_FIELD)
            layout = layout._replace(head="".join([*above, header]))
        super().__init__(path, origin._replace(layout=layout))
        self.rows = Spool()

    def add(self, dialogue: Dialogue) -> None:
        assert dialogue.origin
        for row in dialogue.origin.content.rows:
            self.rows.add(row.number, self._edit_text(row))

    def _edit_text(self, row: Row) -> str:
        text = row.text or ""
        for edit in row.edits:
            value = row.values[edit.column]
            text = self._set_cell(text, list(row.values).index(edit.column), "" if value is None else str(value))
        return text

    def _set_cell(self, line: str, index: int, value: str) -> str:
        """Replace or add one cell of a row, and leave the others as they are spelt."""
        delimiter, body = self.layout.delimiter, line.rstrip("\r\n")
        cells = body.split(delimiter)
        if self.layout.has_quoting:
            mark = re.escape(delimiter)
            cells = re.findall(rf'( *"[^"]*(?:""[^"]*)*"|[^{mark}]*){mark}', body + delimiter)
            if re.search(rf'[{mark}"\r\n]|^ ', value):
                value = '"' + value.replace('"', '""') + '"'
        cells += [""] * (index + 1 - len(cells))
        cells[index] = value
        return delimiter.join(cells) + line[len(body) :]

    def finish(self) -> None:
        self.stream.writelines(end_line(text, self.line_end) for text in self.rows.read_items())
        self.rows.close()
        super().finish()
