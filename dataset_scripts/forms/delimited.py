"""CSV and TSV."""

import csv
import io
from collections.abc import Iterator, Sequence

from ..dialogue import Dialogue, Origin
from ..errors import InputError
from ..limits import MAX_RECORD_CHARACTERS
from ..options import ReadOptions
from ..source import Source, TextLayout
from .tables import HEADER_ROWS, Row, group_rows, header_index, is_full_header, no_header

DELIMITERS = ",;\t|"


def _csv_rows(lines: Sequence[str], delimiter: str, label: str, *, quoted: bool = True) -> Iterator[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_CHARACTERS))
    quoting = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True, quoting=quoting)  # type: ignore[arg-type]
    start = 0
    try:
        for cells in reader:
            yield Row(start + 1, cells, "".join(lines[start : reader.line_num]))
            start = reader.line_num
    except csv.Error as error:
        raise InputError(
            f'{label}, line {start + 1}: broken quotes ({error}). Close the quote, and write a " inside text as "".'
        ) from error


def _top_rows(lines: Sequence[str], delimiter: str) -> list[Row]:
    """The first lines, each split by itself, so that a stray quote in a title cannot hide the header."""
    cells = (
        next(csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True), [])
        for line in lines[:HEADER_ROWS]
    )
    return [Row(number, own) for number, own in enumerate(cells, start=1)]


def read_csv(source: Source, options: ReadOptions) -> Iterator[Dialogue | InputError]:
    text, encoding, byte_order_mark = source.document(options.encoding)
    lines = io.StringIO(text, newline="").readlines()
    tops = {delimiter: _top_rows(lines, delimiter) for delimiter in DELIMITERS}
    headers = {d: rows[index] for d, rows in tops.items() if (index := header_index(rows, options)) is not None}
    if not headers:
        if text.strip():
            raise no_header(source.label, (row for rows in tops.values() for row in rows), options)
        return
    delimiter = max(
        headers, key=lambda own: (len(headers[own].cells) > 1, -headers[own].number, len(headers[own].cells))
    )
    header = headers[delimiter]
    body = ["\n"] * header.number + lines[header.number :]
    try:
        rows = list(_csv_rows(body, delimiter, source.label))
    except InputError:
        # Many TSV files use no quoting at all, and then a quote is just text. Every line is a whole row in those.
        if delimiter != "\t" or any(line.count("\t") != len(header.cells) - 1 for line in body if line.strip()):
            raise
        rows = list(_csv_rows(body, delimiter, source.label, quoted=False))
    layout = TextLayout("".join(lines[: header.number]), encoding, byte_order_mark)
    form = "tsv" if delimiter == "\t" else "csv"
    yield from group_rows(source.label, "line", header, rows, options, Origin(form, None, layout))


def has_header(lines: Sequence[str], options: ReadOptions) -> bool:
    """Whether the text is a table: some line near the top names a column of text, and another that we know."""
    return any(is_full_header(row.cells, options) for delimiter in DELIMITERS for row in _top_rows(lines, delimiter))
