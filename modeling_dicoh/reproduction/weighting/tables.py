"""Formats the results of the weighting experiments as Markdown, beside the published ones."""

import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from dataset_scripts.errors import InputError

from ...intervals import mean_estimate
from ..journal import Journal, Row
from ..markdown import format_seeds, format_table, join_tables
from .answers.tables import format_answer_tables
from .plan import BASELINE, MODELS, PUBLISHED_FIGURES, RESULTS_FILE, SWAPS_FILE, TITLES

RECALLS = ("recall@1", "recall@2", "recall@5")
RECALL_HEADER = ("", "@1", "@2", "@5", "@1 over equal weights (95%)", "Seeds: range of @1")
TEST_TITLES = {"cornell": "Cornell", "plays": "the plays"}


def locate_items(folder: Path, row: Row) -> Path:
    """Return the file that holds a row's result on each test exchange, which paired intervals need."""
    return folder / "items" / f"{row['corpus']}-{row['model']}-{row['seed']}-{row['test']}.npy"


class Results:
    """The results of one experiment on one test set.

    Args:
        folder: The folder of results.
        rows: All the rows of its results file.
        corpus: The experiment.
        test: The test set.

    Attributes:
        rows: The row of each seed, for each model that has any, in the order of the table.
    """

    def __init__(self, folder: Path, rows: Iterable[Row], corpus: str, test: str) -> None:
        self.folder = folder
        self.rows: dict[str, dict[int, Row]] = {}
        chosen = [row for row in rows if row["corpus"] == corpus and row["test"] == test]
        for model in MODELS[corpus]:
            by_seed = {row["seed"]: row for row in chosen if row["model"] == model}
            if by_seed:
                self.rows[model] = by_seed

    def average(self, model: str, figure: str) -> float:
        """Return the mean of a figure over a model's seeds."""
        return fmean(row[figure] for row in self.rows[model].values())

    def estimate_gain(self, model: str) -> list[float]:
        """Return a model's mean difference from equal weights, followed by the ends of its interval if it has one.

        The two are compared on each test exchange, over the seeds that both have. Without any, the list is empty.
        """
        seeds = sorted(self.rows.get(model, {}).keys() & self.rows.get(BASELINE, {}).keys())
        if model == BASELINE or not seeds:
            return []
        differences = self._average_items(model, seeds) - self._average_items(BASELINE, seeds)
        return [value for value in mean_estimate(differences) if value is not None]

    def _average_items(self, model: str, seeds: Sequence[int]) -> NDArray:
        paths = [locate_items(self.folder, self.rows[model][seed]) for seed in seeds]
        try:
            return np.mean([np.load(path) for path in paths], axis=0)
        except (OSError, ValueError) as error:
            raise InputError(f"{self.folder}: a file under items/ is missing or damaged. Use a new folder.") from error


def format_weighting_tables(folder: Path) -> str:
    """Return every table for which the folder has results."""
    rows = Journal(folder / RESULTS_FILE).rows
    tables = format_answer_tables(folder)
    tables.append(_format_run_together_table(Results(folder, rows, "run-together", "cornell")))
    tables += [_format_subtitles_table(Results(folder, rows, "subtitles", test), test) for test in TEST_TITLES]
    tables.append(_format_detection_table(Journal(folder / SWAPS_FILE).rows))
    tables.append(_format_swapped_table(Results(folder, rows, "swapped", "cornell")))
    tables.append(_format_generative_table(Results(folder, rows, "swapped-generative", "cornell")))
    return join_tables(tables)


def _format_run_together_table(results: Results) -> str:
    rows = []
    for model in results.rows:
        auc = f"{results.average(model, 'boundary_auc'):.3f}" if model == "weighting-model" else ""
        rows.append([*_format_recall_row(results, model), auc])
    title = "Recall_10 on Cornell, trained on other films of it that are run together"
    return format_table(title, (*RECALL_HEADER, "AUC for finding turn boundaries"), rows)


def _format_subtitles_table(results: Results, test: str) -> str:
    rows = []
    for model in results.rows:
        rows.append(_format_recall_row(results, model))
        if published := PUBLISHED_FIGURES[test].get(model):
            rows.append([f"*{TITLES[model]}, published*", *(f"*{recall:.2f}*" for recall in published), "", ""])
    return format_table(f"Recall_10 on {TEST_TITLES[test]}, trained on subtitles", RECALL_HEADER, rows)


def _format_detection_table(swaps: Sequence[Row]) -> str:
    aucs: dict[str, list[str]] = {}
    for row in swaps:
        aucs.setdefault(row["model"], []).append(f"{row['auc']:.3f}")
    rows = [[TITLES[model], *figures] for model, figures in aucs.items()]
    return format_table("AUC for finding swapped responses", ("", "Cornell", "DailyDialog test"), rows)


def _format_swapped_table(results: Results) -> str:
    rows = [[*_format_recall_row(results, model), _format_won_back(results, model)] for model in results.rows]
    title = "Recall_10 on Cornell, trained with 40% of the responses swapped"
    return format_table(title, (*RECALL_HEADER, "Won back"), rows)


def _format_generative_table(results: Results) -> str:
    rows = []
    for model in results.rows:
        perplexity = results.average(model, "perplexity")
        # The gain is in log perplexity, and is shown as a relative change of the perplexity.
        change = [math.expm1(value) for value in results.estimate_gain(model)]
        rows.append([TITLES[model], f"{perplexity:.2f}", _format_interval(change, "+.1%")])
    title = "Perplexity on clean Cornell replies, tuned with 40% of the responses swapped"
    return format_table(title, ("", "Perplexity", "Against equal weights (95%)"), rows)


def _format_recall_row(results: Results, model: str) -> list[str]:
    """Return a model's row under ``RECALL_HEADER``."""
    recalls = [f"{results.average(model, figure):.3f}" for figure in RECALLS]
    gain = _format_interval(results.estimate_gain(model), "+.3f")
    recalls_at_one = [row["recall@1"] for row in results.rows[model].values()]
    return [TITLES[model], *recalls, gain, format_seeds(recalls_at_one, ".3f")]


def _format_interval(estimate: Sequence[float], spec: str) -> str:
    """Return a value with its interval, or an empty string for an estimate that has no interval."""
    if len(estimate) != 3:
        return ""
    value, low, high = estimate
    return f"{value:{spec}} ({low:{spec}} to {high:{spec}})"


def _format_won_back(results: Results, model: str) -> str:
    """Return the share of the recall lost to the swaps that a model's weights win back."""
    gain = results.estimate_gain(model)
    lost = results.estimate_gain("no-noise")
    if model != "no-noise" and gain and lost and lost[0] > 0:
        return f"{gain[0] / lost[0]:.0%}"
    return ""
