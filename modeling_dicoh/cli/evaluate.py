"""Measure a model against ratings, and on perturbed dialogues."""

import argparse
import json
from dataclasses import asdict
from pathlib import Path

from dataset_scripts.atomic import open_text
from dataset_scripts.perturbed.perturbations import PERTURBATIONS
from dataset_scripts.splits import SPLITS

from ..evaluation.measurement import Measurement
from ..plain_text import to_one_line
from .arguments import add_inputs, add_model, add_pair_settings
from .job import open_job
from .terminal import format_figure, format_interval, print_table, say

HEADER = ("input", "split", "task", "measure", "count", "value", "95% interval", "length baseline", "three rules")
THRESHOLD_HEADER = (
    "threshold",
    "precision (%)",
    "95% interval",
    "by the rules",
    "by length",
    "recall (%)",
    "95% interval",
    "by the rules",
    "by length",
)
MEASURES = {
    "accuracy": "accuracy (%)",
    "spearman": "Spearman",
    "recall": "recall",
    "auc": "AUC",
    "precision": "precision (%)",
    "breaks-caught": "recall (%)",
    "right-reason": "right reason (%)",
}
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
    digits = 1 if "%" in MEASURES[result.metric] else 2
    at_threshold = "" if result.threshold is None else f" at {result.threshold:.2g}"
    return (
        result.corpus,
        result.split if result.variant == "all" else f"{result.split}, {result.variant}",
        result.task,
        MEASURES[result.metric] + at_threshold,
        f"{result.count:,}",
        format_figure(result.value, digits),
        format_interval(result.low, result.high, digits),
        format_figure(result.length_baseline, digits),
        format_figure(result.rules_baseline, digits),
    )


def print_figures(results: list[Measurement]) -> None:
    """Print a row for each figure. A baseline that no figure has gets no column."""
    results = [result for result in results if result.variant != "other-threshold"]
    columns = len(HEADER)
    if all(result.rules_baseline is None for result in results):
        columns -= 1 + all(result.length_baseline is None for result in results)
    print_table(HEADER[:columns], [format_row(result)[:columns] for result in results])


def print_thresholds(results: list[Measurement]) -> None:
    """Print precision and recall by threshold, in a table for each input that has rated replies."""
    tables: dict[str, dict[float, list[str]]] = {}
    for result in results:
        if result.metric in ("precision", "breaks-caught") and result.threshold is not None:
            label = f"{result.threshold:.2g}" + (" (stored)" if result.variant == "all" else "")
            row = tables.setdefault(result.corpus, {}).setdefault(result.threshold, [label])
            row += [format_figure(result.value, 1), format_interval(result.low, result.high, 0)]
            row += [format_figure(value, 1) for value in (result.rules_baseline, result.length_baseline)]
    for corpus, rows in tables.items():
        print(f"\n{to_one_line(corpus)}, by threshold. The baselines flag as many replies as the model does.")
        print_table(THRESHOLD_HEADER, [rows[threshold] for threshold in sorted(rows)])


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
        if scorer := job.load_pair_scorer():
            from ..evaluation.retrieval import evaluate_retrieval

            results = list(evaluate_retrieval(scorer, job.sources, protocol, job.options))
        else:
            results = list(evaluate(job.scorer, job.sources, protocol, job.options))
        print_figures(results)
        print_thresholds(results)
        say(job.describe_model())
        for name in sorted(OVERLAP_NOTES.keys() & {result.corpus for result in results}):
            say(f"{name}: {OVERLAP_NOTES[name]} are in DailyDialog's training split.")
        if arguments.output:
            with open_text(arguments.output) as stream:
                stream.writelines(json.dumps(asdict(result)) + "\n" for result in results)
