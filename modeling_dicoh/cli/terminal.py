"""Prints messages and tables. Everything that may hold a user's text passes through here."""

import io
import logging
import os
import sys
from collections.abc import Iterable, Sequence
from typing import TextIO

from ..plain_text import to_one_line


def say(message: str) -> None:
    """Print one line on standard error, above any progress bar."""
    from tqdm import tqdm

    tqdm.write(to_one_line(message), file=sys.stderr)


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if os.environ.get("RANK", "0") == "0":  # Of several training processes, one speaks.
            say(record.getMessage())


def configure_logging() -> None:
    """Send log messages to standard error, and set up the standard streams for a command."""
    for name in ("modeling_dicoh", "dataset_scripts"):
        logger = logging.getLogger(name)
        logger.handlers, logger.propagate = [_Handler()], False
        logger.setLevel(logging.INFO)
    if not sys.stderr.isatty():
        for name in ("HF_HUB_DISABLE_PROGRESS_BARS", "HF_DATASETS_DISABLE_PROGRESS_BARS"):
            os.environ.setdefault(name, "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def format_figure(value: float | None, digits: int = 2, sign: str = "") -> str:
    """Format a number, or return a dash for ``None``.

    Args:
        value: The number.
        digits: The number of decimal places.
        sign: ``"+"`` to show the sign of a positive number too.
    """
    return "-" if value is None else f"{value:{sign}.{digits}f}"


def format_interval(low: float | None, high: float | None, digits: int, sign: str = "") -> str:
    """Format an interval as "low to high", with each end as :func:`format_figure` gives it."""
    if low is None:
        return "-"
    return f"{format_figure(low, digits, sign)} to {format_figure(high, digits, sign)}"


def format_count(count: int, noun: str) -> str:
    """Format a count with its noun, as in "1 dialogue" or "1,200 dialogues"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], file: TextIO | None = None) -> None:
    """Print rows in aligned columns. No cell is cut or wrapped."""
    from rich.cells import cell_len

    lines = [list(map(to_one_line, row)) for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = (cell + " " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True))
        print("  ".join(cells).rstrip(), file=file)
