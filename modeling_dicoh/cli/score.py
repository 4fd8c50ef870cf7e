"""Score conversations, and find where and why they break."""

import argparse
import csv
import json
import sys
from collections.abc import Iterable
from contextlib import redirect_stdout
from itertools import islice
from pathlib import Path
from typing import Any, TextIO, get_args, get_origin, get_type_hints

from dataset_scripts.atomic import open_text
from dataset_scripts.errors import InputError
from dataset_scripts.source import strip_compression

from ..plain_text import to_spreadsheet_cell
from ..scoring.result import DialogueScore
from .arguments import add_inputs, add_model, add_ray
from .job import open_job
from .terminal import format_figure, print_table, say

TABLE_ROWS = 1000  # Each such block is aligned by itself, so that a long input streams.
HEADER = ("id", "score", "weakest turn", "breaks", "warnings")  # An empty column is left out.
OTHER_FORMATS = (".parquet", ".xlsx", ".xls", ".tsv", ".html", ".zip")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--output", type=Path, metavar="FILE", help="JSON Lines, or CSV if so named (default: standard output)"
    )
    add_inputs(parser)
    add_model(parser)
    add_ray(parser)


def write_lines(results: Iterable[DialogueScore], stream: TextIO) -> None:
    stream.writelines(json.dumps(result.to_dict()) + "\n" for result in results)


def write_csv(results: Iterable[DialogueScore], stream: TextIO) -> None:
    fields = get_type_hints(DialogueScore)
    writer = csv.writer(stream)
    writer.writerow(fields)
    for result in results:
        writer.writerow([_to_cell(getattr(result, name), hint) for name, hint in fields.items()])


def _to_cell(value: Any, hint: Any) -> Any:
    kinds = (hint, *get_args(hint))
    if hint == list[str]:
        return to_spreadsheet_cell("; ".join(value))
    if any(get_origin(kind) is list for kind in kinds):
        return json.dumps(value)
    if str in kinds and value is not None:
        return to_spreadsheet_cell(value)
    return value


def show_table(results: Iterable[DialogueScore], stream: TextIO) -> None:
    rows = map(_format_row, results)
    while block := list(islice(rows, TABLE_ROWS)):
        shown = [index for index in range(len(HEADER)) if any(row[index] != "" for row in block)]
        print_table([HEADER[index] for index in shown], [[row[index] for index in shown] for row in block], stream)


def _format_row(result: DialogueScore) -> tuple[object, ...]:
    weakest = "-"
    if result.weakest_turn is not None:
        weakest = f"{result.weakest_turn} ({format_figure(result.weakest_score)})"
    breaks = ", ".join(f"{found['turn']} {found['reason'] or ''}".strip() for found in result.breaks or ())
    return result.id, format_figure(result.score), weakest, breaks, "; ".join(result.warnings)


def run(arguments: argparse.Namespace) -> None:
    output = None if arguments.output == Path("-") else arguments.output
    suffix = Path(strip_compression(output.name.lower())).suffix if output else None
    if suffix in OTHER_FORMATS:
        raise InputError(f"{output}: scores are written as JSON Lines or CSV. Name the file NAME.jsonl or NAME.csv.")
    stdout = sys.stdout
    # What a library prints, as Ray does when it loses a worker, must not land among the results.
    with open_job(arguments, output) as job, redirect_stdout(sys.stderr):
        if output:
            write = write_csv if suffix == ".csv" else write_lines
            with open_text(output) as stream:
                write(job.results(), stream)
        elif stdout.isatty():
            show_table(job.results(), stdout)
        else:
            write_lines(job.results(), stdout)
        stdout.flush()
        say(job.summary())
