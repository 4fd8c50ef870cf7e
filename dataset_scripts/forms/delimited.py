"""Streams CSV and TSV."""

import csv
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

from ..dialogue import Dialogue
from ..errors import InputError
from ..limits import MAX_RECORD_CHARACTERS
from ..options import ReadOptions
from ..source import Sample, Source, TextLayout
from .grouping import read_table
from .headers import HEADER_ROWS, Cells, find_header, is_full_header, make_header_error, name_cells
from .rows import Table

DELIMITERS = ",;\t|"
MAX_HEADER_CHARACTERS = 10_000


def looks_like_csv(sample: Sample, options: ReadOptions) -> bool:
    """Tell whether some line near the top names a column of text and another column that is known."""
    for delimiter in DELIMITERS:
        for row in split_top_lines(sample.lines, delimiter):
            if is_full_header(row.cells, options):
                return True
    return False


def read_csv(source: Source, options: ReadOptions) -> Iterator[Dialogue | InputError]:
    """Yield the dialogues of a table, whose delimiter is the one that gives the best header."""
    encoding = options.encoding or source.detect_encoding()
    top_lines = list(islice(source.stream_lines(encoding), HEADER_ROWS))
    top_rows = {delimiter: split_top_lines(top_lines, delimiter) for delimiter in DELIMITERS}
    headers = {}
    for delimiter, rows in top_rows.items():
        if header := find_header(rows, options):
            headers[delimiter] = header
    if not headers:
        if any(map(str.strip, top_lines)):
            raise make_header_error(source.label, top_rows.values(), options)
        return

    delimiter = _choose_delimiter(headers)
    header = headers[delimiter]
    quoted = delimiter != "\t" or _has_quoting(source, encoding, header)
    body = parse_rows(source, encoding, header, delimiter, quoted=quoted)
    layout = TextLayout("".join(top_lines[: header.number]), encoding, source.has_byte_order_mark(), delimiter, quoted)
    format_name = "tsv" if delimiter == "\t" else "csv"
    named = name_cells(body, header, f"{source.label}, line", options)
    yield from read_table(
        Table(format_name.upper(), source.label, named, format_name, layout, has_header=True), options
    )


def split_top_lines(lines: Sequence[str], delimiter: str) -> list[Cells]:
    """Split each of the first lines by itself, so that a stray quote in a title cannot hide the header."""
    rows = []
    for number, line in enumerate(lines[:HEADER_ROWS], start=1):
        reader = csv.reader([line[:MAX_HEADER_CHARACTERS]], delimiter=delimiter, skipinitialspace=True)
        rows.append(Cells(number, next(reader, [])))
    return rows


def _choose_delimiter(headers: Mapping[str, Cells]) -> str:
    """Prefer the delimiter whose header has several cells, then the one nearest the top, then the widest."""

    def rate(delimiter: str) -> tuple[bool, int, int]:
        header = headers[delimiter]
        return len(header.cells) > 1, -header.number, len(header.cells)

    return max(headers, key=rate)


def _has_quoting(source: Source, encoding: str, header: Cells) -> bool:
    """Many TSV files use no quoting at all, and then a quote is just text. Every line is a whole row in those."""
    try:
        for _ in parse_rows(source, encoding, header, "\t", quoted=True):
            pass
    except InputError:
        lines = islice(source.stream_lines(encoding), header.number, None)
        return any(line.count("\t") != len(header.cells) - 1 for line in lines if line.strip())
    return True


def parse_rows(source: Source, encoding: str, header: Cells, delimiter: str, *, quoted: bool) -> Iterator[Cells]:
    """Yield the rows below the header, each with its text."""
    row_lines: list[str] = []

    def read_lines() -> Iterator[str]:
        for line in islice(source.stream_lines(encoding), header.number, None):
            row_lines.append(line)
            yield line

    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_CHARACTERS))
    quoting = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    reader = csv.reader(read_lines(), delimiter=delimiter, skipinitialspace=True, strict=True, quoting=quoting)  # type: ignore[arg-type]
    number = header.number + 1
    try:
        for cells in reader:
            yield Cells(number, cells, "".join(row_lines))
            number += len(row_lines)
            row_lines.clear()
    except csv.Error as error:
        raise InputError(
            f'{source.label}, line {number}: broken quotes ({error}). Close the quote, and write a " inside text as "".'
        ) from error
