"""Defines the tasks of training the weighting model and the Dual Encoder."""

import math
from collections.abc import Sequence
from hashlib import sha256
from random import Random
from typing import Any

import torch
from accelerate import Accelerator
from sklearn.metrics import roc_auc_score
from torch import Tensor, nn
from torch.nn.functional import softplus

from ...evaluation.recall import CANDIDATES, draw_candidates, recall_credits
from ...model.modeling_pairs import PairModel
from ...reply_models.preprocessing import EncodedExchange, collate
from ...reply_models.scorer import PairScorer
from ...reply_models.stored_weights import mean_weight
from ..provenance import CorpusUse
from ..recipe import ReplyRecipe
from .corpus import ExchangeCorpus


class WeightingObjective(nn.Module):
    def __init__(self, model: PairModel) -> None:
        super().__init__()
        self.model = model

    def forward(self, batch: dict[str, Tensor]) -> Tensor:
        return self.model(**batch).loss


class RetrievalObjective(nn.Module):
    """Computes the mean of each exchange's loss times its weight. Its batch mates supply its wrong responses.

    A wrong response also carries the weight of the exchange that it came from. Otherwise the responses that a weigher
    likes would be right more often than wrong, and the model would learn the weigher's taste in place of the context.
    """

    def __init__(self, model: PairModel, negatives: int) -> None:
        super().__init__()
        self.model = model
        self.negatives = negatives

    def forward(self, batch: dict[str, Tensor]) -> Tensor:
        contexts = self.model.encoder(batch["context_ids"])
        responses = self.model.encoder(batch["response_ids"])
        negatives = min(self.negatives, max(1, len(responses) - 1))
        shifts = range(1 + negatives)  # A shift of zero gives each context its true response.
        candidates = torch.stack([responses.roll(shift, 0) for shift in shifts])  # (1 + negatives, exchanges, hidden)
        logits = self.model.match(contexts, candidates)
        weights = torch.stack([batch["weights"].roll(shift, 0) for shift in shifts])  # (1 + negatives, exchanges)
        true_losses = softplus(-logits[0])
        wrong_losses = (weights[1:] * softplus(logits[1:])).mean(dim=0)
        losses = (true_losses + wrong_losses) / 2
        return (weights[0] * losses).mean()


class ReplyTask:
    """Holds what the two tasks share: the model, the record of its corpora, and a digest of their exchanges."""

    objective: nn.Module

    def __init__(self, scorer: PairScorer, recipe: ReplyRecipe, *corpora: ExchangeCorpus) -> None:
        self.scorer, self.recipe = scorer, recipe
        self.model, self.tokenizer = scorer.model, scorer.tokenizer
        self.model.get_input_embeddings().requires_grad_(recipe.word_vectors != "frozen")
        self.uses: list[CorpusUse] = []
        digest = sha256()
        for corpus in corpora:
            self.uses += corpus.uses
            for exchange in (*corpus.train, *corpus.validation):
                digest.update(repr(tuple(exchange)).encode())
        self.digest = digest.hexdigest()

    def _shuffle_into_steps(
        self, exchanges: Sequence[EncodedExchange], size: int, epoch: int
    ) -> list[list[EncodedExchange]]:
        shuffled = Random(f"{self.recipe.seed}/epoch/{epoch}").sample(exchanges, len(exchanges))
        count = math.ceil(len(exchanges) / size)
        return [shuffled[start::count] for start in range(count)]

    def finish(self, best_epoch: dict[str, Any], is_main_process: bool) -> None:
        """Validation fits nothing for these models."""


class WeightingTask(ReplyTask):
    """Teaches a weighting model to tell high-quality exchanges from as many drawn from the noisy corpus."""

    def __init__(self, scorer: PairScorer, recipe: ReplyRecipe, good: ExchangeCorpus, noisy: ExchangeCorpus) -> None:
        super().__init__(scorer, recipe, good, noisy)
        self.good, self.noisy = good, noisy
        self.objective = WeightingObjective(self.model)

    def plan(self, epoch: int) -> list[list[EncodedExchange]]:
        return self._shuffle_into_steps(self.good.train, self.recipe.pairs_per_batch // 2, epoch)

    def batch(self, step: list[EncodedExchange], rng: Random, device: torch.device) -> dict[str, Tensor]:
        noisy = rng.choices(self.noisy.train, k=len(step))
        batch = collate([*step, *noisy], self.model.config, device)
        del batch["weights"]
        batch["labels"] = torch.arange(2 * len(step), device=device) < len(step)
        return batch

    def validate(self, accelerator: Accelerator) -> dict[str, Any]:
        good, noisy = self.good.validation, self.noisy.validation
        labels = [1] * len(good) + [0] * len(noisy)
        accuracy = 100 * roc_auc_score(labels, self.scorer.logits([*good, *noisy]))
        return {"accuracy": accuracy, "validation": {"pairs": {"good-above-noisy": accuracy}}}


class RetrievalTask(ReplyTask):
    """Teaches a Dual Encoder to pick the true response to each context."""

    def __init__(self, scorer: PairScorer, recipe: ReplyRecipe, corpus: ExchangeCorpus) -> None:
        super().__init__(scorer, recipe, corpus)
        scale = mean_weight(exchange.weight for exchange in corpus.train)
        self.exchanges = [exchange._replace(weight=exchange.weight / scale) for exchange in corpus.train]
        self.validation = corpus.validation
        responses = [exchange.response for exchange in self.validation]
        candidate_count = max(2, min(CANDIDATES, len(set(responses))))
        self.candidates = draw_candidates(responses, candidate_count)
        self.objective = RetrievalObjective(self.model, recipe.negatives)

    def plan(self, epoch: int) -> list[list[EncodedExchange]]:
        return self._shuffle_into_steps(self.exchanges, self.recipe.pairs_per_batch, epoch)

    def batch(self, step: list[EncodedExchange], rng: Random, device: torch.device) -> dict[str, Tensor]:
        return collate(step, self.model.config, device)

    def validate(self, accelerator: Accelerator) -> dict[str, Any]:
        scores = self.scorer.candidate_scores(self.validation, self.candidates)
        accuracy = 100 * float(recall_credits(scores, rank=1).mean())
        task = f"first-of-{self.candidates.shape[1]}"
        return {"accuracy": accuracy, "validation": {"pairs": {task: accuracy}}}
