"""What every form with rows or records hands over to be read, and what its writer gets back."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from ..dialogue import Dialogue, Origin
from ..errors import InputError
from .edits import Edit
from .json_lines import format_json_line, make_record


class Row(NamedTuple):
    """One row of a table, or one record."""

    number: int  # As an editor or a spreadsheet shows it.
    place: str  # How messages name it.
    values: Any  # Its cells by name. In JSON, it can be any value.
    text: str | None = None  # As it stands in a text file.
    batch: Any = None  # The Arrow batch that it lies in,
    offset: int = 0  # and its index there.
    field: str | None = None  # In a record that was made and not read, the field that holds the turns.
    edits: tuple[Edit, ...] = ()  # What was changed in its values, for the writer to change too.


class StoredRows(NamedTuple):
    """The rows of one dialogue in the input's order, kept so that a writer can copy them."""

    rows: list[Row]
    part: str | None  # The sheet or the split.
    is_record: bool  # Whether they are a dialogue in JSON's terms too: one record, or a list of messages.
    turn_rows: tuple[int, ...] = ()  # The number of each turn's row. Empty where one row is the whole dialogue.

    def to_json_line(self, dialogue: Dialogue) -> str:
        """Return the dialogue as a line of JSON, with every cell of its rows."""
        if not self.is_record:
            return format_json_line(make_record(dialogue) | {"rows": [row.values for row in self.rows]})
        if self.rows[0].text is None:
            return format_json_line(self.rows[0].values)
        # Numbers and escapes stay as they were written. JSON has no line ends inside strings, so all can be spaces.
        text = ", ".join(row.text or "" for row in self.rows).lstrip("\ufeff").strip()
        line = " ".join(part.strip(" \t\r") for part in text.split("\n")).replace("\r", " ")
        return f"{line}\n" if line.startswith("[") or dialogue.fields else f"[{line}]\n"


class Table(NamedTuple):
    """A CSV file, a sheet, a Parquet file, a split of a dataset or a JSON file.

    Attributes:
        form: What the summary calls it.
        label: What messages call it.
        rows: Each row, or an error in place of one that cannot be read.
        format_name: The ``Origin.form`` of its dialogues. ``None`` if they can be written only as JSON Lines.
        layout: Their ``Origin.layout``.
        part: The name of the sheet or the split.
        has_header: Whether its cells are text under a header, and not typed values.
    """

    form: str
    label: str
    rows: Iterable[Row | InputError]
    format_name: str | None
    layout: Any
    part: str | None = None
    has_header: bool = False

    def make_origin(self, rows: list[Row], *, is_record: bool, turn_rows: Iterable[int] = ()) -> Origin:
        """Return how to write back the dialogue that these rows hold."""
        stored = StoredRows(rows, self.part, is_record and not self.has_header, tuple(turn_rows))
        return Origin(self.format_name, stored, self.layout)
