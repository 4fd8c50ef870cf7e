"""Score conversations, and find where and why they break."""

import argparse
import sys
from collections.abc import Callable, Iterable
from contextlib import redirect_stdout
from itertools import islice
from pathlib import Path
from typing import TextIO

from dataset_scripts.atomic import is_stream, open_text
from dataset_scripts.errors import InputError
from dataset_scripts.source import strip_compression

from ..scoring.result import DialogueScore
from .arguments import add_inputs, add_model, add_ray
from .job import Job, open_job
from .terminal import format_count, format_figure, print_table, say

TABLE_ROWS = 1000  # Each such block is aligned by itself, so that a long input streams.
HEADER = ("id", "score", "weakest turn", "breaks", "warnings")  # An empty column is left out.
OTHER_FORMATS = (".parquet", ".xlsx", ".xls", ".tsv", ".html", ".zip")
Writer = Callable[[Iterable[DialogueScore], TextIO], None]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--output", type=Path, metavar="FILE", help="JSON Lines, or CSV if so named (default: standard output)"
    )
    parser.add_argument("--resume", action="store_true", help="go on with a run for FILE that was stopped")
    add_inputs(parser)
    add_model(parser)
    add_ray(parser)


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


def _write_with_progress(job: Job, output: Path, write: Writer) -> None:
    """Score into a file in such a way that the run can be stopped, and go on later."""
    from ..scoring.resuming import open_progress

    with open_progress(output) as progress:
        done = format_count(progress.done, "dialogue")
        if job.arguments.resume:
            say(f"Going on after {done}." if progress.done else f"{output} has no unfinished run, so this begins one.")
        elif progress.done:
            say(f"Starting again, without the scores of {done} from the last run. To keep them, use --resume.")
        try:
            with open_text(output, within=progress.folder) as stream:
                write(job.resume(progress), stream)
        except BaseException:
            if job.has_wrong_role:
                progress.clear()
            if progress.has_grown:
                say(f"The scores of {format_count(progress.done, 'dialogue')} are kept. To go on, add --resume.")
            raise


def run(arguments: argparse.Namespace) -> None:
    from ..scoring.score_files import write_csv, write_lines

    output = None if arguments.output == Path("-") else arguments.output
    suffix = Path(strip_compression(output.name.lower())).suffix if output else None
    if suffix in OTHER_FORMATS:
        raise InputError(f"{output}: scores are written as JSON Lines or CSV. Name the file NAME.jsonl or NAME.csv.")
    can_resume = output and not is_stream(output) and not arguments.ray
    if arguments.resume and not can_resume:
        raise InputError("--resume goes on with a file that was begun on one machine. Give -o FILE, and no --ray.")
    stdout = sys.stdout
    # What a library prints, as Ray does when it loses a worker, must not land among the results.
    with open_job(arguments, output) as job, redirect_stdout(sys.stderr):
        write = write_csv if suffix == ".csv" else write_lines
        if output and can_resume:
            _write_with_progress(job, output, write)
        elif output:
            with open_text(output) as stream:
                write(job.results(), stream)
        elif stdout.isatty():
            show_table(job.results(), stdout)
        else:
            write_lines(job.results(), stdout)
        stdout.flush()
        say(job.summary())
