"""Keeps a hash of each dialogue that a checkpoint was trained on, so that it is never measured on them."""

import io
from collections.abc import Iterable, Sequence

import numpy as np

from dataset_scripts.dialogue import Dialogue, texts
from dataset_scripts.errors import InputError, first_line
from dataset_scripts.messages import Turn
from dataset_scripts.sheets import tidy_text
from dataset_scripts.splits import text_digest

from ..model.folder import SEEN_FILE
from ..model.saving import CompleteFolderModel


def hash_dialogue(utterances: Iterable[Turn]) -> int:
    """Return 64 bits of the digest of a dialogue's text."""
    return int(text_digest(texts(utterances))[-16:], 16)


def list_hashes(utterances: Sequence[Turn]) -> set[int]:
    """Return the hash of a dialogue, and that of its copy in a rating sheet, whose white space may differ."""
    in_sheet = [turn._replace(text=tidy_text(turn.text)) for turn in utterances]
    return {hash_dialogue(utterances), hash_dialogue(in_sheet)}


def is_seen(dialogue: Dialogue, seen: set[int]) -> bool:
    return not seen.isdisjoint(list_hashes(dialogue.utterances))


def read_seen(model: CompleteFolderModel) -> set[int] | None:
    """Return the hashes of a model's training dialogues, or ``None`` if its folder lists none."""
    if model.source_folder is None or not (model.source_folder / SEEN_FILE).is_file():
        return None
    path = model.source_folder / SEEN_FILE
    try:
        return set(np.load(path, allow_pickle=False).tolist())
    except (ValueError, EOFError, TypeError) as error:
        raise InputError(f"{path}: the list is damaged ({first_line(error)}). Restore or remove it.") from error


def serialize_seen(hashes: Iterable[int]) -> bytes:
    content = io.BytesIO()
    np.save(content, np.array(sorted(hashes), dtype="<u8"), allow_pickle=False)
    return content.getvalue()
