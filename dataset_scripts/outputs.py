"""Which writer an output needs: that of the input's own form, or JSON Lines where its name asks for that."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from .atomic import stage_output
from .dialogue import Dialogue, Origin
from .errors import InputError
from .forms.binary_writers import DatasetWriter, ParquetWriter, WorkbookWriter
from .forms.table import SUFFIXES, UNSUPPORTED
from .forms.text_writers import BlockWriter, CsvWriter, JsonArrayWriter, JsonLinesWriter
from .source import Source

JSON_LINES = (".jsonl", ".ndjson")
OFFER = "Name the output NAME.jsonl to get JSON Lines."


class Writer(Protocol):
    def add(self, dialogue: Dialogue) -> None: ...

    def finish(self) -> None: ...


class Form(NamedTuple):
    writer: Callable[[Path, Any], Writer]
    suffixes: tuple[str, ...]
    joins: bool = False  # Whether several files of this form, laid out alike, can be written as one.
    is_text: bool = True


FORMS = {
    "jsonl": Form(JsonLinesWriter, (*JSON_LINES, ".json"), joins=True),
    "json": Form(JsonArrayWriter, (".json",), joins=True),
    "csv": Form(CsvWriter, (".csv",)),
    "tsv": Form(CsvWriter, (".tsv", ".csv")),
    "transcript": Form(BlockWriter, (".txt",), joins=True),
    "srt": Form(BlockWriter, (".srt",)),
    "vtt": Form(BlockWriter, (".vtt",)),
    "parquet": Form(ParquetWriter, (".parquet", ".pq"), joins=True, is_text=False),
    "xlsx": Form(WorkbookWriter, (".xlsx",), is_text=False),
    "dataset": Form(DatasetWriter, ("",), is_text=False),
}


class Output:
    """A file that dialogues will be written to. ``check`` each of them first, then ``open`` it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.suffix = Source(path, str(path)).suffix
        self.first: Origin | None = None

    def check(self, dialogue: Dialogue) -> None:
        """Refuse a dialogue that cannot be written here."""
        origin = dialogue.origin
        if self.suffix in JSON_LINES:
            return
        if origin is None:
            raise InputError(f"{dialogue.place}: this form cannot be written back. {OFFER}")
        if self.first is None:
            self._check_name(origin.form)
            self.first = origin
        elif origin.form != self.first.form or not (
            origin.layout is self.first.layout or (FORMS[origin.form].joins and origin.layout == self.first.layout)
        ):
            raise InputError(
                f"{dialogue.place}: this cannot share a {self.first.form} file with what came before. {OFFER}"
            )

    def _check_name(self, name: str) -> None:
        form = FORMS[name]
        misleads = self.suffix not in form.suffixes and (self.suffix in SUFFIXES or self.suffix in UNSUPPORTED)
        if misleads or (self.path.suffix == ".gz" and not form.is_text):
            raise InputError(
                f"{self.path}: the input is {name} and is written back so. Use NAME{form.suffixes[0]}. {OFFER}"
            )

    @contextmanager
    def open(self) -> Iterator[Writer]:
        """The writer. The output appears under its name only when the block ends well."""
        name = self.first.form if self.first else "jsonl"
        if name != "dataset" and self.path.is_dir():
            raise InputError(f"{self.path}: this is a folder. Name a file.")
        if name == "dataset" and self.path.exists() and not (self.path.is_dir() and not any(self.path.iterdir())):
            raise InputError(f"{self.path}: it exists, and would be lost. Name a new folder for the dataset.")
        with stage_output(self.path) as path:
            yield FORMS[name].writer(path, self.first)
