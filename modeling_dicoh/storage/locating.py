"""Finds the folder of a checkpoint, given its shipped name, its path or its Hub id."""

import os
from pathlib import Path

from huggingface_hub import snapshot_download
from huggingface_hub.errors import HFValidationError, RepositoryNotFoundError

from dataset_scripts.errors import InputError, first_line

from ..model.folder import ENCODER_FOLDER, SEEN_FILE, WEIGHTS_FILE
from .shipped import ALIASES, CHECKPOINTS, LATER_NAMES, NAMES

Checkpoint = str | os.PathLike[str] | None
CHOICES = f"Use {', '.join(NAMES)}, a trained folder or a Hub id."
DOWNLOADED_FILES = ("*.json", "*.safetensors", "*.jinja", "*.md", SEEN_FILE, f"{ENCODER_FOLDER}/*")


def is_shipped_name(checkpoint: Checkpoint) -> bool:
    """Tell whether a name stands for a shipped checkpoint. Write ``./name`` for a folder that it would hide."""
    if checkpoint in LATER_NAMES:
        return not Path(str(checkpoint), WEIGHTS_FILE).is_file()
    return checkpoint in NAMES


def locate(checkpoint: Checkpoint) -> Path:
    """Return a checkpoint's folder, downloading it if need be."""
    if checkpoint is None:
        return CHECKPOINTS / "default"
    name = os.fspath(checkpoint)
    if is_shipped_name(checkpoint):
        return CHECKPOINTS / ALIASES.get(name, name)
    if Path(name).expanduser().is_dir():
        return Path(name).expanduser()
    if name.count("/") != 1 or Path(name).exists():
        raise InputError(f"{name}: unknown model. {CHOICES}")
    try:
        return Path(snapshot_download(name, allow_patterns=list(DOWNLOADED_FILES)))
    except (HFValidationError, RepositoryNotFoundError) as error:
        raise InputError(
            f"{name}: unknown model; no such folder, and no such Hub repository that you can read. {CHOICES}"
        ) from error
    except Exception as error:  # The Hub's client raises the errors of an HTTP library that differs by release.
        raise InputError(
            f"{name}: unknown model; no such folder, and the Hub did not give it ({first_line(error)}). {CHOICES}"
        ) from error


def is_shipped(folder: Path) -> bool:
    return folder.resolve().parent == CHECKPOINTS.resolve()
