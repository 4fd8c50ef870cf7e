"""Keeps parses on disk, since spaCy takes minutes over a corpus."""

from collections.abc import Callable, Sequence
from pathlib import Path

from ..reply_models.parsing import Parse, RememberedParses
from .journal import Journal


class StoredParses(RememberedParses[Parse]):
    """Parses each text once over all runs.

    Args:
        parse: Returns a JSON value for each of some texts.
        path: The journal that holds the texts with their parses.
    """

    def __init__(self, parse: Callable[[Sequence[str]], Sequence[Parse]], path: Path) -> None:
        super().__init__(parse)
        self.journal = Journal(path)
        self.parsed = dict(self.journal.rows)

    def remember(self, parsed: dict[str, Parse]) -> None:
        self.journal.extend(parsed.items())
        super().remember(parsed)
