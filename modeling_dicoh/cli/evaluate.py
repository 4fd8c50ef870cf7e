"""Measure a model on perturbed dialogues, or against people's ratings."""

import argparse
import json
from dataclasses import asdict
from pathlib import Path

from dataset_scripts.atomic import open_text
from dataset_scripts.perturbed.perturbations import PERTURBATIONS
from dataset_scripts.splits import SPLITS

from ..evaluation.measurement import Measurement
from .arguments import add_inputs, add_model, add_pair_settings
from .job import load_pair_scorer, open_job
from .terminal import format_figure, format_interval, print_table, say

HEADER = ("input", "split", "task", "measure", "count", "value", "95% interval", "length baseline")
MEASURES = {"accuracy": "accuracy (%)", "spearman": "Spearman", "recall": "recall"}
OVERLAP_NOTES = {
    "dailydialog_plusplus_dev": "945 of its 1,028 contexts",
    "grade_dailydialog_turns": "66 of its 300 items",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="also write the figures as JSON Lines")
    parser.add_argument(
        "--split",
        choices=(*SPLITS, "all"),
        help="(default: test; all for dialogues without splits that the model was not trained on)",
    )
    parser.add_argument("--perturbation", action="append", choices=PERTURBATIONS, help="(default: all four)")
    parser.add_argument(
        "--rated",
        choices=("turn", "dialogue"),
        help='measure against each "rating", which is of the last turn or of the dialogue '
        "(default, where every record has one: turn for a file named *_turns)",
    )
    add_pair_settings(parser)
    add_inputs(parser, "dialogues, pairs or a rated set: ")
    add_model(parser, role=False)


def format_row(result: Measurement) -> tuple[str, ...]:
    digits = 1 if result.metric == "accuracy" else 2
    return (
        result.corpus,
        result.split if result.variant == "all" else f"{result.split}, {result.variant}",
        result.task,
        MEASURES[result.metric],
        f"{result.count:,}",
        format_figure(result.value, digits),
        format_interval(result.low, result.high, digits),
        format_figure(result.length_baseline, digits),
    )


def run(arguments: argparse.Namespace) -> None:
    with open_job(arguments, arguments.output) as job:
        from ..evaluation.run import Protocol, evaluate

        protocol = Protocol(
            split=arguments.split,
            rated=arguments.rated,
            perturbations=list(dict.fromkeys(arguments.perturbation or PERTURBATIONS)),
            min_utterances=arguments.min_utterances,
            whole_turns=arguments.whole_turns,
            seed=arguments.seed,
        )
        if scorer := load_pair_scorer(arguments):
            from ..evaluation.retrieval import evaluate_retrieval

            results = list(evaluate_retrieval(scorer, job.sources, protocol, job.options))
        else:
            results = list(evaluate(job.scorer, job.sources, protocol, job.options))
        columns = None if any(result.length_baseline is not None for result in results) else -1
        print_table(HEADER[:columns], [format_row(result)[:columns] for result in results])
        for name in sorted(OVERLAP_NOTES.keys() & {result.corpus for result in results}):
            say(f"{name}: {OVERLAP_NOTES[name]} are in DailyDialog's training split.")
        if arguments.output:
            with open_text(arguments.output) as stream:
                stream.writelines(json.dumps(asdict(result)) + "\n" for result in results)
