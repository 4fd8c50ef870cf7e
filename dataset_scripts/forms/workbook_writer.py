"""Writes a workbook back. Each sheet is built anew from the kept rows, so nothing of one row can land on another."""

import io
import logging
import re
from collections import defaultdict
from copy import copy
from pathlib import Path
from typing import Any

from ..dialogue import Dialogue, Origin
from .workbooks import has_saved_value

logger = logging.getLogger(__name__)
LINK_FORMULA = re.compile(r'=HYPERLINK\("([^"]+)"[,)]')
NOT_CARRIED = "its cells are kept, but not its filters, conditional formats, drop-down lists, charts and pictures."


class WorkbookWriter:
    """Saves the input's workbook with only the rows of the given dialogues. A formula becomes the value it showed."""

    def __init__(self, path: Path, origin: Origin) -> None:
        self.path = path
        self.layout = origin.layout
        self.rows: defaultdict[str, list[int]] = defaultdict(list)
        self.edited_cells: defaultdict[str, dict[tuple[int, int], Any]] = defaultdict(dict)  # By row and column.
        self.formulas_as_text = 0

    def add(self, dialogue: Dialogue) -> None:
        assert dialogue.origin
        stored = dialogue.origin.content
        self.rows[stored.part] += [row.number for row in stored.rows]
        cells = self.edited_cells[stored.part]
        for row in stored.rows:
            for edit in row.edits:
                column = list(row.values).index(edit.column) + 1
                if edit.path or edit.argument:
                    cells[row.number, column] = row.values[edit.column]
                if not edit.path:
                    cells[self.layout.header_rows[stored.part], column] = edit.column

    def finish(self) -> None:
        import openpyxl

        workbook = openpyxl.load_workbook(io.BytesIO(self.layout.content), rich_text=True, data_only=True)
        formulas = openpyxl.load_workbook(io.BytesIO(self.layout.content))
        workbook.defined_names.clear()  # They name ranges of the old rows.
        for old in workbook.worksheets:
            title = old.title
            extras = (old.conditional_formatting, old.data_validations.dataValidation, old.auto_filter.ref, old.tables)
            if any((*extras, old._charts, old._images)):
                logger.warning("%s, sheet %s: %s", self.path.name, title, NOT_CARRIED)
            head = self.layout.header_rows.get(title, old.max_row)
            new = workbook.create_sheet(index=workbook.index(old))
            numbers = [*range(1, head + 1), *sorted(self.rows[title])]
            self._copy_rows(old, formulas[title], new, numbers, head)
            _write_edited_cells(new, numbers, self.edited_cells[title])
            workbook.remove(old)
            new.title = title
        workbook.save(self.path)
        if self.formulas_as_text:
            logger.warning(
                "%s: %d formulas are written as text, since they read other rows and have no saved value. "
                "For their values, open the input in a spreadsheet, save it, and filter it again.",
                *(self.path.name, self.formulas_as_text),
            )

    def _copy_rows(self, old: Any, formulas: Any, new: Any, numbers: list[int], head: int) -> None:
        """Copy rows to the top of a new sheet. The first ``head`` of them keep their places, and their merged cells."""
        new.sheet_state, new.views = old.sheet_state, old.views
        for letter, column in old.column_dimensions.items():
            new.column_dimensions[letter] = copy(column)
        shown_cells = {}  # For each cell of a merged range's first column, the cell whose value it shows.
        for merged in old.merged_cells.ranges:
            if merged.max_row <= head:
                new.merge_cells(merged.coord)
            else:
                for row in range(merged.min_row, merged.max_row + 1):
                    shown_cells[row, merged.min_col] = (merged.min_row, merged.min_col)

        width = old.max_column
        for target, number in enumerate(numbers, start=1):
            if number in old.row_dimensions:
                new.row_dimensions[target].height = old.row_dimensions[number].height
                new.row_dimensions[target].hidden = old.row_dimensions[number].hidden
            for column in range(1, width + 1):
                place = shown_cells.get((number, column), (number, column))
                self._copy_cell(old.cell(*place), formulas.cell(*place), new.cell(target, column))

    def _copy_cell(self, old: Any, formula: Any, new: Any) -> None:
        from openpyxl.cell import MergedCell
        from openpyxl.formula.translate import Translator

        new._style = copy(old._style)  # As openpyxl copies a sheet.
        if isinstance(new, MergedCell) or isinstance(old, MergedCell):
            return
        new.hyperlink, new.comment = copy(old.hyperlink), copy(old.comment)
        if formula.data_type == "f" and (link := LINK_FORMULA.match(str(formula.value))):
            new.hyperlink = link[1]
        if formula.data_type != "f" or has_saved_value(old):
            new.value = old.value
            if old.value is not None:
                new.data_type = old.data_type  # Text that looks like a formula stays text.
        elif _reads_only_its_row(formula):
            new.value = Translator(formula.value, formula.coordinate).translate_formula(new.coordinate)
        else:
            new.value = str(getattr(formula.value, "text", formula.value))
            new.data_type = "s"
            self.formulas_as_text += 1


def _write_edited_cells(sheet: Any, numbers: list[int], cells: dict[tuple[int, int], Any]) -> None:
    """``numbers`` has the number that each row of the sheet had in the input."""
    targets = {number: target for target, number in enumerate(numbers, start=1)}
    for (number, column), value in cells.items():
        cell = sheet.cell(targets[number], column, value)
        if isinstance(value, str):
            cell.data_type = "s"  # Text that looks like a formula stays text.


def _reads_only_its_row(cell: Any) -> bool:
    from openpyxl.formula.tokenizer import Token, Tokenizer, TokenizerError

    try:
        tokens = Tokenizer(cell.value).items if isinstance(cell.value, str) else None
    except (TokenizerError, IndexError):
        return False
    in_row = re.compile(rf"\$?[A-Z]+{cell.row}(:\$?[A-Z]+{cell.row})?")
    return tokens is not None and all(in_row.fullmatch(token.value) for token in tokens if token.subtype == Token.RANGE)
