"""How many dialogues an input holds, for a progress bar to give the time left."""

from collections.abc import Iterable
from functools import partial

from .forms.table import form_by_name
from .inputs import read_dialogues
from .options import ReadOptions
from .source import Source


def estimate_count(sources: Iterable[Source], options: ReadOptions) -> int:
    """Exact for most forms. JSON Lines, which may be huge, is counted by its lines."""
    total = 0
    for source in sources:
        is_file = source.entry.is_file()
        if is_file and source.suffix == ".jsonl":
            with source.open() as stream:
                total += sum(chunk.count(b"\n") for chunk in iter(partial(stream.read, 2**20), b""))
        elif is_file and form_by_name(source) == "parquet":
            import pyarrow.parquet as pq

            with source.open() as stream:
                total += pq.read_metadata(stream).num_rows
        else:
            total += sum(1 for _ in read_dialogues(source, options.quietly()))
    return total
