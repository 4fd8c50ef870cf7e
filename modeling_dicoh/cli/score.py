"""Score conversations, and find each one's weakest turn."""

import argparse
import csv
import json
import sys
from collections.abc import Iterable
from contextlib import redirect_stdout
from itertools import islice
from pathlib import Path
from typing import TextIO

from dataset_scripts.atomic import open_text
from dataset_scripts.errors import InputError

from ..plain_text import to_spreadsheet_cell
from ..scoring.result import DialogueScore
from .arguments import add_inputs, add_model, add_ray
from .job import open_job
from .terminal import format_figure, print_table, say

TABLE_ROWS = 1000  # Each such block is aligned by itself, so that a long input streams.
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
    writer = csv.writer(stream)
    writer.writerow(["id", "score", "turn_scores", "weakest_turn", "warnings"])
    writer.writerows(
        [to_spreadsheet_cell(own.id), own.score, json.dumps(own.turn_scores), own.weakest_turn, "; ".join(own.warnings)]
        for own in results
    )


def show_table(results: Iterable[DialogueScore], stream: TextIO) -> None:
    rows = (
        (
            own.id,
            format_figure(own.score),
            "-" if own.weakest_turn is None else f"{own.weakest_turn} ({format_figure(own.weakest_score)})",
            "; ".join(own.warnings),
        )
        for own in results
    )
    while block := list(islice(rows, TABLE_ROWS)):
        print_table(("id", "score", "weakest turn", "warnings" if any(row[3] for row in block) else ""), block, stream)


def run(arguments: argparse.Namespace) -> None:
    output = None if arguments.output == Path("-") else arguments.output
    suffix = Path(output.name.lower().removesuffix(".gz")).suffix if output else None
    if suffix in OTHER_FORMATS:
        raise InputError(f"{output}: scores are written as JSON Lines or CSV. Name the file NAME.jsonl or NAME.csv.")
    stdout = sys.stdout
    # What a library prints, as Ray does when it loses a worker, must not land among the results.
    with open_job(arguments, output) as job, redirect_stdout(sys.stderr):
        if output:
            with open_text(output) as stream:
                (write_csv if suffix == ".csv" else write_lines)(job.results(), stream)
        else:
            (show_table if stdout.isatty() else write_lines)(job.results(), stdout)
        stdout.flush()
        say(job.summary())
