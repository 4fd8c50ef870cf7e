"""Give each reply a weight for training, from 0 to 1."""

import argparse
import json
from collections.abc import Iterator
from itertools import tee
from pathlib import Path
from typing import TYPE_CHECKING

from dataset_scripts.atomic import open_text
from dataset_scripts.dialogue import Dialogue
from dataset_scripts.errors import InputError
from dataset_scripts.source import strip_compression

from ..curation.weighing import make_weighted_exchanges, make_weighted_record, weigh_turns
from ..reply_models.stored_weights import Weights
from .arguments import add_inputs, add_model
from .job import Job, open_job
from .terminal import format_count, say

if TYPE_CHECKING:
    from ..reply_models.scorer import PairScorer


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


def _weigh_dialogues(job: Job, scorer: "PairScorer | None") -> Iterator[tuple[Dialogue, Weights]]:
    """Yield each dialogue with its weights, from a reply model if there is one, and otherwise from turn scores."""
    role = job.arguments.role
    if scorer:
        dialogues, to_weigh = tee(job.dialogues())
        yield from job.with_progress(zip(dialogues, scorer.stream(to_weigh, role=role), strict=True))
    else:
        for dialogue, result in job.scored_dialogues():
            yield dialogue, weigh_turns(dialogue, result, role)


def _summarize(job: Job, replies: int, weight_sum: float) -> str:
    parts = [f"Weighed {format_count(job.total, 'dialogue')}", f"replies: {replies:,}"]
    if replies:
        parts.append(f"mean weight {weight_sum / replies:.2f}")
    if job.unknown:
        parts.append(f"{format_count(job.unknown, 'dialogue')} mostly unknown words")
    return "; ".join(parts) + "."


def run(arguments: argparse.Namespace) -> None:
    if not strip_compression(arguments.output.name.lower()).endswith((".jsonl", ".ndjson", ".json")):
        raise InputError(f"{arguments.output}: weights are written as JSON Lines. Name the file NAME.jsonl.")
    with open_job(arguments, arguments.output) as job, open_text(arguments.output) as stream:
        replies, weight_sum = 0, 0.0
        pair_scorer = job.load_pair_scorer()
        for dialogue, weights in _weigh_dialogues(job, pair_scorer):
            replies += len(weights) - weights.count(None)
            weight_sum += sum(filter(None, weights))
            if arguments.format == "records":
                stream.write(make_weighted_record(dialogue, weights))
            else:
                for exchange in make_weighted_exchanges(dialogue, weights):
                    stream.write(json.dumps(exchange) + "\n")
        if arguments.role and job.total > 1 and not replies:
            raise InputError(f"no dialogue has a reply by {arguments.role!r}. Give --role a speaker of the input.")
        say(f"{_summarize(job, replies, weight_sum)} {job.describe_model()}")
