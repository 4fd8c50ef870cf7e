"""Reads the labels of replies, and lists the replies that lack one."""

import json
from collections.abc import Iterable
from pathlib import Path

from dataset_scripts.atomic import open_text
from dataset_scripts.errors import InputError

from ...journal import Journal
from .plan import LABELS_FILE, UNLABELLED_FILE
from .prompts import Answer

FITS = range(5)
DOUBTFUL_FIT = 2  # A reply below it is broken, and one above it is sound.


def read_fits(folder: Path) -> dict[str, int]:
    """Return the fit of each labelled reply, by its digest."""
    journal = Journal(folder / LABELS_FILE)
    fits: dict[str, int] = {}
    for label in journal.rows:
        if not (isinstance(label, dict) and isinstance(label.get("digest"), str) and label.get("fit") in FITS):
            raise InputError(f'{journal.path}: {label!r} is no label. Each needs a "digest", and a "fit" from 0 to 4.')
        if fits.setdefault(label["digest"], label["fit"]) != label["fit"]:
            raise InputError(f"{journal.path}: reply {label['digest']!r} has two different fits. Remove one.")
    return fits


def write_unlabelled(folder: Path, answers: Iterable[Answer]) -> int:
    """Write the answers that have no label to a file, and return their number. With none, there is no such file.

    They are ordered by prompt and then by digest, so that a labeller cannot tell which model wrote a reply.
    """
    fits = read_fits(folder)
    unlabelled = {answer for answer in answers if answer.digest not in fits}
    path = folder / UNLABELLED_FILE
    if not unlabelled:
        path.unlink(missing_ok=True)
        return 0
    with open_text(path) as stream:
        for answer in sorted(unlabelled, key=lambda answer: (answer.prompt, answer.digest)):
            stream.write(json.dumps({"digest": answer.digest, "prompt": answer.prompt, "reply": answer.reply}) + "\n")
    return len(unlabelled)
