"""Reads and writes cards without the package: the licence and tags of any card, and a card for unrecorded weights."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from huggingface_hub import ModelCard, ModelCardData, metadata_load
from yaml import YAMLError

from .folder import CARD_FILE, peek_at_record
from .licence import Credit, choose_licence, describe_terms, make_credit

TAG = "dicoh"
EARLIER_CHECKPOINT = "The checkpoint that these weights came from"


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

    A card may name a licence that its author added by hand. And a config of format version 1 has no credits: its
    corpora are named in the record, and its licence in the card.
    """
    card_licence = read_card_metadata(folder).get("license")
    if credits is None:
        record = peek_at_record(folder)
        counts = dict.fromkeys(record.get("earlier_corpora", ())) | record.get("corpora", {})
        credits = [make_credit(name, dialogues=count) for name, count in counts.items()]
        if card_licence == "apache-2.0":
            card_licence = None  # Such cards guessed it from the names of files, so only a restriction is passed on.
    if not isinstance(card_licence, str) or card_licence == choose_licence(credits):
        return list(credits)
    inherited = make_credit(EARLIER_CHECKPOINT, "its card", card_licence)
    return [*(credit for credit in credits if credit != inherited), inherited]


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
