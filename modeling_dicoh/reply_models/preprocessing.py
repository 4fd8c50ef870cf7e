"""Turns exchanges into the token ids and features that the reply models read."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

import torch
from torch import Tensor
from transformers import PreTrainedTokenizerFast

from dataset_scripts.dialogue import texts
from dataset_scripts.errors import InputError
from dataset_scripts.perturbed.perturbations import Turns

from ..model.configuration_pairs import PairConfig
from ..model.packing import flatten
from ..tokenization.glove import build_tokenizer
from ..tokenization.lexicon import Lexicon
from .entities import Tagger, tag_entities
from .exchanges import Exchange


class EncodedExchange(NamedTuple):
    context: tuple[int, ...]
    response: tuple[int, ...]
    features: tuple[float, ...]
    weight: float


def list_words_by_frequency(utterances: Iterable[str]) -> list[str]:
    """Return the distinct tokens of the utterances, the most frequent first."""
    backend = build_tokenizer([]).backend_tokenizer
    # Counting the pieces between spaces first lets each distinct piece be tokenized only once.
    piece_counts = Counter(chain.from_iterable(text.split() for text in utterances))
    counts: Counter[str] = Counter()
    for piece, count in piece_counts.items():
        normalized = backend.normalizer.normalize_str(piece.encode("utf-8", "replace").decode())
        for word, _ in backend.pre_tokenizer.pre_tokenize_str(normalized):
            counts[word] += count
    return [word for word, _ in counts.most_common()]


class Preprocessor:
    """Tags entities, tokenizes, and keeps the end of each context and the beginning of each response."""

    def __init__(self, tokenizer: PreTrainedTokenizerFast, config: PairConfig, tagger: Tagger = tag_entities) -> None:
        self.config = config
        self.lexicon = Lexicon(tokenizer)
        self.tagger: Tagger = tagger if config.entity_tags else list

    def tokens(self, utterances: Iterable[str]) -> dict[str, tuple[int, ...]]:
        """Return the token ids of each distinct utterance, uncut."""
        distinct = list(dict.fromkeys(utterances))
        return dict(zip(distinct, self.lexicon.encode(self.tagger(distinct)), strict=True))

    def encode(self, exchanges: Sequence[Exchange]) -> list[EncodedExchange]:
        """Tokenize exchanges, and cut them to the lengths that the model reads."""
        config = self.config
        utterances: list[str] = []
        for exchange in exchanges:
            utterances += texts(exchange.context) + texts(exchange.response)
        tokens = self.tokens(utterances)

        encoded = []
        for exchange in exchanges:
            context = self._join_lines(exchange.context, tokens)[-config.context_tokens :]
            response = self._join_lines(exchange.response, tokens)[: config.response_tokens]
            features = self._measure_features(exchange) if config.features else ()
            encoded.append(EncodedExchange(context, response, features, exchange.weight))
        return encoded

    def _join_lines(self, turns: Turns, tokens: dict[str, tuple[int, ...]]) -> tuple[int, ...]:
        """Join the tokens of the turns with newlines. A turn without tokens becomes one unknown word."""
        ids: list[int] = []
        for turn in turns:
            if ids:
                ids.append(self.config.newline_token_id)
            ids += tokens[turn.text] or [self.config.unk_token_id]
        return tuple(ids)

    def _measure_features(self, exchange: Exchange) -> tuple[float, ...]:
        before, response = exchange.context[-1], exchange.response[0]
        if before.end is None or response.start is None:
            raise InputError(
                f"the features ({', '.join(self.config.features)}) exist only in subtitles, and some input is not. "
                "Give subtitles alone, or use a model without features."
            )
        values = {"pause": math.log1p(max(0.0, response.start - before.end)), "dash": float(response.dash)}
        return tuple(values[name] for name in self.config.features)


def pad_rows(rows: Sequence[Sequence[int]], config: PairConfig, device: torch.device) -> Tensor:
    """Return rows of token ids as one tensor, padded on the right."""
    words, lengths = flatten(rows)
    is_word = torch.arange(int(lengths.max())) < lengths[:, None]  # (rows, tokens)
    return torch.full(is_word.shape, config.pad_token_id).masked_scatter(is_word, words).to(device)


def collate(exchanges: Sequence[EncodedExchange], config: PairConfig, device: torch.device) -> dict[str, Tensor]:
    """Return a batch of exchanges as the keyword arguments of a reply model's ``forward``."""
    return {
        "context_ids": pad_rows([exchange.context for exchange in exchanges], config, device),
        "response_ids": pad_rows([exchange.response for exchange in exchanges], config, device),
        "features": torch.tensor([exchange.features for exchange in exchanges], device=device),
        "weights": torch.tensor([exchange.weight for exchange in exchanges], device=device),
    }
