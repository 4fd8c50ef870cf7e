"""Formats the results of the experiment on answers as Markdown."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from ....evaluation.rules import measure_variety
from ....intervals import mean_estimate
from ...journal import Journal, Row
from ...markdown import format_seeds, format_table
from ..plan import BASELINE
from .labels import DOUBTFUL_FIT, read_fits
from .plan import CEILING, FOLDER, RUNS_FILE, SPLITS, TITLES

LEAST_VARIETY = 0.75  # A reply loops if a smaller share of its word 4-grams is distinct.
BROKEN_HEADER = ("", "Broken", "Against equal weights, in points (95%)", "Won back", "Seeds: range")
COUNTED_HEADER = ("", "Answers tuned on", "Loops", "Ends by itself", "Loss on sound answers")
BrokenBySeed = dict[int, NDArray]  # For each seed, whether the reply to each prompt is broken.


def format_answer_tables(output: Path) -> list[str]:
    """Return the tables for the test prompts and for the validation prompts. One without results is empty."""
    rows = Journal(output / FOLDER / RUNS_FILE).rows
    fits = read_fits(output / FOLDER)
    tables = []
    for corpus, split in SPLITS.items():
        runs = {}
        for model in TITLES:
            if found := [row for row in rows if row["corpus"] == corpus and row["model"] == model]:
                runs[model] = found
        tables.append(_format_broken_table(f"Broken answers to the {split} prompts, model-labelled", runs, fits))
        counted = [[TITLES[model], *_format_counts(found)] for model, found in runs.items()]
        tables.append(format_table(f"Other measures on the {split} prompts", COUNTED_HEADER, counted))
    return tables


def _mark_broken(runs: Sequence[Row], fits: Mapping[str, int]) -> BrokenBySeed:
    """Tell which replies are broken, in the runs whose replies are all labelled."""
    broken = {}
    for run in runs:
        digests = [reply["digest"] for reply in sorted(run["replies"], key=lambda reply: reply["prompt_id"])]
        if all(digest in fits for digest in digests):
            broken[run["seed"]] = np.array([fits[digest] < DOUBTFUL_FIT for digest in digests], dtype=float)
    return broken


def _compare(broken: BrokenBySeed, baseline: BrokenBySeed) -> NDArray | None:
    """Return the change in the share of broken replies to each prompt, over the seeds that both have, if any."""
    changes = [broken[seed] - baseline[seed] for seed in sorted(broken.keys() & baseline.keys())]
    return np.mean(changes, axis=0) if changes else None


def _format_broken_table(title: str, runs: Mapping[str, Sequence[Row]], fits: Mapping[str, int]) -> str:
    broken = {model: _mark_broken(found, fits) for model, found in runs.items()}
    baseline = broken.get(BASELINE, {})
    ceiling = _compare(broken.get(CEILING, {}), baseline)
    rows = []
    for model, by_seed in broken.items():
        if not by_seed:
            continue
        shares = [marks.mean() for marks in by_seed.values()]
        interval, won_back = "", ""
        change = _compare(by_seed, baseline)
        if model != BASELINE and change is not None:
            value, low, high = mean_estimate(100 * change)
            interval = f"{value:+.1f}" if low is None else f"{value:+.1f} ({low:+.1f} to {high:+.1f})"
            if model != CEILING and ceiling is not None and ceiling.mean() < 0:
                won_back = f"{change.mean() / ceiling.mean():.0%}"
        rows.append([TITLES[model], f"{fmean(shares):.1%}", interval, won_back, format_seeds(shares, ".1%")])
    return format_table(title, BROKEN_HEADER, rows)


def _format_counts(runs: Sequence[Row]) -> list[str]:
    """Return the cells under ``COUNTED_HEADER``, which need no labels."""
    replies = [reply for run in runs for reply in run["replies"]]
    loops = fmean(measure_variety(reply["reply"]) < LEAST_VARIETY for reply in replies)
    ends = fmean(reply["has_ended"] for reply in replies)
    loss = "" if runs[0]["loss"] is None else f"{fmean(run['loss'] for run in runs):.3f}"
    return [str(runs[0]["training_answers"]), f"{loops:.1%}", f"{ends:.1%}", loss]
