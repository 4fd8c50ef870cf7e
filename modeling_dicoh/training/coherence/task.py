"""Defines the task of training a coherence model, with either head."""

import math
from collections.abc import Sequence
from itertools import chain
from random import Random
from statistics import fmean
from typing import Any

import torch
from accelerate import Accelerator
from accelerate.utils import gather_object
from torch import nn

from dataset_scripts.sheets import is_from_sheet

from ...evaluation.accuracy import rank_pair_groups
from ...evaluation.turn_ratings import TASK as RATED_TASK
from ...evaluation.turn_ratings import collect_rated_replies, compute_auc
from ...scoring.scorer import Scorer
from ...storage.seen import list_hashes
from ..provenance import CorpusUse, describe_use
from ..recipe import Recipe
from .batches import BatchMaker, TrainingBatch
from .calibration import calibrate
from .corpus import Corpus, digest_corpora
from .epochs import Step, plan_epoch
from .objectives import PaperObjective, ReaderObjective, TurnObjective
from .threshold import count_rarer_kind, report_threshold

CHANCE = 50.0  # The accuracy where validation has nothing to compare. The last epoch is then kept.


def _describe_use(corpus: Corpus) -> CorpusUse:
    """A sheet's validation dialogues choose the epoch and the threshold, so they count as seen too."""
    use = describe_use(corpus.name, corpus.fingerprint, corpus.train)
    rated = [turns for turns in corpus.train if any(turn.rating is not None for turn in turns)]
    rated += [dialogue.utterances for dialogue in corpus.rated_validation if is_from_sheet(dialogue)]
    return use._replace(rated_hashes=list(chain.from_iterable(map(list_hashes, rated))))


class CoherenceTask:
    """Gives the training loop a coherence model's steps, batches, loss and validation."""

    def __init__(self, scorer: Scorer, corpora: Sequence[Corpus], recipe: Recipe) -> None:
        self.scorer, self.corpora, self.recipe = scorer, corpora, recipe
        self.model, self.tokenizer = scorer.model, scorer.tokenizer
        self.model.get_input_embeddings().requires_grad_(False)
        self.objective: nn.Module = PaperObjective(self.model)
        if recipe.reader_only:
            self.objective = ReaderObjective(self.model)
        elif self.model.config.has_turn_scores:
            self.objective = TurnObjective(self.model, recipe)
        self.uses = [_describe_use(corpus) for corpus in corpora]
        self.digest = digest_corpora(corpora)
        self._make_batch = BatchMaker(corpora, recipe, scorer)

    def plan(self, epoch: int) -> list[Step]:
        return plan_epoch(self.corpora, self.recipe, epoch)

    def batch(self, step: Step, rng: Random, device: torch.device) -> TrainingBatch:
        return self._make_batch(step, rng, device)

    def validate(self, accelerator: Accelerator) -> dict[str, Any]:
        """Calibrate the model, then measure its accuracy by corpus, on each perturbation and on rated replies."""
        breaks = None
        if self.model.config.has_turn_scores:
            breaks = calibrate(self.scorer, self.corpora, self.recipe.break_precision)
        results: dict[str, dict[str, float]] = {}
        for corpus in self.corpora:
            for kind, groups in corpus.validation.items():
                share = groups[accelerator.process_index :: accelerator.num_processes]
                ranked = rank_pair_groups(self.scorer, share)
                if accuracies := gather_object([float(credits.mean()) for credits in ranked]):
                    results.setdefault(corpus.name, {})[kind] = 100 * fmean(accuracies)
        on_perturbations = [fmean(by_kind.values()) for by_kind in results.values()]

        on_ratings, weights = [], []
        for corpus in self.corpora:
            replies = collect_rated_replies(self.scorer, corpus.rated_validation)
            auc = 100 * compute_auc(replies.scores, replies.ratings)  # How often a sound reply beats a broken one.
            if not math.isnan(auc):
                results.setdefault(corpus.name, {})[RATED_TASK] = auc
                on_ratings.append(auc)
                weights.append(count_rarer_kind(replies.ratings))  # An AUC on a handful is mostly chance.
        halves = [fmean(on_perturbations)] if on_perturbations else []
        if on_ratings:
            halves.append(fmean(on_ratings, weights))
        return {"accuracy": fmean(halves or [CHANCE]), "validation": results, "breaks": breaks}

    def finish(self, best_epoch: dict[str, Any], is_main_process: bool) -> None:
        """Store the threshold that was fitted to the weights that are kept."""
        config, breaks = self.model.config, best_epoch.get("breaks")
        if breaks:
            config.threshold = breaks["threshold"]
        if config.has_turn_scores and is_main_process and "breaks" in best_epoch:  # Format version 1 fitted none.
            report_threshold(breaks, config.threshold)
