"""Runs the experiments on instance weighting, a cell at a time. A second run skips the cells that are done."""

import logging
import math
import time
from collections.abc import Callable, Collection, Iterator
from functools import partial
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.metrics import roc_auc_score

from ...evaluation.recall import RANKS, draw_candidates, recall_credits, tfidf_scores
from ...reply_models.preprocessing import EncodedExchange
from ..journal import Journal, Row, check_settings
from .answers.run import run_answer_cells
from .bench import Bench, save_array
from .films import list_exchanges, sample_exchanges, swap_responses
from .generative import tune_and_measure
from .plan import BASELINE, RESULTS_FILE, SWAPS_FILE, WEIGHERS, Cell, WeightingSettings, plan_cells
from .tables import locate_items

logger = logging.getLogger(__name__)
WEIGHER_OF_BEST_HALF = {"best-half": "weighting-model", "best-half-default": "default-checkpoint"}


class Outcome(NamedTuple):
    """How a cell's model did on one test set."""

    figures: Row
    items: NDArray  # The result on each test exchange.


def reproduce_weighting(
    data: Path,
    folder: Path,
    settings: WeightingSettings,
    *,
    corpora: Collection[str],
    models: Collection[str],
    seeds: int,
    device: torch.device,
) -> None:
    """Run the chosen cells that have no result yet, and store each one's results as soon as it ends.

    Args:
        data: The data folder, laid out as in ``docs/data.md``.
        folder: A new folder, or one that holds results from the same settings.
        settings: The recipe and the sizes.
        corpora: The experiments to run, each named for what it trains on.
        models: The rows to fill in those experiments.
        seeds: How many seeds each model gets.
        device: Where to train and to weigh.
    """
    bench = Bench(data, folder, settings, device)
    # The experiment on answers has a folder of its own, and checks its settings there.
    check_settings(folder, "weighting", settings.model_dump(mode="json", exclude={"answers"}))
    results = Journal(folder / RESULTS_FILE)
    swaps = Journal(folder / SWAPS_FILE)
    if "swapped" in corpora:
        measured = {row["model"] for row in swaps.rows}
        for weigher in WEIGHERS:
            if weigher in models and weigher not in measured:
                swaps.extend(_measure_swap_detection(bench, weigher))

    done = {Cell(row["corpus"], row["model"], row["seed"]) for row in results.rows}
    planned = list(plan_cells(corpora, models, seeds))
    cells = [cell for cell in planned if not cell.is_on_answers and cell not in done]
    for number, cell in enumerate(cells, start=1):
        logger.info("Cell %d of %d: %s, %s, seed %d", number, len(cells), cell.corpus, cell.model, cell.seed)
        results.extend(_run_cell(bench, cell))
    if on_answers := [cell for cell in planned if cell.is_on_answers]:
        run_answer_cells(data, folder, settings, on_answers, device)


def _measure_swap_detection(bench: Bench, weigher: str) -> Iterator[Row]:
    """Yield the AUC with which a weigher tells true responses from swapped ones, in Cornell and in DailyDialog."""
    dailydialog = swap_responses(list_exchanges(bench.films.dailydialog_test))
    tests = [
        ("cornell", bench.swapped.is_true, bench.load_or_weigh(weigher, "swapped")),
        ("dailydialog", dailydialog.is_true, bench.weigh(weigher, "swapped", dailydialog.exchanges)),
    ]
    for test, is_true, weights in tests:
        yield {"model": weigher, "test": test, "pairs": len(is_true), "auc": float(roc_auc_score(is_true, weights))}


def _run_cell(bench: Bench, cell: Cell) -> list[Row]:
    """Train and test a cell's model, save its result on each test exchange, and return a row for each test set."""
    start = time.monotonic()
    run = _run_generative if cell.is_generative else _run_retrieval
    rows = []
    for outcome in run(bench, cell):
        row = cell._asdict() | outcome.figures
        path = locate_items(bench.folder, row)
        path.unlink(missing_ok=True)
        save_array(path, outcome.items)
        rows.append(row)
    seconds = round(time.monotonic() - start)
    return [row | {"seconds": seconds} for row in rows]


def _run_retrieval(bench: Bench, cell: Cell) -> Iterator[Outcome]:
    score_candidates: Callable[..., NDArray]
    if cell.model == "tf-idf":
        train = _choose_training_exchanges(bench, cell.corpus, BASELINE)
        score_candidates = partial(tfidf_scores, train)
    else:
        train = _choose_training_exchanges(bench, cell.corpus, cell.model)
        scorer = bench.train_dual_encoder(f"{cell.corpus}-{cell.model}-{cell.seed}", train, cell.seed)
        score_candidates = scorer.candidate_scores

    test_names = ["cornell"]
    if cell.corpus == "subtitles":
        test_names.append("plays")
    for name in test_names:
        test = bench.tests[name]
        scores = score_candidates(test, draw_candidates([exchange.response for exchange in test]))
        figures: Row = {"test": name, "training_pairs": len(train), "test_pairs": len(test)}
        for rank in RANKS:
            figures[f"recall@{rank}"] = float(recall_credits(scores, rank).mean())
        if cell.corpus == "run-together" and cell.model == "weighting-model":
            weights = bench.load_or_weigh(cell.model, cell.corpus)
            figures["boundary_auc"] = float(roc_auc_score(bench.run_together.is_reply, weights))
        yield Outcome(figures, recall_credits(scores, 1))


def _choose_training_exchanges(bench: Bench, corpus: str, model: str) -> list[EncodedExchange]:
    """Return the exchanges that a row of the table is trained on, with their weights."""
    if model == "high-quality":
        return list(bench.high_quality.train)
    if model == "no-noise":
        return bench.preprocessor.encode(list_exchanges(bench.films.cornell["controlled"]))
    exchanges = bench.encode_noisy(corpus)
    if model == "true-turns":
        return list(compress(exchanges, bench.run_together.is_reply))
    if model in WEIGHER_OF_BEST_HALF:
        weights = bench.load_or_weigh(WEIGHER_OF_BEST_HALF[model], corpus)
        best_first = np.argsort(-weights, kind="stable")
        return [exchanges[index] for index in sorted(best_first[: len(exchanges) // 2])]
    weights = bench.load_or_weigh(model, corpus)
    return [exchange._replace(weight=weight) for exchange, weight in zip(exchanges, weights.tolist(), strict=True)]


def _run_generative(bench: Bench, cell: Cell) -> Iterator[Outcome]:
    weights = bench.load_or_weigh(cell.model, "swapped").tolist()
    weighted = []
    for exchange, weight in zip(bench.swapped.exchanges, weights, strict=True):
        weighted.append(exchange._replace(weight=weight))
    train = sample_exchanges(weighted, bench.settings.generative_pairs)
    test = sample_exchanges(list_exchanges(bench.films.cornell["test"]), bench.settings.generative_test_pairs)
    losses = tune_and_measure(train, test, bench.settings, bench.device)
    perplexity = math.exp(losses.mean())
    figures = {"test": "cornell", "training_pairs": len(train), "test_pairs": len(test), "perplexity": perplexity}
    yield Outcome(figures, losses)
