"""``training.json``: how a checkpoint was trained and what was measured on it. Its card is generated from this."""

import json
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dataset_scripts.errors import InputError, first_line

from .. import __version__
from ..model.saving import RECORD_FILE, CompleteFolderModel, digest_weights

if TYPE_CHECKING:
    from ..training.state import Progress

FORMAT_VERSION = 1
RunRecord = dict[str, Any]


def make_record(
    model: CompleteFolderModel,
    recipe_name: str,
    dialogue_counts: dict[str, int],
    progress: "Progress",
    earlier: RunRecord | None,
    start_name: str | os.PathLike[str] | None,
) -> RunRecord:
    earlier = earlier or {}
    return {
        "format_version": FORMAT_VERSION,
        "dicoh_version": __version__,
        "weights_sha256": digest_weights(model.state_dict()),
        "recipe_name": recipe_name,
        "started_from": Path(start_name).name if start_name else None,
        "corpora": dialogue_counts,
        # Their licences follow the weights.
        "earlier_corpora": [*earlier.get("earlier_corpora", ()), *earlier.get("corpora", ())],
        "settings": progress.settings,
        "minutes": round(progress.seconds / 60, 1),
        "best_epoch": progress.best_epoch["epoch"],
        "epochs": progress.epochs,
        "results": [],
    }


def read_record(folder: Path) -> RunRecord | None:
    path = folder / RECORD_FILE
    try:
        return json.loads(path.read_bytes()) if path.is_file() else None
    except ValueError as error:
        raise InputError(f"{path}: not valid JSON ({first_line(error)}). Restore or remove it.") from error


def find_record(model: CompleteFolderModel) -> RunRecord | None:
    """The record of the folder that a model came from, unless its weights have changed since."""
    record = read_record(Path(model.name_or_path)) if model.name_or_path else None
    return record if record and record.get("weights_sha256") == digest_weights(model.state_dict()) else None


def write_record(folder: Path, record: RunRecord) -> None:
    (folder / RECORD_FILE).write_text(json.dumps(record, indent=2) + "\n")
