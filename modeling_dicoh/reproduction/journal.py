"""A file of JSON Lines that only grows, so that a killed run loses no finished work."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from dataset_scripts.errors import InputError

SETTINGS_FILE = "settings.json"
FORMAT_VERSION = 1


class Journal:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.rows: list[Any] = []
        content = path.read_bytes() if path.exists() else b""
        for number, line in enumerate(content.splitlines(keepends=True), start=1):
            try:
                self.rows += [json.loads(line)] if line.strip() else []
            except ValueError as error:
                if line.endswith(b"\n"):
                    raise InputError(f"{path}, line {number}: not valid JSON. Remove the line.") from error
                path.write_bytes(content := content.removesuffix(line))  # A kill cut it short; it is made again.
        if content and not content.endswith(b"\n"):
            path.write_bytes(content + b"\n")

    def extend(self, rows: Iterable[Any]) -> None:
        rows = list(rows)
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("a") as file:
            file.write("".join(json.dumps(row) + "\n" for row in rows))
        self.rows += rows


def check_settings(folder: Path, method: str, settings: dict[str, Any]) -> None:
    """Note a new folder's settings, and refuse a folder whose results came from others."""
    journal, settings = Journal(folder / SETTINGS_FILE), {"method": method} | settings
    if not journal.rows:
        if any(folder.glob("[!.]*")):
            raise InputError(f"{folder}: the folder is not empty, and holds no run of this command. Name a new one.")
        journal.extend([{"format_version": FORMAT_VERSION, **settings}])
    earlier = journal.rows[0]
    if earlier["format_version"] > FORMAT_VERSION:
        raise InputError(f"{journal.path}: its format is newer than this release reads. Upgrade dicoh.")
    # A setting that a later release adds is not in an earlier run's file.
    if changed := [name for name, value in settings.items() if earlier.get(name, value) != value]:
        raise InputError(f'{folder}: its results come from a different "{changed[0]}". Name a new folder.')
