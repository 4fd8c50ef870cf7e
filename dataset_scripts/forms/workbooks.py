"""Reads Excel workbooks."""

import io
import re
import zipfile
from collections.abc import Iterator
from typing import Any, NamedTuple

from ..dialogue import Dialogue
from ..errors import InputError, first_line
from ..limits import MAX_DOCUMENT_BYTES
from ..options import ReadOptions
from ..source import Source
from .grouping import read_table
from .headers import HEADER_ROWS, Cells, find_header, make_header_error, name_cells
from .rows import Table

WORKBOOK_PART = "xl/workbook.xml"
MERGED_RANGE = re.compile(rb'<(?:\w+:)?mergeCell ref="([A-Z]+)(\d+):[A-Z]+(\d+)"')


class WorkbookLayout(NamedTuple):
    """What a writer must know of a workbook besides its dialogues."""

    content: bytes
    header_rows: dict[str, int]  # The number of the header's row, for each sheet that has one.


def read_xlsx(source: Source, options: ReadOptions) -> Iterator[Dialogue | InputError]:
    """Yield the dialogues of every sheet that has a header."""
    content = source.read_bytes()
    sheets = _load_sheets(content, source.label)
    headers = {}
    for title, rows in sheets.items():
        if header := find_header(rows[:HEADER_ROWS], options):
            headers[title] = header
    if not headers:
        raise make_header_error(source.label, [rows[:HEADER_ROWS] for rows in sheets.values()], options)

    layout = WorkbookLayout(content, {title: header.number for title, header in headers.items()})
    for title, rows in sheets.items():
        label = f"{source.label}, sheet {title}" if len(sheets) > 1 else source.label
        if header := headers.get(title):
            named = name_cells(rows[header.number :], header, f"{label}, row", options)
            yield from read_table(Table("a workbook", label, named, "xlsx", layout, title, has_header=True), options)
        elif any(any(row.cells) for row in rows):
            options.on_note(f"{label}: left out; it has no column of text.")


def _load_sheets(content: bytes, label: str) -> dict[str, list[Cells]]:
    """Return the rows of each sheet, by its title."""
    import openpyxl
    from openpyxl.reader.workbook import WorkbookParser

    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_DOCUMENT_BYTES:
            raise InputError(f"{label}: over {MAX_DOCUMENT_BYTES >> 20} MB unpacked. Use CSV, JSON Lines or Parquet.")
        try:
            values = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            formulas = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=False)
            sheets = {sheet.title: _read_rows(sheet, formulas[sheet.title]) for sheet in values.worksheets}
            # A sheet that is opened to be streamed does not tell its merged cells.
            parser = WorkbookParser(archive, WORKBOOK_PART)
            parser.parse()
            for sheet, relation in parser.find_sheets():
                if sheet.name in sheets:
                    _fill_merged_cells(sheets[sheet.name], archive.read(relation.target))
        except (KeyError, ValueError, TypeError, SyntaxError) as error:
            raise InputError(
                f"{label}: not a readable workbook ({first_line(error)}). Save it as xlsx again."
            ) from error
    return sheets


def _read_rows(values: Any, formulas: Any) -> list[Cells]:
    """Return the rows of one sheet, given as its saved values and as its formulas."""
    for sheet in (values, formulas):
        sheet.reset_dimensions()  # Some writers record a wrong size, and the rows past it would be dropped.
    rows: list[Cells] = []
    for value_row, formula_row in zip(values.rows, formulas.values, strict=True):
        cells = [_format_cell(cell, formula) for cell, formula in zip(value_row, formula_row, strict=True)]
        rows.append(Cells(len(rows) + 1, cells))
    return rows


def has_saved_value(cell: Any) -> bool:
    """Tell whether a formula's result was saved with it. A program that writes a workbook seldom works it out."""
    return cell.value is not None or cell.data_type == "str"  # The second is an empty text.


def _format_cell(cell: Any, formula: Any) -> str:
    """Return a cell as text. A formula gives the value that was saved with it, or else the formula itself."""
    value = cell.value if has_saved_value(cell) else formula
    if value is None:
        return ""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return str(value)


def _fill_merged_cells(rows: list[Cells], sheet_xml: bytes) -> None:
    """Give each row the value of a cell that is merged down into it, unless the row has nothing of its own."""
    from openpyxl.utils import column_index_from_string

    is_filled = [any(row.cells) for row in rows]
    for letters, top, bottom in MERGED_RANGE.findall(sheet_xml):
        column, first = column_index_from_string(letters.decode()) - 1, int(top) - 1
        if first < len(rows) and column < len(rows[first].cells):
            for index in range(first + 1, min(int(bottom), len(rows))):
                if is_filled[index]:
                    cells = rows[index].cells
                    cells += [""] * (column + 1 - len(cells))
                    cells[column] = rows[first].cells[column]
