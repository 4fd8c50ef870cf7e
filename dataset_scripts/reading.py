"""Keeps account of how input was read, so that no guess of a reader goes unsaid."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from .errors import InputError
from .messages import Turn, is_visible
from .options import ReadOptions

MOST_NAMES = 8  # A summary shows no more of one kind.
IN_FILE_ORDER: tuple[str, ...] = ("as in the input",)
# What is noted if a reading has the field of that name.
NOTES = {
    "left_out": "Left out, though it reads like conversation",
    "other_labels": "Read as part of a turn, and not as a speaker",
    "paragraphs": "Read as part of the turn before it, though an empty line comes between",
    "newest_first": "Read in the order given, though the messages run newest first by",
    "unknown_parts": "Read as speech, though this type of content part is unknown",
}


class Reading(NamedTuple):
    """How a dialogue was read. Each field but the first lists phrases for the summary, such as a column's name."""

    form: str
    text: tuple[str, ...] = ()
    speaker: tuple[str, ...] = ()
    dialogue: tuple[str, ...] = ()
    order: tuple[str, ...] = IN_FILE_ORDER
    left_out: tuple[str, ...] = ()
    other_labels: tuple[str, ...] = ()
    paragraphs: tuple[str, ...] = ()
    newest_first: tuple[str, ...] = ()
    unknown_parts: tuple[str, ...] = ()


UNKNOWN_READING = Reading("")


def quote(names: Iterable[object]) -> tuple[str, ...]:
    """Return the names in quotes and cut to a readable length, without those that are ``None``."""
    return tuple(f'"{str(name)[:60]}"' for name in names if name is not None)


def list_names(phrases: Iterable[str], most: int = MOST_NAMES) -> str:
    """Join phrases with commas. Of a long list, give the first and the number of the others."""
    distinct = list(dict.fromkeys(phrases))
    shown = ", ".join(distinct[:most])
    return f"{shown} and {len(distinct) - most:,} more" if len(distinct) > most else shown


class Tally:
    """Counts the dialogues of one input by how they were read."""

    def __init__(self) -> None:
        self.counts: Counter[Reading] = Counter()
        self.has_text = False

    def add(self, reading: Reading, turns: Sequence[Turn]) -> None:
        """Count one dialogue."""
        self.has_text = self.has_text or any(is_visible(turn.full_text) for turn in turns)
        for turn in turns:
            if turn.unknown_parts:
                parts = dict.fromkeys(reading.unknown_parts + quote(turn.unknown_parts))
                reading = reading._replace(unknown_parts=tuple(parts))
        self.counts[reading] += 1

    def check_text(self, label: str) -> None:
        """Raise an :class:`InputError` if there were dialogues, but no text in any of them."""
        if self.counts and not self.has_text:
            where = list_names(phrase for reading in self.counts for phrase in reading.text)
            raise InputError(f"{label}: no text at all was found in {where or 'it'}. Check what was exported.")


def report_readings(counts: Counter[Reading], options: ReadOptions) -> None:
    """Say in a line for each form how it was read, and note what was left out or taken on trust."""
    by_form: dict[str, list[Reading]] = {}
    for reading, _ in counts.most_common():
        by_form.setdefault(reading.form, []).append(reading)
    for form, readings in by_form.items():
        total = sum(counts[reading] for reading in readings)
        names = {}
        for field in Reading._fields[1:]:
            names[field] = list_names(phrase for reading in readings for phrase in getattr(reading, field))
        parts = [f"{field}: {names[field] or 'none'}" for field in ("text", "speaker", "dialogue", "order")]
        options.on_read(f"Read {total:,} dialogue{'s' * (total != 1)} as {form} ({'; '.join(parts)}).")
        for field, note in NOTES.items():
            if names[field]:
                options.on_note(f"{note}: {names[field]}.")
