"""Weighs replies with a weighting model or a Dual Encoder: text goes in, and weights come out."""

import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor
from transformers import PreTrainedTokenizerFast

from dataset_scripts.dialogue import Dialogue
from dataset_scripts.errors import InputError
from dataset_scripts.messages import role_of
from dataset_scripts.objects import as_dialogues

from ..model.modeling_pairs import PairModel
from ..scoring.batching import make_batches
from ..scoring.forking import limit_threads_after_fork
from ..storage.loading import choose_device, load_any_checkpoint
from ..storage.locating import Checkpoint
from ..storage.saving import save_complete_folder
from .entities import Tagger, tag_entities
from .exchanges import Exchange, cut_exchanges
from .preprocessing import EncodedExchange, Preprocessor, collate, pad_rows
from .stored_weights import Weights

EXCHANGES_AT_ONCE = 2048


class PairScorer:
    """Weighs replies with a weighting model or a Dual Encoder that ``dicoh train`` wrote.

    Args:
        model: The model. :meth:`from_pretrained` loads one with its tokenizer.
        tokenizer: The model's tokenizer.
        tagger: Replaces named entities with tags, for a model that was trained with them.

    Example:
        >>> PairScorer.from_pretrained("my-weigher").weigh([["Tea?", "Yes, please."]])  # doctest: +SKIP
        [[None, 0.81]]
    """

    def __init__(self, model: PairModel, tokenizer: PreTrainedTokenizerFast, tagger: Tagger = tag_entities) -> None:
        self.model = model.eval()
        self.tokenizer = tokenizer
        self.preprocessor = Preprocessor(tokenizer, model.config, tagger)
        limit_threads_after_fork()

    @classmethod
    def from_pretrained(cls, model: Checkpoint, *, device: str | torch.device | None = None) -> "PairScorer":
        """Load a checkpoint. No code of its folder is run.

        Args:
            model: A folder or a Hub id.
            device: Where to run the model, such as ``cpu`` or ``cuda:1``. By default, a GPU when there is one.
        """
        loaded, tokenizer = load_any_checkpoint(model, choose_device(device))
        if not isinstance(loaded, PairModel):
            raise InputError(f"{model}: this is a coherence model, whose weights are its turn scores. Use Scorer.")
        return cls(loaded, tokenizer)

    def save_pretrained(self, folder: str | os.PathLike[str]) -> None:
        """Write a complete checkpoint, whose model loads without this package.

        Args:
            folder: Where to write it. It is made if need be.
        """
        save_complete_folder(self.model, self.tokenizer, folder)

    def weigh(self, dialogues: Iterable[Any], *, role: str | None = None, column: str | None = None) -> list[Weights]:
        """Weigh each reply of each dialogue.

        Args:
            dialogues: The dialogues, in any form that :meth:`Scorer.score` takes.
            role: Weigh only this side's replies, such as ``assistant``.
            column: The field that holds each record's dialogue. By default, it is found by its name.

        Returns:
            For each dialogue, each message's weight from 0 to 1, or ``None`` for one that is no reply by ``role``.
        """
        return list(self.stream(dialogues, role=role, column=column))

    def stream(
        self, dialogues: Iterable[Any], *, role: str | None = None, column: str | None = None
    ) -> Iterator[Weights]:
        """Weigh dialogues lazily, so that memory does not grow with the input.

        Args:
            dialogues: The dialogues, in any form that :meth:`Scorer.score` takes.
            role: Weigh only this side's replies, such as ``assistant``.
            column: The field that holds each record's dialogue. By default, it is found by its name.

        Yields:
            The weights of each dialogue, as :meth:`weigh` gives them, in input order.
        """
        for batch in make_batches(as_dialogues(dialogues, column), lambda dialogue: dialogue.turns):
            by_dialogue = [_select_exchanges(dialogue, role) for dialogue in batch]
            encoded = self.preprocessor.encode(list(chain.from_iterable(by_dialogue)))
            values = iter(self.logits(encoded).sigmoid().tolist())
            for dialogue, exchanges in zip(batch, by_dialogue, strict=True):
                weights: Weights = [None] * len(dialogue.turns)
                for exchange in exchanges:
                    weights[exchange.place] = next(values)
                yield weights

    @torch.inference_mode()
    def logits(self, pairs: Sequence[EncodedExchange]) -> Tensor:
        """Return the logit of each exchange. Training calls this; to weigh text, use :meth:`weigh`.

        Args:
            pairs: The exchanges, from ``self.preprocessor.encode``.
        """
        parts = []
        for start in range(0, len(pairs), EXCHANGES_AT_ONCE):
            batch = collate(pairs[start : start + EXCHANGES_AT_ONCE], self.model.config, self.model.device)
            parts.append(self.model(**batch).logits)
        return torch.cat(parts).cpu() if parts else torch.empty(0)

    @torch.inference_mode()
    def candidate_scores(self, pairs: Sequence[EncodedExchange], candidates: NDArray) -> NDArray:
        """Return the logit of each context with each of its candidate responses. Evaluation calls this.

        Args:
            pairs: The exchanges, from ``self.preprocessor.encode``.
            candidates: For each exchange, a row of the indices of the exchanges whose responses it is matched with.
        """
        contexts = self._encode([exchange.context for exchange in pairs])
        responses = self._encode([exchange.response for exchange in pairs])
        features = torch.tensor([exchange.features for exchange in pairs], device=contexts.device)
        columns = torch.from_numpy(candidates).to(contexts.device).unbind(dim=1)
        logits = [self.model.match(contexts, responses[column], features) for column in columns]
        return torch.stack(logits, dim=1).cpu().numpy()  # (exchanges, candidates)

    def _encode(self, rows: Sequence[Sequence[int]]) -> Tensor:
        vectors = []
        for start in range(0, len(rows), EXCHANGES_AT_ONCE):
            ids = pad_rows(rows[start : start + EXCHANGES_AT_ONCE], self.model.config, self.model.device)
            vectors.append(self.model.encoder(ids))
        return torch.cat(vectors)


def _select_exchanges(dialogue: Dialogue, role: str | None) -> list[Exchange]:
    exchanges = list(cut_exchanges(dialogue))
    if role is None:
        return exchanges
    return [exchange for exchange in exchanges if role_of(exchange.response[0].speaker) == role_of(role)]
