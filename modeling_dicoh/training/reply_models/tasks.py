"""The tasks of training the weighting model and the Dual Encoder."""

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
    """The mean of ``w_i * L_i``. An exchange's wrong responses are those of its batch mates.

    A wrong response also carries the weight of the exchange that it came from. Otherwise the responses that a weigher
    likes would be right more often than wrong, and the model would learn the weigher's taste in place of the context.
    """

    def __init__(self, model: PairModel, negatives: int) -> None:
        super().__init__()
        self.model = model
        self.negatives = negatives

    def forward(self, batch: dict[str, Tensor]) -> Tensor:
        contexts, responses = self.model.encoder(batch["context_ids"]), self.model.encoder(batch["response_ids"])
        shifts = range(min(self.negatives, max(1, len(responses) - 1)) + 1)
        logits = self.model.match(contexts, torch.stack([responses.roll(shift, 0) for shift in shifts]))
        weights = torch.stack([batch["weights"].roll(shift, 0) for shift in shifts])  # (1 + negatives, exchanges)
        losses = (softplus(-logits[0]) + (weights[1:] * softplus(logits[1:])).mean(dim=0)) / 2
        return (weights[0] * losses).mean()


class ReplyTask:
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
        count = -(-len(exchanges) // size)
        return [shuffled[start::count] for start in range(count)]


class WeightingTask(ReplyTask):
    """Each batch is half high-quality exchanges, and half exchanges drawn at random from the noisy corpus."""

    def __init__(self, scorer: PairScorer, recipe: ReplyRecipe, good: ExchangeCorpus, noisy: ExchangeCorpus) -> None:
        super().__init__(scorer, recipe, good, noisy)
        self.good, self.noisy = good, noisy
        self.objective = WeightingObjective(self.model)

    def plan(self, epoch: int) -> list[list[EncodedExchange]]:
        return self._shuffle_into_steps(self.good.train, self.recipe.pairs_per_batch // 2, epoch)

    def batch(self, step: list[EncodedExchange], rng: Random, device: torch.device) -> dict[str, Tensor]:
        batch = collate([*step, *rng.choices(self.noisy.train, k=len(step))], self.model.config, device)
        del batch["weights"]
        return batch | {"labels": torch.arange(2 * len(step), device=device) < len(step)}

    def validate(self, accelerator: Accelerator) -> dict[str, Any]:
        good, noisy = self.good.validation, self.noisy.validation
        accuracy = 100 * roc_auc_score([1] * len(good) + [0] * len(noisy), self.scorer.logits([*good, *noisy]))
        return {"accuracy": accuracy, "validation": {"pairs": {"good-above-noisy": accuracy}}}


class RetrievalTask(ReplyTask):
    def __init__(self, scorer: PairScorer, recipe: ReplyRecipe, corpus: ExchangeCorpus) -> None:
        super().__init__(scorer, recipe, corpus)
        scale = mean_weight(exchange.weight for exchange in corpus.train)
        self.exchanges = [exchange._replace(weight=exchange.weight / scale) for exchange in corpus.train]
        self.validation = corpus.validation
        responses = [exchange.response for exchange in self.validation]
        self.candidates = draw_candidates(responses, max(2, min(CANDIDATES, len(set(responses)))))
        self.objective = RetrievalObjective(self.model, recipe.negatives)

    def plan(self, epoch: int) -> list[list[EncodedExchange]]:
        return self._shuffle_into_steps(self.exchanges, self.recipe.pairs_per_batch, epoch)

    def batch(self, step: list[EncodedExchange], rng: Random, device: torch.device) -> dict[str, Tensor]:
        return collate(step, self.model.config, device)

    def validate(self, accelerator: Accelerator) -> dict[str, Any]:
        credits = recall_credits(self.scorer.candidate_scores(self.validation, self.candidates), rank=1)
        accuracy, task = 100 * float(credits.mean()), f"first-of-{self.candidates.shape[1]}"
        return {"accuracy": accuracy, "validation": {"pairs": {task: accuracy}}}
