"""Give each reply a weight for training, from 0 to 1."""

import argparse
import json
from collections.abc import Iterator
from itertools import tee
from pathlib import Path

from dataset_scripts.atomic import open_text
from dataset_scripts.dialogue import Dialogue
from dataset_scripts.errors import InputError

from ..curation.weighing import make_weighted_exchanges, make_weighted_record, weigh_turns
from ..reply_models.stored_weights import Weights
from .arguments import add_inputs, add_model
from .job import Job, load_pair_scorer, open_job
from .terminal import format_count, say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="FILE", help="JSON Lines")
    parser.add_argument(
        "--format",
        choices=("pairs", "records"),
        default="pairs",
        help="pairs: a line for each reply, with its context (the default); records: each record, plus turn_weights",
    )
    add_inputs(parser)
    add_model(parser)


def _weighed(job: Job) -> Iterator[tuple[Dialogue, Weights]]:
    role = job.arguments.role
    if scorer := load_pair_scorer(job.arguments):
        dialogues, to_weigh = tee(job.dialogues())
        yield from job.with_progress(zip(dialogues, scorer.stream(to_weigh, role=role), strict=True))
    else:
        yield from ((dialogue, weigh_turns(dialogue, result, role)) for dialogue, result in job.scored_dialogues())


def run(arguments: argparse.Namespace) -> None:
    if not arguments.output.name.lower().removesuffix(".gz").endswith((".jsonl", ".ndjson", ".json")):
        raise InputError(f"{arguments.output}: weights are written as JSON Lines. Name the file NAME.jsonl.")
    with open_job(arguments, arguments.output) as job, open_text(arguments.output) as stream:
        replies, total = 0, 0.0
        for dialogue, weights in _weighed(job):
            replies += len(weights) - weights.count(None)
            total += sum(filter(None, weights))
            if arguments.format == "records":
                stream.write(make_weighted_record(dialogue, weights))
            else:
                stream.writelines(json.dumps(pair) + "\n" for pair in make_weighted_exchanges(dialogue, weights))
        if arguments.role and job.total > 1 and not replies:
            raise InputError(f"no dialogue has a reply by {arguments.role!r}. Give --role a speaker of the input.")
        parts = [f"Weighed {format_count(job.total, 'dialogue')}", f"replies: {replies:,}"]
        parts += [f"mean weight {total / replies:.2f}"] if replies else []
        parts += [f"{format_count(job.unknown, 'dialogue')} mostly unknown words"] if job.unknown else []
        say("; ".join(parts) + ".")
