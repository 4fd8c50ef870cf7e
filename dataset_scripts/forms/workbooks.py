"""Excel workbooks."""

import io
import zipfile
from collections.abc import Iterator
from typing import Any

from ..dialogue import Dialogue, Origin
from ..errors import InputError, first_line
from ..limits import MAX_DOCUMENT_BYTES
from ..options import ReadOptions
from ..source import Source
from .tables import HEADER_ROWS, Row, group_rows, header_index, no_header


def _cell_text(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "" if value is None else str(value)


def read_xlsx(source: Source, options: ReadOptions) -> Iterator[Dialogue | InputError]:
    """Every sheet that has a header. A formula gives the value that was saved with it, or else its own text."""
    import openpyxl

    content = source.content()
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_DOCUMENT_BYTES:
            raise InputError(f"{source.label}: over {MAX_DOCUMENT_BYTES >> 20} MB unpacked. Use JSON Lines or Parquet.")
    try:
        values, formulas = (
            openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=saved) for saved in (True, False)
        )
        sheets = {sheet.title: _sheet_rows(sheet, formulas[sheet.title]) for sheet in values.worksheets}
    except (KeyError, ValueError, TypeError, SyntaxError) as error:
        raise InputError(
            f"{source.label}: not a readable workbook ({first_line(error)}). Save it as xlsx again."
        ) from error
    headers = {title: header_index(rows[:HEADER_ROWS], options) for title, rows in sheets.items()}
    if all(index is None for index in headers.values()):
        raise no_header(source.label, (row for rows in sheets.values() for row in rows[:HEADER_ROWS]), options)
    layout = (content, {title: index + 1 for title, index in headers.items() if index is not None})
    for title, rows in sheets.items():
        label = f"{source.label}, sheet {title}" if len(sheets) > 1 else source.label
        if (index := headers[title]) is not None:
            origin = Origin("xlsx", title, layout)
            yield from group_rows(label, "row", rows[index], rows[index + 1 :], options, origin)
        elif any(any(row.cells) for row in rows):
            options.on_note(f"{label}: left out; it has no column of text.")


def _sheet_rows(values: Any, formulas: Any) -> list[Row]:
    for sheet in (values, formulas):
        sheet.reset_dimensions()  # Some writers record a wrong size, and the rows past it would be dropped.
    return [
        Row(number, [_cell_text(written if saved is None else saved) for saved, written in zip(*cells, strict=True)])
        for number, cells in enumerate(zip(values.values, formulas.values, strict=True), start=1)
    ]
