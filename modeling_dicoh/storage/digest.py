"""Names a checkpoint by its content, so that a figure can be traced to it."""

import hashlib
from pathlib import Path

from ..model.folder import WEIGHTS_FILE, WORD_VECTORS_FILE
from ..model.tokenizer_files import VOCABULARY_FILE

SHORT_DIGITS = 8
SCORING_FILES = (WEIGHTS_FILE, WORD_VECTORS_FILE, VOCABULARY_FILE, "config.json")


def digest_file(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def digest_weights(folder: Path) -> str:
    """Return the first digits of what ``sha256sum`` prints for a checkpoint's trained weights."""
    return digest_file(folder / WEIGHTS_FILE)[:SHORT_DIGITS]


def digest_checkpoint(folder: Path) -> str:
    """Return a digest of every file in a checkpoint that bears on its results."""
    digests = [digest_file(folder / name) for name in SCORING_FILES if (folder / name).is_file()]
    return hashlib.sha256("".join(digests).encode()).hexdigest()
