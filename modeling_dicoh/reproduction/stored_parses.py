"""Parses, kept on disk: spaCy takes minutes over a corpus."""

from collections.abc import Callable, Sequence
from pathlib import Path

from ..reply_models.parsing import Parse, RememberedParses
from .journal import Journal


class StoredParses(RememberedParses[Parse]):
    def __init__(self, parse: Callable[[Sequence[str]], Sequence[Parse]], path: Path) -> None:
        super().__init__(parse)
        self.journal = Journal(path)
        self.parsed = dict(self.journal.rows)

    def remember(self, parsed: dict[str, Parse]) -> None:
        self.journal.extend(parsed.items())
        super().remember(parsed)
