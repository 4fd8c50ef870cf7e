"""Reads Parquet files, saved ``datasets`` folders and datasets on the Hub."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from ..dialogue import Dialogue, Origin
from ..errors import InputError, first_line
from ..options import ReadOptions
from ..source import Sample, Source
from ..splits import parse_split
from .records import to_dialogue
from .text_writers import format_json_line

BATCH_ROWS = 256


class StoredRow(NamedTuple):
    """Where a dialogue's row lies, so that a writer can copy it."""

    batch: Any
    index_in_batch: int
    split: str | None
    index_in_split: int

    def to_json_line(self, dialogue: Dialogue) -> str:
        """Return the row's columns as a line of JSON."""
        return format_json_line(dict(dialogue.fields))


def looks_like_parquet(sample: Sample, options: ReadOptions) -> bool:
    """Tell whether a file starts with Parquet's signature."""
    return sample.head.startswith(b"PAR1")


def count_parquet_rows(source: Source) -> int:
    """Return the number of rows that a Parquet file's metadata gives."""
    import pyarrow.parquet as pq

    with source.open() as stream:
        return pq.read_metadata(stream).num_rows


def read_parquet(source: Source, options: ReadOptions) -> Iterator[Dialogue | InputError]:
    """Yield one dialogue for each row of a Parquet file."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    with source.open() as stream:
        try:
            # Without a buffer, a file of one large row group would be read into memory whole.
            file = pq.ParquetFile(stream, buffer_size=2**20, pre_buffer=False)
            batches = file.iter_batches(BATCH_ROWS, use_threads=False)
            yield from _read_batches(batches, source.label, options, "parquet", file.schema_arrow)
        except pa.ArrowException as error:
            raise InputError(
                f"{source.label}: not readable as Parquet ({first_line(error)}). Check that it is whole."
            ) from error


def is_saved_dataset(folder: Source) -> bool:
    """Tell whether a folder was written by ``save_to_disk``."""
    if (folder.entry / "dataset_dict.json").exists():
        return True
    return (folder.entry / "state.json").exists() and (folder.entry / "dataset_info.json").exists()


def read_saved_dataset(source: Source, options: ReadOptions) -> Iterator[Dialogue | InputError]:
    """Yield one dialogue for each row of each split of a saved dataset."""
    from datasets import load_from_disk

    if not isinstance(source.entry, Path):
        raise InputError(f"{source.label}: a saved dataset cannot be read inside an archive. Unpack it.")
    try:
        loaded = load_from_disk(str(source.entry))
    except (ValueError, KeyError, IndexError) as error:
        raise InputError(
            f"{source.label}: the saved dataset is damaged ({first_line(error)}). Save it again."
        ) from error
    yield from _read_splits(loaded, source.label, options, "dataset")


def read_hub_dataset(source: Source, options: ReadOptions) -> Iterator[Dialogue | InputError]:
    """Yield the dialogues of the dataset whose id, ``owner/name`` or ``owner/name:config``, is the source's label."""
    from datasets import load_dataset

    name, _, config = source.label.partition(":")
    try:
        loaded = load_dataset(name, config or None)
    except Exception as error:  # Every layer from the socket to the builder raises different kinds.
        raise InputError(
            f"{source.label}: no such file, and no dataset from the Hub ({first_line(error)}). "
            "Check the path, or write the id as owner/name or owner/name:config."
        ) from error
    yield from _read_splits(loaded, source.label, options, "parquet")


def _read_splits(loaded: Any, label: str, options: ReadOptions, format_name: str) -> Iterator[Dialogue | InputError]:
    """Read a ``Dataset`` or a ``DatasetDict`` whose rows are to be written back as ``format_name``."""
    splits = loaded if isinstance(loaded, dict) else {None: loaded}
    for name, dataset in splits.items():
        batches = dataset.with_format("arrow").iter(BATCH_ROWS)
        split_label = f"{label}/{name}" if name else label
        layout = loaded if format_name == "dataset" else dataset.features.arrow_schema
        for found in _read_batches(batches, split_label, options, format_name, layout, name):
            # A lone "train" is what `datasets` calls data that has no splits.
            if isinstance(found, Dialogue) and len(splits) > 1:
                found.split = parse_split(name) or found.split
            yield found


def _read_batches(
    batches: Iterable[Any], label: str, options: ReadOptions, format_name: str, layout: Any, split: str | None = None
) -> Iterator[Dialogue | InputError]:
    number = 0
    for batch in batches:
        for index, record in enumerate(batch.to_pylist()):
            origin = Origin(format_name, StoredRow(batch, index, split, number), layout)
            number += 1
            yield to_dialogue(record, f"{label}:{number}", f"{label}, row {number}", options.column, origin)
