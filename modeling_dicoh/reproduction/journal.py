"""Keeps results in files of JSON Lines that only grow, so that a killed run loses no finished work."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from dataset_scripts.errors import InputError

SETTINGS_FILE = "settings.json"
FORMAT_VERSION = 1
Row = dict[str, Any]


class Journal:
    """A file of JSON Lines, which need not exist yet. Opening it repairs a last line that a kill cut short.

    Attributes:
        rows: The value on each line.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.rows: list[Any] = []
        if path.exists():
            self._read_and_repair()

    def _read_and_repair(self) -> None:
        content = self.path.read_bytes()
        for number, line in enumerate(content.splitlines(keepends=True), start=1):
            if not line.strip():
                continue
            try:
                self.rows.append(json.loads(line))
            except ValueError as error:
                if line.endswith(b"\n"):
                    raise InputError(f"{self.path}, line {number}: not valid JSON. Remove the line.") from error
                # Without its row, the interrupted work counts as not done, and is done again.
                content = content.removesuffix(line)
                self.path.write_bytes(content)
        if content and not content.endswith(b"\n"):
            self.path.write_bytes(content + b"\n")

    def extend(self, rows: Iterable[Any]) -> None:
        """Append rows to the file in one write."""
        rows = list(rows)
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("a") as file:
            file.write("".join(json.dumps(row) + "\n" for row in rows))
        self.rows += rows


def check_settings(folder: Path, method: str, settings: dict[str, Any]) -> None:
    """Store the settings in a new folder, or refuse a folder whose results came from other settings.

    Args:
        folder: The folder of results.
        method: ``coherence`` or ``weighting``.
        settings: The settings of this run, as JSON values.
    """
    journal = Journal(folder / SETTINGS_FILE)
    settings = {"method": method} | settings
    if not journal.rows:
        if any(folder.glob("[!.]*")):
            raise InputError(f"{folder}: the folder is not empty, and holds no run of this command. Name a new one.")
        journal.extend([{"format_version": FORMAT_VERSION, **settings}])
    earlier = journal.rows[0]
    if earlier["format_version"] > FORMAT_VERSION:
        raise InputError(f"{journal.path}: its format is newer than this release reads. Upgrade dicoh.")
    for name, value in settings.items():
        # A setting that a later release adds is not in an earlier run's file.
        if name in earlier and earlier[name] != value:
            raise InputError(f'{folder}: its results come from a different "{name}". Name a new folder.')
