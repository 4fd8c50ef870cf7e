"""Counts the dialogues of an input, so that a progress bar can give the time left."""

from collections.abc import Iterable

from .forms.table import find_form_by_name
from .inputs import read_dialogues
from .options import ReadOptions
from .source import Source


def estimate_count(sources: Iterable[Source], options: ReadOptions) -> int | None:
    """Return the number of dialogues, taking each line of JSON or row of Parquet for one. A stream's is unknown."""
    total = 0
    for source in sources:
        if source.on_hub:
            return None
        count = _count_without_reading(source)
        if count is None:
            count = sum(1 for _ in read_dialogues(source, options.quietly()))
        total += count
    return total


def _count_without_reading(source: Source) -> int | None:
    form = find_form_by_name(source)
    if form and form.count and source.entry.is_file():
        return form.count(source)
    return None
