"""Entity tags, kept on disk: spaCy takes minutes over the films."""

from pathlib import Path

from ..weighting.entities import RememberedTags
from .journal import Journal


class StoredTags(RememberedTags):
    def __init__(self, path: Path) -> None:
        self.journal = Journal(path)
        self.tagged = dict(self.journal.rows)

    def remember(self, tagged: dict[str, str]) -> None:
        self.journal.extend(tagged.items())
        super().remember(tagged)
