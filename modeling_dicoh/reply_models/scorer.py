"""Text in, weights out: a weighting model or a Dual Encoder at work."""

import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor
from transformers import PreTrainedTokenizerFast

from dataset_scripts.dialogue import role_of
from dataset_scripts.errors import InputError
from dataset_scripts.objects import as_dialogues

from ..curation.weighing import Weights
from ..model.modeling_pairs import PairModel
from ..scoring.batching import make_batches
from ..storage.loading import Checkpoint, choose_device, load_any_checkpoint
from .entities import Tagger, tag_entities
from .exchanges import cut_exchanges
from .preprocessing import EncodedExchange, Preprocessor, collate, pad_rows

PAIRS_AT_ONCE = 2048


class PairScorer:
    """Weighs replies with a weighting model or a Dual Encoder that ``dicoh train`` wrote.

    Example:
        >>> PairScorer.from_pretrained("my-weigher").weigh([["Tea?", "Yes, please."]])  # doctest: +SKIP
        [[None, 0.81]]
    """

    def __init__(self, model: PairModel, tokenizer: PreTrainedTokenizerFast, tagger: Tagger = tag_entities) -> None:
        self.model = model.eval()
        self.tokenizer = tokenizer
        self.preprocessor = Preprocessor(tokenizer, model.config, tagger)

    @classmethod
    def from_pretrained(cls, model: Checkpoint, *, device: str | torch.device | None = None) -> "PairScorer":
        """Load a folder or a Hub id. It runs on ``device``; by default on a GPU when there is one."""
        loaded, tokenizer = load_any_checkpoint(model, choose_device(device))
        if not isinstance(loaded, PairModel):
            raise InputError(f"{model}: this is a coherence model, whose weights are its turn scores. Use Scorer.")
        return cls(loaded, tokenizer)

    def save_pretrained(self, folder: str | os.PathLike[str]) -> None:
        """Write a complete folder, whose model loads without this package."""
        from ..storage.saving import save_complete_folder

        save_complete_folder(self.model, self.tokenizer, folder)

    def weigh(self, dialogues: Iterable[Any], *, role: str | None = None, column: str | None = None) -> list[Weights]:
        """For each message of each dialogue, its weight from 0 to 1; ``None`` for one that is no reply by ``role``.

        The arguments are those of :meth:`Scorer.score`.
        """
        return list(self.stream(dialogues, role=role, column=column))

    def stream(
        self, dialogues: Iterable[Any], *, role: str | None = None, column: str | None = None
    ) -> Iterator[Weights]:
        """Like :meth:`weigh`, but lazy: memory does not grow with the input."""
        side = role_of(role)
        for batch in make_batches(as_dialogues(dialogues, column), lambda dialogue: dialogue.turns):
            found = [
                [pair for pair in cut_exchanges(own) if side is None or role_of(pair.response[0].speaker) == side]
                for own in batch
            ]
            encoded = self.preprocessor.encode([pair for pairs in found for pair in pairs])
            values = iter(self.logits(encoded).sigmoid().tolist())
            for dialogue, pairs in zip(batch, found, strict=True):
                weights = dict(zip((pair.place for pair in pairs), islice(values, len(pairs)), strict=True))
                yield [weights.get(place) for place in range(len(dialogue.turns))]

    @torch.inference_mode()
    def logits(self, pairs: Sequence[EncodedExchange]) -> Tensor:
        """Internal: the logit of each pair."""
        parts = [
            self.model(**collate(pairs[start : start + PAIRS_AT_ONCE], self.model.config, self.model.device)).logits
            for start in range(0, len(pairs), PAIRS_AT_ONCE)
        ]
        return torch.cat(parts).cpu() if parts else torch.empty(0)

    @torch.inference_mode()
    def candidate_scores(self, pairs: Sequence[EncodedExchange], candidates: NDArray) -> NDArray:
        """Internal: the logit of each context with the responses of the pairs that its row of candidates names."""
        contexts, responses = (self._vectors(side) for side in list(zip(*pairs, strict=True))[:2])
        features = torch.tensor([pair.features for pair in pairs], device=contexts.device)
        columns = torch.from_numpy(candidates).to(contexts.device).unbind(dim=1)
        return torch.stack([self.model.match(contexts, responses[own], features) for own in columns], 1).cpu().numpy()

    def _vectors(self, rows: Sequence[Sequence[int]]) -> Tensor:
        parts = (rows[start : start + PAIRS_AT_ONCE] for start in range(0, len(rows), PAIRS_AT_ONCE))
        return torch.cat([self.model.encoder(pad_rows(own, self.model.config, self.model.device)) for own in parts])
