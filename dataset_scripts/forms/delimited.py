"""Reads CSV and TSV."""

import csv
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain

from ..dialogue import Dialogue
from ..errors import InputError
from ..limits import MAX_RECORD_CHARACTERS
from ..options import ReadOptions
from ..source import Sample, Source, TextLayout
from .utterance_rows import HEADER_ROWS, Row, Sheet, find_header, group_rows, is_full_header, make_header_error

DELIMITERS = ",;\t|"
MAX_HEADER_CHARACTERS = 10_000


def looks_like_csv(sample: Sample, options: ReadOptions) -> bool:
    """Tell whether some line near the top names a column of text and another column that is known."""
    for delimiter in DELIMITERS:
        for row in _split_top_lines(sample.lines, delimiter):
            if is_full_header(row.cells, options):
                return True
    return False


def read_csv(source: Source, options: ReadOptions) -> Iterator[Dialogue | InputError]:
    """Yield the dialogues of a table, whose delimiter is the one that gives the best header."""
    document = source.document(options.encoding)
    lines = document.split_lines()
    top_rows = {delimiter: _split_top_lines(lines, delimiter) for delimiter in DELIMITERS}
    headers = {}
    for delimiter, rows in top_rows.items():
        if header := find_header(rows, options):
            headers[delimiter] = header
    if not headers:
        if document.text.strip():
            raise make_header_error(source.label, chain.from_iterable(top_rows.values()), options)
        return

    delimiter = _choose_delimiter(headers)
    header = headers[delimiter]
    sheet = Sheet(source.label, "line", header, _parse_body(lines, header, delimiter, source.label))
    layout = TextLayout("".join(lines[: header.number]), document.encoding, document.byte_order_mark)
    format_name = "tsv" if delimiter == "\t" else "csv"
    yield from group_rows(sheet, options, format_name, layout)


def _split_top_lines(lines: Sequence[str], delimiter: str) -> list[Row]:
    """Split each of the first lines by itself, so that a stray quote in a title cannot hide the header."""
    rows = []
    for number, line in enumerate(lines[:HEADER_ROWS], start=1):
        reader = csv.reader([line[:MAX_HEADER_CHARACTERS]], delimiter=delimiter, skipinitialspace=True)
        rows.append(Row(number, next(reader, [])))
    return rows


def _choose_delimiter(headers: Mapping[str, Row]) -> str:
    """Prefer the delimiter whose header has several cells, then the one nearest the top, then the widest."""

    def rate(delimiter: str) -> tuple[bool, int, int]:
        header = headers[delimiter]
        return len(header.cells) > 1, -header.number, len(header.cells)

    return max(headers, key=rate)


def _parse_body(lines: list[str], header: Row, delimiter: str, label: str) -> list[Row]:
    # The lines above are blanked and not dropped, so that the rows keep their numbers.
    body = ["\n"] * header.number + lines[header.number :]
    try:
        return _parse_rows(body, delimiter, label)
    except InputError:
        # Many TSV files use no quoting at all, and then a quote is just text. Every line is a whole row in those.
        tab_counts = {line.count("\t") for line in body if line.strip()}
        if delimiter != "\t" or tab_counts - {len(header.cells) - 1}:
            raise
        return _parse_rows(body, delimiter, label, quoted=False)


def _parse_rows(lines: Sequence[str], delimiter: str, label: str, *, quoted: bool = True) -> list[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_CHARACTERS))
    quoting = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True, quoting=quoting)  # type: ignore[arg-type]
    rows = []
    start = 0
    try:
        for cells in reader:
            rows.append(Row(start + 1, cells, "".join(lines[start : reader.line_num])))
            start = reader.line_num
    except csv.Error as error:
        raise InputError(
            f'{label}, line {start + 1}: broken quotes ({error}). Close the quote, and write a " inside text as "".'
        ) from error
    return rows
