"""Writers for Parquet, saved datasets and workbooks. They copy cells and never convert them."""

import io
from collections import defaultdict
from pathlib import Path
from typing import Any

from ..dialogue import Dialogue, Origin

ROW_GROUP_BYTES = 2**24


class ParquetWriter:
    """Writes the rows of the given dialogues with the input's schema."""

    def __init__(self, path: Path, origin: Origin) -> None:
        import pyarrow.parquet as pq

        self.writer = pq.ParquetWriter(path, origin.layout)
        self.batch: Any = None
        self.rows: list[int] = []
        self.pending: list[Any] = []
        self.pending_bytes = 0

    def add(self, dialogue: Dialogue) -> None:
        assert dialogue.origin
        stored = dialogue.origin.content
        if stored.batch is not self.batch:
            self._take_rows()
            self.batch = stored.batch
            if self.pending_bytes > ROW_GROUP_BYTES:
                self._write_row_group()
        self.rows.append(stored.index_in_batch)

    def _take_rows(self) -> None:
        """Copy the chosen rows out of the current batch."""
        import pyarrow as pa

        if self.rows:
            chosen = pa.table(self.batch).take(self.rows)
            self.pending.append(chosen)
            self.pending_bytes += chosen.nbytes
        self.rows = []

    def _write_row_group(self) -> None:
        import pyarrow as pa

        if self.pending:
            self.writer.write_table(pa.concat_tables(self.pending))
        self.pending = []
        self.pending_bytes = 0

    def finish(self) -> None:
        self._take_rows()
        self._write_row_group()
        self.writer.close()


class DatasetWriter:
    """Saves the input's dataset, with all its splits, reduced to the rows of the given dialogues."""

    def __init__(self, path: Path, origin: Origin) -> None:
        self.path = path
        self.loaded = origin.layout
        self.rows: defaultdict[str | None, list[int]] = defaultdict(list)

    def add(self, dialogue: Dialogue) -> None:
        assert dialogue.origin
        stored = dialogue.origin.content
        self.rows[stored.split].append(stored.index_in_split)

    def _select_rows(self, dataset: Any, split: str | None) -> Any:
        # Unless it is kept in memory, `select` writes its index into the input's folder.
        return dataset.select(self.rows[split], keep_in_memory=True)

    def _choose_shard_count(self, split: str | None) -> int | None:
        # An empty split would get no shard, and could then not be loaded.
        return None if self.rows[split] else 1

    def finish(self) -> None:
        from datasets import DatasetDict

        if not isinstance(self.loaded, DatasetDict):
            self._select_rows(self.loaded, None).save_to_disk(self.path, num_shards=self._choose_shard_count(None))
            return
        chosen = DatasetDict()
        shard_counts = {}
        for split, dataset in self.loaded.items():
            chosen[split] = self._select_rows(dataset, split)
            shard_counts[split] = self._choose_shard_count(split)
        chosen.save_to_disk(self.path, num_shards=shard_counts)


class WorkbookWriter:
    """Saves the input's workbook without the rows of the dialogues that were not given."""

    def __init__(self, path: Path, origin: Origin) -> None:
        self.path = path
        self.layout = origin.layout
        self.rows: defaultdict[str, list[int]] = defaultdict(list)

    def add(self, dialogue: Dialogue) -> None:
        assert dialogue.origin
        stored = dialogue.origin.content
        self.rows[stored.sheet] += [row.number for row in stored.rows]

    def finish(self) -> None:
        import openpyxl
        from openpyxl.worksheet.cell_range import CellRange

        workbook = openpyxl.load_workbook(io.BytesIO(self.layout.content), rich_text=True)
        for title, header_row in self.layout.header_rows.items():
            sheet = workbook[title]
            width = sheet.max_column
            target = header_row + 1
            for row in sorted(self.rows[title]):
                cells = CellRange(min_col=1, min_row=row, max_col=width, max_row=row)
                sheet.move_range(cells, rows=target - row, translate=True)
                target += 1
            sheet.delete_rows(target, sheet.max_row)
        workbook.save(self.path)
