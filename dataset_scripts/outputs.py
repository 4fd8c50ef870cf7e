"""Chooses an output's writer: that of the input's form, or JSON Lines where the output's name asks for it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .atomic import stage_output
from .dialogue import Dialogue, Origin
from .errors import InputError
from .forms.table import (
    JSON_LINES_SUFFIXES,
    UNSUPPORTED_SUFFIXES,
    OutputFormat,
    Writer,
    get_output_format,
    is_known_suffix,
)
from .source import COMPRESSED_SUFFIXES, Source

OFFER = "Name the output NAME.jsonl to get JSON Lines."


class Output:
    """A file or folder that dialogues will be written to. Call ``check`` with each of them, and then ``open``.

    Args:
        path: Where to write. A name that ends in ``.jsonl`` or ``.ndjson`` asks for JSON Lines.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.suffix = Source(path, str(path)).suffix
        self.first: Origin | None = None  # The first dialogue's origin, unless the output is JSON Lines by name.
        self._is_path_checked = False

    @property
    def is_json_lines(self) -> bool:
        """Whether the name asks for JSON Lines."""
        return self.suffix in JSON_LINES_SUFFIXES

    def check(self, dialogue: Dialogue) -> None:
        """Raise an :class:`InputError` if the dialogue cannot be written here, or if the path is taken."""
        if not self.is_json_lines:
            self._check_origin(dialogue)
        if not self._is_path_checked:  # The first dialogue settles whether the output is a file or a folder.
            self._check_path()
            self._is_path_checked = True

    @contextmanager
    def open(self) -> Iterator[Writer]:
        """Yield the writer. The output appears under its name only if the block ends without an error."""
        self._check_path()  # Again, since something may have appeared there while the dialogues were scored.
        with stage_output(self.path) as path:
            yield self._get_format().open_writer(path, self.first)

    def _get_format(self) -> OutputFormat:
        return get_output_format((self.first and self.first.form) or "jsonl")

    def _check_origin(self, dialogue: Dialogue) -> None:
        origin = dialogue.origin
        if origin is None or origin.form is None:
            raise InputError(f"{dialogue.place}: this form cannot be written back. {OFFER}")
        if self.first is None:
            self._check_name(origin.form)
            self.first = origin
        elif not _can_share_output(self.first, origin):
            raise InputError(
                f"{dialogue.place}: this cannot share a {self.first.form} file with what came before. {OFFER}"
            )

    def _check_name(self, format_name: str) -> None:
        """Refuse a name that promises another format than the one that will be written."""
        output_format = get_output_format(format_name)
        names_a_format = is_known_suffix(self.suffix) or self.suffix in UNSUPPORTED_SUFFIXES
        has_wrong_suffix = names_a_format and self.suffix not in output_format.suffixes
        if has_wrong_suffix or (self.path.suffix in COMPRESSED_SUFFIXES and not output_format.can_compress):
            raise InputError(
                f"{self.path}: the input is {format_name} and is written back so. "
                f"Use NAME{output_format.suffixes[0]}. {OFFER}"
            )

    def _check_path(self) -> None:
        """Refuse to put a file in place of a folder, or a folder in place of anything but an empty one."""
        if self._get_format().is_folder:
            is_empty_folder = self.path.is_dir() and not any(self.path.iterdir())
            if self.path.exists() and not is_empty_folder:
                raise InputError(f"{self.path}: it exists, and would be lost. Name a new folder for the dataset.")
        elif self.path.is_dir():
            raise InputError(f"{self.path}: this is a folder. Name a file.")


def _can_share_output(first: Origin, other: Origin) -> bool:
    if other.form != first.form:
        return False
    if other.layout is first.layout:
        return True
    return get_output_format(str(first.form)).can_join and other.layout == first.layout
