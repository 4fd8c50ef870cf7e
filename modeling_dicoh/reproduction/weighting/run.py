"""The experiments on instance weighting, a cell at a time. A second run skips the cells that are done."""

import logging
import math
import time
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.metrics import roc_auc_score

from ...evaluation.recall import RANKS, draw_candidates, recall_credits, tfidf_scores
from ...reply_models.preprocessing import EncodedExchange
from ..journal import Journal, check_settings
from .bench import Bench, stored
from .films import pairs_of, sample, with_swaps
from .generative import tuned_losses
from .plan import MODELS, WeightingSettings
from .tables import RESULTS_FILE, SWAPS_FILE, items_path

logger = logging.getLogger(__name__)
WEIGHER_OF = {"best-half": "weighting-model", "best-half-default": "default-checkpoint"}


def training_pairs(bench: Bench, corpus: str, model: str) -> list[EncodedExchange]:
    if model == "high-quality":
        return list(bench.high_quality.train)
    if model == "no-noise":
        return bench.preprocessor.encode(pairs_of(bench.films.cornell["controlled"]))
    pairs, weights = bench.noisy[corpus], bench.weights(WEIGHER_OF.get(model, model), corpus)
    if model in WEIGHER_OF:
        return [pairs[index] for index in sorted(np.argsort(-weights, kind="stable")[: len(pairs) // 2])]
    return [pair._replace(weight=weight) for pair, weight in zip(pairs, weights.tolist(), strict=True)]


def _retrieval(bench: Bench, corpus: str, model: str, seed: int) -> Iterator[tuple[dict[str, Any], NDArray]]:
    pairs = training_pairs(bench, corpus, "equal" if model == "tf-idf" else model)
    scorer = None if model == "tf-idf" else bench.dual_encoder(f"{corpus}-{model}-{seed}", pairs, seed)
    for name in ("cornell", "plays") if corpus == "subtitles" else ("cornell",):
        test = bench.tests[name]
        candidates = draw_candidates([pair.response for pair in test])
        scores = scorer.candidate_scores(test, candidates) if scorer else tfidf_scores(pairs, test, candidates)
        recall = {f"recall@{rank}": float(recall_credits(scores, rank).mean()) for rank in RANKS}
        yield {"test": name, "training_pairs": len(pairs), "test_pairs": len(test)} | recall, recall_credits(scores, 1)


def _generative(bench: Bench, model: str) -> Iterator[tuple[dict[str, Any], NDArray]]:
    weighted = zip(bench.swapped[0], bench.weights(model, "swapped").tolist(), strict=True)
    pairs = sample([pair._replace(weight=weight) for pair, weight in weighted], bench.settings.generative_pairs)
    test = sample(pairs_of(bench.films.cornell["test"]), bench.settings.generative_test_pairs)
    losses = tuned_losses(pairs, test, bench.settings, bench.device)
    sizes = {"training_pairs": len(pairs), "test_pairs": len(test)}
    yield {"test": "cornell", **sizes, "perplexity": math.exp(losses.mean())}, losses


def _find_swaps(bench: Bench, weigher: str) -> Iterator[dict[str, Any]]:
    daily, is_true = with_swaps(pairs_of(bench.films.dailydialog_test))
    for test, labels, weights in (
        ("cornell", bench.swapped[1], bench.weights(weigher, "swapped")),
        ("dailydialog", is_true, bench.weigh(weigher, "swapped", daily)),
    ):
        yield {"model": weigher, "test": test, "pairs": len(labels), "auc": float(roc_auc_score(labels, weights))}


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
    """Fill the chosen cells. Every cell gets its first seed before any gets a second."""
    bench = Bench(data, folder, settings, device)
    check_settings(folder, "weighting", settings.model_dump(mode="json"))
    results, swaps = Journal(folder / RESULTS_FILE), Journal(folder / SWAPS_FILE)
    for weigher in WEIGHER_OF.values():
        if "swapped" in corpora and weigher in models and all(row["model"] != weigher for row in swaps.rows):
            swaps.extend(_find_swaps(bench, weigher))
    done = {(row["corpus"], row["model"], row["seed"]) for row in results.rows}
    cells = [
        (corpus, model, seed)
        for seed in range(seeds)
        for corpus in corpora
        for model in MODELS[corpus]
        # TF-IDF has no chance in it, and the generative test is too dear to repeat.
        if model in models and not (seed and (model == "tf-idf" or corpus == "swapped-generative"))
        if (corpus, model, seed) not in done
    ]
    for number, (corpus, model, seed) in enumerate(cells, start=1):
        logger.info("Cell %d of %d: %s, %s, seed %d", number, len(cells), corpus, model, seed)
        start, rows = time.monotonic(), []
        is_generative = corpus == "swapped-generative"
        for figures, items in _generative(bench, model) if is_generative else _retrieval(bench, corpus, model, seed):
            rows.append({"corpus": corpus, "model": model, "seed": seed} | figures)
            items_path(folder, rows[-1]).unlink(missing_ok=True)
            stored(items_path(folder, rows[-1]), items.copy)
        results.extend(row | {"seconds": round(time.monotonic() - start)} for row in rows)
