"""Give each reply a weight for training, from 0 to 1."""

import argparse
import json
from pathlib import Path

from dataset_scripts.atomic import open_text
from dataset_scripts.errors import InputError

from .arguments import add_inputs, add_model
from .job import open_job
from .terminal import say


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


def run(arguments: argparse.Namespace) -> None:
    from ..weighting.export import turn_weights, weighted_pairs, weighted_record

    if not arguments.output.name.lower().removesuffix(".gz").endswith((".jsonl", ".ndjson", ".json")):
        raise InputError(f"{arguments.output}: weights are written as JSON Lines. Name the file NAME.jsonl.")
    with open_job(arguments, arguments.output) as job, open_text(arguments.output) as stream:
        replies = 0
        for dialogue, result in job.scored_dialogues():
            weights = turn_weights(dialogue, result, arguments.role)
            replies += len(weights) - weights.count(None)
            if arguments.format == "records":
                stream.write(weighted_record(dialogue, weights))
            else:
                stream.writelines(json.dumps(pair) + "\n" for pair in weighted_pairs(dialogue, weights))
        say(f"{job.summary()} Replies weighed: {replies:,}.")
