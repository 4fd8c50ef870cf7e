"""Writers for Parquet, saved datasets and workbooks. Cells are copied, never converted."""

import io
from collections import defaultdict
from pathlib import Path
from typing import Any

from ..dialogue import Dialogue, Origin

ROW_GROUP_BYTES = 2**24


class ParquetWriter:
    def __init__(self, path: Path, origin: Origin) -> None:
        import pyarrow.parquet as pq

        self.writer = pq.ParquetWriter(path, origin.layout)
        self.batch: Any = None
        self.rows: list[int] = []
        self.pending: list[Any] = []
        self.pending_bytes = 0

    def add(self, dialogue: Dialogue) -> None:
        assert dialogue.origin
        batch, row, _ = dialogue.origin.content
        if batch is not self.batch:
            self._take_rows()
            self.batch = batch
            if self.pending_bytes > ROW_GROUP_BYTES:
                self._write()
        self.rows.append(row)

    def _take_rows(self) -> None:
        import pyarrow as pa

        if self.rows:
            self.pending.append(pa.table(self.batch).take(self.rows))
            self.pending_bytes += self.pending[-1].nbytes
        self.rows = []

    def _write(self) -> None:
        import pyarrow as pa

        if self.pending:
            self.writer.write_table(pa.concat_tables(self.pending))
        self.pending, self.pending_bytes = [], 0

    def finish(self) -> None:
        self._take_rows()
        self._write()
        self.writer.close()


class DatasetWriter:
    def __init__(self, path: Path, origin: Origin) -> None:
        self.path = path
        self.loaded = origin.layout
        self.rows: defaultdict[str | None, list[int]] = defaultdict(list)

    def add(self, dialogue: Dialogue) -> None:
        assert dialogue.origin
        split, row = dialogue.origin.content[2]
        self.rows[split].append(row)

    def finish(self) -> None:
        from datasets import DatasetDict

        # In memory, or `select` would write its index into the input's folder. An empty split needs a shard to load.
        if isinstance(self.loaded, DatasetDict):
            chosen = DatasetDict(
                {name: own.select(self.rows[name], keep_in_memory=True) for name, own in self.loaded.items()}
            )
            chosen.save_to_disk(self.path, num_shards={name: None if self.rows[name] else 1 for name in chosen})
        else:
            chosen = self.loaded.select(self.rows[None], keep_in_memory=True)
            chosen.save_to_disk(self.path, num_shards=None if self.rows[None] else 1)


class WorkbookWriter:
    """The same workbook, less the rows of the other dialogues."""

    def __init__(self, path: Path, origin: Origin) -> None:
        self.path = path
        self.content, self.header_rows = origin.layout
        self.rows: defaultdict[str, list[int]] = defaultdict(list)

    def add(self, dialogue: Dialogue) -> None:
        assert dialogue.origin
        title, rows = dialogue.origin.content
        self.rows[title] += [row.number for row in rows]

    def finish(self) -> None:
        import openpyxl
        from openpyxl.worksheet.cell_range import CellRange

        workbook = openpyxl.load_workbook(io.BytesIO(self.content), rich_text=True)
        for title, header in self.header_rows.items():
            sheet = workbook[title]
            width = sheet.max_column
            for target, row in enumerate(sorted(self.rows[title]), start=header + 1):
                sheet.move_range(
                    CellRange(min_col=1, min_row=row, max_col=width, max_row=row), target - row, translate=True
                )
            sheet.delete_rows(header + len(self.rows[title]) + 1, sheet.max_row)
        workbook.save(self.path)
