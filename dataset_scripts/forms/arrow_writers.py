"""Writers for Parquet and saved datasets. They copy the cells that were not edited, and never convert them."""

from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from uuid import uuid4

from ..dialogue import Dialogue, Origin
from ..errors import InputError, first_line
from .arrow_edits import edit_table, widen_schema
from .edits import Edit

ROW_GROUP_BYTES = 2**24


class ParquetWriter:
    """Writes the rows of the given dialogues with the input's schema."""

    def __init__(self, path: Path, origin: Origin) -> None:
        import pyarrow.parquet as pq

        self.path, self.schema = path, origin.layout
        self.writer = pq.ParquetWriter(path, widen_schema(self.schema, origin.content.rows[0].edits))
        self.edits: list[tuple[Edit, ...]] = []  # For each row of the runs.
        self.runs: list[list[Any]] = []  # A batch, the offset of a run of rows in it, and their number.
        self.held: set[int] = set()
        self.pending_bytes = 0

    def add(self, dialogue: Dialogue) -> None:
        assert dialogue.origin
        for row in dialogue.origin.content.rows:
            self.edits.append(row.edits)
            batch, offset, count = self.runs[-1] if self.runs else (None, 0, 0)
            if row.batch is batch and row.offset == offset + count:
                self.runs[-1][2] += 1
            else:
                self.runs.append([row.batch, row.offset, 1])
            if id(row.batch) not in self.held:  # A run keeps its whole batch in memory.
                self.held.add(id(row.batch))
                self.pending_bytes += row.batch.get_total_buffer_size()
        if self.pending_bytes > ROW_GROUP_BYTES:
            self._write_row_group()

    def _write_row_group(self) -> None:
        import pyarrow as pa

        # Slices work on every type, which `take` does not.
        tables = [pa.table(batch.slice(offset, count)) for batch, offset, count in self.runs]
        edits = self.edits
        self.runs, self.edits, self.held, self.pending_bytes = [], [], set(), 0
        try:
            # The batches of a streamed dataset can differ in the types that were inferred for them.
            tables = [table if table.schema == self.schema else table.cast(self.schema) for table in tables]
            if tables:
                self.writer.write_table(edit_table(pa.concat_tables(tables), edits, self.writer.schema))
        except (pa.ArrowException, ValueError) as error:
            raise InputError(
                f"{self.path.name}: the rows do not fit one Parquet file ({first_line(error)}). "
                "Name the output NAME.jsonl to get JSON Lines."
            ) from error

    def finish(self) -> None:
        self._write_row_group()
        self.writer.close()


class DatasetWriter:
    """Saves the input's dataset, with all its splits, reduced to the rows of the given dialogues."""

    def __init__(self, path: Path, origin: Origin) -> None:
        self.path = path
        self.loaded = origin.layout
        self.first_edits = origin.content.rows[0].edits
        self.rows: defaultdict[str | None, dict[int, tuple[Edit, ...]]] = defaultdict(dict)  # Each with its edits.

    def add(self, dialogue: Dialogue) -> None:
        assert dialogue.origin
        stored = dialogue.origin.content
        self.rows[stored.part] |= {row.number - 1: row.edits for row in stored.rows}

    def _select_rows(self, dataset: Any, split: str | None, scratch: str) -> Any:
        from datasets import Features

        indices = sorted(self.rows[split])
        edits = [self.rows[split][index] for index in indices]
        # Unless they are told otherwise, `select` and `map` write into the input's folder.
        chosen = dataset.select(indices, keep_in_memory=True)
        if not any(edits):
            return chosen
        schema = widen_schema(dataset.features.arrow_schema, self.first_edits)
        edited = chosen.with_format("arrow").map(
            lambda table, places: edit_table(table, [edits[place] for place in places], schema),
            batched=True,
            with_indices=True,
            features=Features.from_arrow_schema(schema),
            cache_file_name=f"{scratch}/{split}.arrow",
            new_fingerprint=uuid4().hex,
        )
        return edited.with_format(None)

    def _choose_shard_count(self, split: str | None) -> int | None:
        # An empty split would get no shard, and could then not be loaded.
        return None if self.rows[split] else 1

    def finish(self) -> None:
        with TemporaryDirectory(dir=self.path.parent) as scratch:
            self._save(scratch)

    def _save(self, scratch: str) -> None:
        from datasets import DatasetDict

        if not isinstance(self.loaded, DatasetDict):
            only = self._select_rows(self.loaded, None, scratch)
            only.save_to_disk(self.path, num_shards=self._choose_shard_count(None))
            return
        chosen = DatasetDict()
        shard_counts = {}
        for split, dataset in self.loaded.items():
            chosen[split] = self._select_rows(dataset, split, scratch)
            shard_counts[split] = self._choose_shard_count(split)
        chosen.save_to_disk(self.path, num_shards=shard_counts)
