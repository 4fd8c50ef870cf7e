"""Reads and writes cards without the package: the licence and tags of any card, and a card for unrecorded weights."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from huggingface_hub import ModelCard, ModelCardData, metadata_load
from yaml import YAMLError

from .folder import CARD_FILE, peek_at_record
from .licence import NOT_STATED, Credit, choose_licence, describe_terms, make_credit

TAG = "dicoh"
EARLIER_CHECKPOINT = "The checkpoint that these weights came from"
CREDIT_ROW = re.compile(r"^\| ([^|]+) \| ([^|]+) \| ([^|]+) \| (?:(\d[\d,]*)|in an earlier run) \|$", re.MULTILINE)
# How many training dialogues the public corpora gave to the checkpoints that shipped in format version 1.
PUBLIC_CORPUS_SIZES = (11_118, 10_007, 8_269, 19_300, 1_293, 1_598, 1_197, 1_109, 271)


def read_card_metadata(folder: Path) -> dict[str, Any]:
    """Return the front matter of the card in a folder, or nothing if there is none that can be read."""
    try:
        return metadata_load(folder / CARD_FILE) or {}
    except (OSError, ValueError, YAMLError):
        return {}


def has_foreign_readme(folder: Path) -> bool:
    """Tell whether a folder holds a README that is no DiCoh card."""
    return (folder / CARD_FILE).exists() and TAG not in (read_card_metadata(folder).get("tags") or ())


def complete_credits(credits: Sequence[Credit] | None, folder: Path) -> list[Credit]:
    """Add to a config's credits what only the rest of its folder tells.

    A card may name a licence that its author added by hand. And a config of format version 1 has no credits.
    """
    stated = read_card_metadata(folder).get("license") or []
    card_licences = [str(licence) for licence in (stated if isinstance(stated, list) else [stated])]
    if credits is None:
        credits = _read_older_credits(folder)
        card_licences = [licence for licence in card_licences if licence != "apache-2.0"]  # It may be a guess.
    completed = list(credits)
    for licence in card_licences:
        inherited = make_credit(EARLIER_CHECKPOINT, "its card", licence)
        if licence != choose_licence(credits) and inherited not in completed:
            completed.append(inherited)
    return completed


def list_guessed_credits(folder: Path) -> list[Credit]:
    """Return the credits that a card of format version 1 gave to a user's file for having a public corpus's name."""
    if peek_at_record(folder).get("format_version") != 1:
        return []
    guessed = []
    for credit in _read_card_table(folder):
        if credit["licence"] != NOT_STATED and credit["dialogues"] not in (None, *PUBLIC_CORPUS_SIZES):
            guessed.append(credit)
    return guessed


def _read_older_credits(folder: Path) -> list[Credit]:
    """Take the credits of format version 1 from the card's table or, without one, from the names in the record."""
    record = peek_at_record(folder)
    counts = dict.fromkeys(record.get("earlier_corpora", ())) | record.get("corpora", {})
    name_of_count = {count: name for name, count in counts.items()}
    guessed = list_guessed_credits(folder)
    credits = []
    for credit in _read_card_table(folder):
        if credit in guessed:
            credit = make_credit(name_of_count.get(credit["dialogues"], NOT_STATED), dialogues=credit["dialogues"])
        credits.append(credit)
    return credits or [make_credit(name, dialogues=count) for name, count in counts.items()]


def _read_card_table(folder: Path) -> list[Credit]:
    if not (folder / CARD_FILE).is_file():
        return []
    credits: list[Credit] = []
    for title, authors, licence, count in CREDIT_ROW.findall((folder / CARD_FILE).read_text("utf-8", "replace")):
        credits.append(make_credit(title, authors, licence, int(count.replace(",", "")) if count else None))
    return credits


def render_plain_card(credits: Sequence[Credit]) -> str:
    """Write the card of weights that no record describes: their licence and credits, and no results."""
    metadata = ModelCardData(license=choose_licence(credits), library_name="transformers", tags=["dialogue", TAG])
    paragraphs = [
        f"---\n{metadata.to_yaml()}\n---",
        "# DiCoh",
        "These weights were made or changed outside `dicoh train`, so no results are recorded for them.",
        "## Data and licences",
        describe_terms(credits),
    ]
    return "\n\n".join(paragraphs) + "\n"


def add_tags(card_text: str, tags: Iterable[str]) -> str:
    card = ModelCard(card_text, ignore_metadata_errors=True)
    card.data["tags"] = list(dict.fromkeys([*(card.data.get("tags") or ()), *tags]))
    return str(card)
