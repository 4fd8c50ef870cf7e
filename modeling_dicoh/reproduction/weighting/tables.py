"""The results of the weighting experiments as Markdown, beside the published ones."""

import math
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from dataset_scripts.errors import InputError

from ...intervals import mean_estimate
from ..journal import Journal
from ..markdown import markdown_table
from .plan import BASELINE, MODELS, PUBLISHED, TITLES

RESULTS_FILE = "results.jsonl"
SWAPS_FILE = "swaps.jsonl"
Row = dict[str, Any]
RECALLS = ("recall@1", "recall@2", "recall@5")
GAIN = "@1 over equal weights (95%)"


def items_path(folder: Path, row: Row) -> Path:
    """The file with a cell's result on each test pair, which paired intervals need."""
    return folder / "items" / f"{row['corpus']}-{row['model']}-{row['seed']}-{row['test']}.npy"


class Cells:
    """The rows of one experiment on one test set, by model and seed."""

    def __init__(self, folder: Path, rows: Iterable[Row], corpus: str, test: str) -> None:
        own = [row for row in rows if (row["corpus"], row["test"]) == (corpus, test)]
        by_model = {model: {row["seed"]: row for row in own if row["model"] == model} for model in MODELS[corpus]}
        self.folder = folder
        self.rows = {model: seeds for model, seeds in by_model.items() if seeds}

    def mean(self, model: str, figure: str) -> float:
        return fmean(row[figure] for row in self.rows[model].values())

    def gain(self, model: str) -> list[float]:
        """The difference from equal weights and its interval: paired by test pair, over the seeds that both have."""
        seeds = sorted(self.rows.get(model, {}).keys() & self.rows.get(BASELINE, {}).keys())
        if model == BASELINE or not seeds:
            return []
        try:
            ours, theirs = (
                np.mean([np.load(items_path(self.folder, self.rows[name][seed])) for seed in seeds], axis=0)
                for name in (model, BASELINE)
            )
        except (OSError, ValueError) as error:
            raise InputError(f"{self.folder}: a file under items/ is missing or damaged. Use a new folder.") from error
        return [value for value in mean_estimate(ours - theirs) if value is not None]

    def recall_row(self, model: str) -> list[str]:
        firsts = [row[RECALLS[0]] for row in self.rows[model].values()]
        seeds = f"{len(firsts)}: {min(firsts):.3f} to {max(firsts):.3f}" if len(firsts) > 1 else "1"
        recalls = [f"{self.mean(model, figure):.3f}" for figure in RECALLS]
        return [TITLES[model], *recalls, _with_interval(self.gain(model), "+.3f"), seeds]


def _with_interval(values: Sequence[float], form: str) -> str:
    return "{} ({} to {})".format(*(format(value, form) for value in values)) if len(values) == 3 else ""


def _won_back(cells: Cells, model: str) -> str:
    gain, cost = cells.gain(model), cells.gain("no-noise")
    return f"{gain[0] / cost[0]:.0%}" if gain and cost and cost[0] > 0 and model != "no-noise" else ""


def _tables(folder: Path) -> Iterator[str]:
    rows = Journal(folder / RESULTS_FILE).rows
    header = ("", "@1", "@2", "@5", GAIN, "Seeds: range of @1")
    for test, name in (("cornell", "Cornell"), ("plays", "the plays")):
        cells = Cells(folder, rows, "subtitles", test)
        published = {model: ", ".join(f"{value:.2f}" for value in own) for model, own in PUBLISHED[test].items()}
        yield markdown_table(
            f"Recall_10 on {name}, trained on subtitles",
            (*header, "Published"),
            ([*cells.recall_row(model), published.get(model, "")] for model in cells.rows),
        )
    swaps = Journal(folder / SWAPS_FILE).rows
    yield markdown_table(
        "AUC for finding swapped responses",
        ("", "Cornell", "DailyDialog test"),
        (
            [TITLES[model], *(f"{row['auc']:.3f}" for row in swaps if row["model"] == model)]
            for model in dict.fromkeys(row["model"] for row in swaps)
        ),
    )
    cells = Cells(folder, rows, "swapped", "cornell")
    yield markdown_table(
        "Recall_10 on Cornell, trained with 40% of the responses swapped",
        (*header, "Won back"),
        ([*cells.recall_row(model), _won_back(cells, model)] for model in cells.rows),
    )
    cells = Cells(folder, rows, "swapped-generative", "cornell")
    yield markdown_table(
        "Perplexity on clean Cornell replies, tuned with 40% of the responses swapped",
        ("", "Perplexity", "Against equal weights (95%)"),
        (
            [
                TITLES[model],
                f"{cells.mean(model, 'perplexity'):.2f}",
                _with_interval([math.expm1(value) for value in cells.gain(model)], "+.1%"),
            ]
            for model in cells.rows
        ),
    )


def weighting_tables(folder: Path) -> str:
    """Every table for which the folder has results."""
    return "\n".join(filter(None, _tables(folder)))
