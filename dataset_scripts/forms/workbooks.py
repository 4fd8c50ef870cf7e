"""Reads Excel workbooks."""

import io
import zipfile
from collections.abc import Iterator
from typing import Any, NamedTuple

from ..dialogue import Dialogue
from ..errors import InputError, first_line
from ..limits import MAX_DOCUMENT_BYTES
from ..options import ReadOptions
from ..source import Source
from .utterance_rows import HEADER_ROWS, Row, Sheet, find_header, group_rows, make_header_error


class WorkbookLayout(NamedTuple):
    """What a writer must know of a workbook besides its dialogues."""

    content: bytes
    header_rows: dict[str, int]  # The number of the header's row, for each sheet that has one.


def read_xlsx(source: Source, options: ReadOptions) -> Iterator[Dialogue | InputError]:
    """Yield the dialogues of every sheet that has a header."""
    content = source.read_bytes()
    sheets = _load_sheets(content, source.label)
    headers = {}
    top_rows: list[Row] = []
    for title, rows in sheets.items():
        top_rows += rows[:HEADER_ROWS]
        if header := find_header(rows[:HEADER_ROWS], options):
            headers[title] = header
    if not headers:
        raise make_header_error(source.label, top_rows, options)

    layout = WorkbookLayout(content, {title: header.number for title, header in headers.items()})
    for title, rows in sheets.items():
        label = f"{source.label}, sheet {title}" if len(sheets) > 1 else source.label
        if header := headers.get(title):
            sheet = Sheet(label, "row", header, rows[header.number :], title)
            yield from group_rows(sheet, options, "xlsx", layout)
        elif any(any(row.cells) for row in rows):
            options.on_note(f"{label}: left out; it has no column of text.")


def _load_sheets(content: bytes, label: str) -> dict[str, list[Row]]:
    """Return the rows of each sheet, by its title."""
    import openpyxl

    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        unpacked_bytes = sum(member.file_size for member in archive.infolist())
    if unpacked_bytes > MAX_DOCUMENT_BYTES:
        raise InputError(f"{label}: over {MAX_DOCUMENT_BYTES >> 20} MB unpacked. Use JSON Lines or Parquet.")
    try:
        values = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        formulas = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=False)
        return {sheet.title: _read_rows(sheet, formulas[sheet.title]) for sheet in values.worksheets}
    except (KeyError, ValueError, TypeError, SyntaxError) as error:
        raise InputError(f"{label}: not a readable workbook ({first_line(error)}). Save it as xlsx again.") from error


def _read_rows(values: Any, formulas: Any) -> list[Row]:
    """Return the rows of one sheet, given as its saved values and as its formulas."""
    for sheet in (values, formulas):
        sheet.reset_dimensions()  # Some writers record a wrong size, and the rows past it would be dropped.
    rows: list[Row] = []
    for value_row, formula_row in zip(values.values, formulas.values, strict=True):
        cells = [_format_cell(value, formula) for value, formula in zip(value_row, formula_row, strict=True)]
        rows.append(Row(len(rows) + 1, cells))
    return rows


def _format_cell(value: Any, formula: Any) -> str:
    """Return a cell as text. A formula gives the value that was saved with it, or else the formula itself."""
    if value is None:
        value = formula
    if value is None:
        return ""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return str(value)
