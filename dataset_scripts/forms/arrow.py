"""Reads Parquet files, saved ``datasets`` folders and datasets on the Hub."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from ..dialogue import Dialogue
from ..errors import InputError, first_line
from ..options import ReadOptions
from ..source import Sample, Source
from ..splits import parse_split
from .grouping import read_table
from .rows import Row, Table

BATCH_ROWS = 256
HUB_ID = re.compile(r"(?P<name>[\w.-]+/[\w.-]+)(:(?P<config>[\w.-]+))?(/(?P<split>[\w.]+))?")
JSON_TYPE = "arrow.json"
Found = Iterator[Dialogue | InputError]


def looks_like_parquet(sample: Sample, options: ReadOptions) -> bool:
    """Tell whether a file starts with Parquet's signature."""
    return sample.head.startswith(b"PAR1")


def count_parquet_rows(source: Source) -> int:
    """Return the number of rows that a Parquet file's metadata gives."""
    import pyarrow.parquet as pq

    with source.open() as stream:
        return pq.read_metadata(stream).num_rows


def read_parquet(source: Source, options: ReadOptions) -> Found:
    """Yield the dialogues of a Parquet file."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    with source.open() as stream:
        try:
            # Without a buffer, a file of one large row group would be read into memory whole.
            file = pq.ParquetFile(stream, buffer_size=2**20, pre_buffer=False)
            rows = _list_rows(file.iter_batches(BATCH_ROWS, use_threads=False), source.label)
            yield from read_table(Table("Parquet", source.label, rows, "parquet", file.schema_arrow), options)
        except pa.ArrowException as error:
            raise InputError(
                f"{source.label}: not readable as Parquet ({first_line(error)}). Check that it is whole."
            ) from error


def is_saved_dataset(folder: Source) -> bool:
    """Tell whether a folder was written by ``save_to_disk``."""
    if (folder.entry / "dataset_dict.json").exists():
        return True
    return (folder.entry / "state.json").exists() and (folder.entry / "dataset_info.json").exists()


def read_saved_dataset(source: Source, options: ReadOptions) -> Found:
    """Yield the dialogues of each split of a saved dataset."""
    from datasets import load_from_disk

    if not isinstance(source.entry, Path):
        raise InputError(f"{source.label}: a saved dataset cannot be read inside an archive. Unpack it.")
    try:
        loaded = load_from_disk(str(source.entry))
    except (ValueError, KeyError, IndexError) as error:
        raise InputError(
            f"{source.label}: the saved dataset is damaged ({first_line(error)}). Save it again."
        ) from error
    splits = loaded if isinstance(loaded, dict) else {None: loaded}
    for name, dataset in splits.items():
        label = f"{source.label}/{name}" if name else source.label
        rows = _list_rows(dataset.with_format("arrow").iter(BATCH_ROWS), label)
        yield from _read_split(Table("a saved dataset", label, rows, "dataset", loaded, name), len(splits), options)


def read_hub_dataset(source: Source, options: ReadOptions) -> Found:
    """Stream the dialogues of the dataset whose id, as ``HUB_ID`` spells it, is the source's label."""
    from datasets import load_dataset

    match = HUB_ID.fullmatch(source.label)
    assert match
    try:
        splits = load_dataset(match["name"], match["config"], streaming=True)
    except Exception as error:  # Every layer from the socket to the builder raises different kinds.
        raise InputError(
            f"{source.label}: no such file, and no dataset from the Hub ({first_line(error)}). "
            "Check the path, or write the id as owner/name, owner/name/split or owner/name:config/split."
        ) from error
    dataset_id = source.label.removesuffix(f"/{match['split']}") if match["split"] else source.label
    if match["split"] and match["split"] not in splits:
        others = " or ".join(f"{dataset_id}/{name}" for name in splits)
        raise InputError(f"{source.label}: the dataset has no such split. Use {others}.")

    schema = None
    for name in [match["split"]] if match["split"] else splits:
        label = f"{dataset_id}/{name}"
        batches = _stream_batches(splits[name], label)
        first = list(islice(batches, 1))
        if first:
            schema = schema or first[0].schema
            rows = _list_rows(chain(first, batches), label)
            yield from _read_split(Table("a Hub dataset", label, rows, "parquet", schema, name), len(splits), options)


def _stream_batches(dataset: Any, label: str) -> Iterator[Any]:
    try:
        yield from dataset.with_format("arrow").iter(BATCH_ROWS)
    except Exception as error:
        raise InputError(
            f"{label}: the stream broke off ({first_line(error)}). Try again, or download its files and name those."
        ) from error


def _read_split(table: Table, split_count: int, options: ReadOptions) -> Found:
    for found in read_table(table, options):
        # A lone "train" is what `datasets` calls data that has no splits.
        if isinstance(found, Dialogue) and split_count > 1:
            found.split = parse_split(table.part) or found.split
        yield found


def _list_rows(batches: Iterable[Any], label: str) -> Iterator[Row]:
    number = 0
    for batch in batches:
        for offset, record in enumerate(to_records(batch)):
            number += 1
            yield Row(number, f"{label}, row {number}", record, batch=batch, offset=offset)


def to_records(batch: Any) -> list[dict[str, Any]]:
    """Return the rows of an Arrow batch as Python values, with the JSON that it holds as text decoded."""
    columns = []
    for field, column in zip(batch.schema, batch.columns, strict=True):
        cells = _to_cells(column)
        columns.append([_decode_json(cell, field) for cell in cells] if _holds_json(field) else cells)
    return [dict(zip(batch.schema.names, row, strict=True)) for row in zip(*columns, strict=True)]


def _to_cells(column: Any) -> list[Any]:
    """Return a column's values. One that Python cannot hold, such as a date past the year 9999, is given as text."""
    try:
        return column.to_pylist()
    except (ArithmeticError, ValueError, LookupError, NotImplementedError):
        if len(column) == 1:
            text = " ".join(column.to_string().strip("[] \n").split())
            return [re.sub(r"<value out of range: (.*?)>", r"\1", text)]  # Those words would read like speech.
        return [_to_cells(column.slice(index, 1))[0] for index in range(len(column))]


def _is_json(field: Any) -> bool:
    # A release of Arrow that lacks the type leaves its name in the metadata.
    stored_name = (field.metadata or {}).get(b"ARROW:extension:name")
    return getattr(field.type, "extension_name", None) == JSON_TYPE or stored_name == JSON_TYPE.encode()


def _list_children(field: Any) -> list[Any]:
    return [field.type.field(index) for index in range(field.type.num_fields)]


def _holds_json(field: Any) -> bool:
    return _is_json(field) or any(map(_holds_json, _list_children(field)))


def _decode_json(value: Any, field: Any) -> Any:
    if isinstance(value, str) and _is_json(field):
        try:
            return json.loads(value)
        except (ValueError, RecursionError):
            return value
    children = _list_children(field)
    if isinstance(value, dict) and children:
        return {child.name: _decode_json(value.get(child.name), child) for child in children}
    if isinstance(value, list) and children:
        return [_decode_json(item, children[0]) for item in value]
    return value
