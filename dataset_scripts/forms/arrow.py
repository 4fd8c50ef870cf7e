"""Parquet files, saved ``datasets`` folders and datasets on the Hub."""

from collections.abc import Iterable, Iterator
from itertools import count
from pathlib import Path
from typing import Any

from ..dialogue import Dialogue, Origin
from ..errors import InputError, first_line
from ..options import ReadOptions
from ..source import Source
from ..splits import parse_split
from .records import to_dialogue

BATCH_ROWS = 256


def _dialogues(
    batches: Iterable[Any], label: str, options: ReadOptions, form: str, layout: Any, split: str | None = None
) -> Iterator[Dialogue | InputError]:
    numbers = count(1)
    for batch in batches:
        for index, (record, number) in enumerate(zip(batch.to_pylist(), numbers, strict=False)):
            origin = Origin(form, (batch, index, (split, number - 1)), layout)
            yield to_dialogue(record, f"{label}:{number}", f"{label}, row {number}", options.column, origin)


def read_parquet(source: Source, options: ReadOptions) -> Iterator[Dialogue | InputError]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    with source.open() as stream:
        try:
            # Buffered, or a file of one large row group would be read into memory whole.
            file = pq.ParquetFile(stream, buffer_size=2**20, pre_buffer=False)
            batches = file.iter_batches(BATCH_ROWS, use_threads=False)
            yield from _dialogues(batches, source.label, options, "parquet", file.schema_arrow)
        except pa.ArrowException as error:
            raise InputError(
                f"{source.label}: not readable as Parquet ({first_line(error)}). Check that it is whole."
            ) from error


def is_saved_dataset(folder: Source) -> bool:
    return (folder.entry / "dataset_dict.json").exists() or all(
        (folder.entry / name).exists() for name in ("state.json", "dataset_info.json")
    )


def _splits(loaded: Any, label: str, options: ReadOptions, form: str) -> Iterator[Dialogue | InputError]:
    splits = loaded if isinstance(loaded, dict) else {None: loaded}
    for name, dataset in splits.items():
        batches = dataset.with_format("arrow").iter(BATCH_ROWS)
        own_label = f"{label}/{name}" if name else label
        layout = loaded if form == "dataset" else dataset.features.arrow_schema
        for found in _dialogues(batches, own_label, options, form, layout, name):
            # A lone "train" is what `datasets` calls data that has no splits.
            if isinstance(found, Dialogue) and len(splits) > 1:
                found.split = parse_split(name) or found.split
            yield found


def read_saved_dataset(source: Source, options: ReadOptions) -> Iterator[Dialogue | InputError]:
    from datasets import load_from_disk

    if not isinstance(source.entry, Path):
        raise InputError(f"{source.label}: a saved dataset cannot be read inside an archive. Unpack it.")
    try:
        loaded = load_from_disk(str(source.entry))
    except (ValueError, KeyError, IndexError) as error:
        raise InputError(
            f"{source.label}: the saved dataset is damaged ({first_line(error)}). Save it again."
        ) from error
    yield from _splits(loaded, source.label, options, "dataset")


def read_hub_dataset(source: Source, options: ReadOptions) -> Iterator[Dialogue | InputError]:
    """``owner/name``, or ``owner/name:config``."""
    from datasets import load_dataset

    name, _, config = source.label.partition(":")
    try:
        loaded = load_dataset(name, config or None)
    except Exception as error:  # Every layer from the socket to the builder has its own kinds.
        raise InputError(
            f"{source.label}: no such file, and no dataset from the Hub ({first_line(error)}). "
            "Check the path, or write the id as owner/name or owner/name:config."
        ) from error
    yield from _splits(loaded, source.label, options, "parquet")
