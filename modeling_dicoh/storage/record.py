"""Reads and writes ``training.json``: how a checkpoint was trained, and what was measured on it."""

import json
import os
from pathlib import Path
from typing import Any

from dataset_scripts.errors import InputError, first_line

from ..model.folder import RECORD_FILE, is_record_of
from ..model.saving import CompleteFolderModel

FORMAT_VERSION = 2
RunRecord = dict[str, Any]


def read_record(folder: Path) -> RunRecord | None:
    """Read the record in a folder, if there is one, and bring it to today's format."""
    path = folder / RECORD_FILE
    if not path.is_file():
        return None
    try:
        record = json.loads(path.read_bytes())
        version = record["format_version"]
        if version == 1:
            record |= {"format_version": FORMAT_VERSION, "settings": migrate_settings(record["settings"])}
        if version <= FORMAT_VERSION:
            return record
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path}: the record is damaged ({first_line(error)}). Restore or remove it.") from error
    raise InputError(f"{path}: format version {version} is newer than this release reads. Upgrade dicoh.")


def migrate_settings(settings: dict[str, Any]) -> dict[str, Any]:
    """Bring a run's settings from format version 1 to 2. Version 1 knew one rule for splits, and did not name it."""
    return settings | {"recipe": hide_local_path(settings["recipe"]) | {"split_rule": "rank"}}


def hide_local_path(recipe: dict[str, Any]) -> dict[str, Any]:
    """Name a recipe's local pretrained models by their folders alone, since a record may be published."""
    model = dict(recipe["model"])
    for setting in ("sentence_encoder", "language_model"):
        if os.path.isabs(model.get(setting) or ""):
            model[setting] = Path(model[setting]).name
    return recipe | {"model": model}


def find_record(model: CompleteFolderModel) -> RunRecord | None:
    """Return the record of the folder that a model came from, unless its weights have changed since."""
    record = read_record(model.source_folder) if model.source_folder else None
    return record if record and is_record_of(record, model.state_dict()) else None


def serialize_record(record: RunRecord) -> bytes:
    return (json.dumps(record, indent=2) + "\n").encode()


def write_record(folder: Path, record: RunRecord) -> None:
    (folder / RECORD_FILE).write_bytes(serialize_record(record))
