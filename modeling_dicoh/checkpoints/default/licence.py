"""Works out the licence of a model's weights from the credits of its training data.

The credits are stored in the model's config, so they stay with the weights however those are changed and saved.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Any

NOT_STATED = "not stated"
IS_LISTED = "listed"  # Marks the credit of a corpus whose hashes were kept. Format version 1 kept none.
PERMISSIVE = re.compile(r"mit|apache-2\.0|bsd(-[23]-clause)?|cc0(-1\.0)?|cc-by-\d\.\d|cdla-[a-z]+-\d\.\d|pddl(-1\.0)?")
SHARE_ALIKE = re.compile(r"cc-by-sa(-\d\.\d)?")
NON_COMMERCIAL = re.compile(r"\bnc\b|non-?commercial")
PLAIN_NON_COMMERCIAL = re.compile(r"cc-by-nc(-sa)?(-\d\.\d)?")
Credit = Mapping[str, Any]  # A corpus's "title", "authors" and "licence", and its number of training "dialogues".


def choose_licence(credits: Sequence[Credit]) -> str | None:
    """Return the Hub's id of a licence that honours every corpus's terms, or ``None`` where some are not known.

    A ban on commercial use holds even then. One in words that are not recognised gives ``other``.

    Example:
        >>> choose_licence([{"licence": "MIT"}, {"licence": "CC BY-NC-SA 3.0"}])
        'cc-by-nc-sa-4.0'
    """
    licences = {_to_identifier(credit["licence"]) for credit in credits}
    restrictive = {licence for licence in licences if not PERMISSIVE.fullmatch(licence)}
    if non_commercial := set(filter(NON_COMMERCIAL.search, restrictive)):
        if not all(map(PLAIN_NON_COMMERCIAL.fullmatch, non_commercial)):
            return "other"
        return "cc-by-nc-sa-4.0" if any("-sa" in licence for licence in restrictive) else "cc-by-nc-4.0"
    if not licences or not all(map(SHARE_ALIKE.fullmatch, restrictive)):
        return None
    return "cc-by-sa-4.0" if restrictive else "apache-2.0"


def make_credit(
    title: str, authors: str = NOT_STATED, licence: str = NOT_STATED, dialogues: int | None = None
) -> dict[str, Any]:
    return {"title": title, "authors": authors, "licence": licence, "dialogues": dialogues}


def describe_terms(credits: Sequence[Credit]) -> str:
    """Write the part of a card that credits the training data and names the licence, as Markdown."""
    lines = []
    if credits:
        lines += ["| Corpus | Credit | Licence | Training dialogues |", "|---|---|---|---|"]
        listed = [_make_cells(credit) for credit in credits if credit.get(IS_LISTED)]
        for credit in credits:
            cells = _make_cells(credit)
            if cells in listed and not credit.get(IS_LISTED):  # An earlier run's credit, which a later one repeats.
                continue
            cells.append(f"{credit['dialogues']:,}" if credit.get("dialogues") else "in an earlier run")
            lines.append(f"| {' | '.join(cells)} |")
        lines.append("")

    licence = choose_licence(credits)
    if licence is None:
        lines.append("The terms of the training data are not all known, so this card names no licence for the weights.")
    elif licence == "other":
        lines.append("Some of the data forbids commercial use. The terms above hold for the weights too.")
    elif "-nc" in licence:
        lines.append(f"Some of the data forbids commercial use, so the weights are under `{licence}`.")
    else:
        lines.append(f"The weights are under `{licence}`, which allows commercial use. Keep the credits with them.")
    return "\n".join([*lines, "The code is under Apache-2.0."])


def _make_cells(credit: Credit) -> list[str]:
    return [escape_cell(credit[name]) for name in ("title", "authors", "licence")]


def escape_cell(text: str) -> str:
    """Keep a name that a user chose from acting as markup in a Markdown table."""
    return re.sub(r"[\\|<>\[\]`*]", r"\\\g<0>", " ".join(text.split()))


def _to_identifier(licence: str) -> str:
    """Turn "CC BY 4.0, as commonly cited" into "cc-by-4.0"."""
    return "-".join(licence.lower().partition(", as ")[0].split())
