"""From pairs to what the pair models read."""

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
    """Every token of the utterances, the most frequent first."""
    backend = build_tokenizer([]).backend_tokenizer
    counts: Counter[str] = Counter()
    for piece, count in Counter(chain.from_iterable(text.split() for text in utterances)).items():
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
        """All the token ids of each distinct utterance."""
        distinct = list(dict.fromkeys(utterances))
        return dict(zip(distinct, self.lexicon.encode(self.tagger(distinct)), strict=True))

    def encode(self, pairs: Sequence[Exchange]) -> list[EncodedExchange]:
        config = self.config
        tokens = self.tokens(turn.text for pair in pairs for turn in (*pair.context, *pair.response))

        def joined(utterances: Iterable[str]) -> tuple[int, ...]:
            lines = ((config.newline_token_id, *(tokens[text] or [config.unk_token_id])) for text in utterances)
            return tuple(chain.from_iterable(lines))[1:]

        return [
            EncodedExchange(
                joined(texts(pair.context))[-config.context_tokens :],
                joined(texts(pair.response))[: config.response_tokens],
                self._features(pair) if config.features else (),
                pair.weight,
            )
            for pair in pairs
        ]

    def _features(self, pair: Exchange) -> tuple[float, ...]:
        before, response = pair.context[-1], pair.response[0]
        if before.end is None or response.start is None:
            raise InputError(
                f"the features ({', '.join(self.config.features)}) exist only in subtitles, and some input is not. "
                "Give subtitles alone, or use a model without features."
            )
        values = {"pause": math.log1p(max(0.0, response.start - before.end)), "dash": float(response.dash)}
        return tuple(values[name] for name in self.config.features)


def pad_rows(rows: Sequence[Sequence[int]], config: PairConfig, device: torch.device) -> Tensor:
    words, lengths = flatten(rows)
    is_word = torch.arange(int(lengths.max())) < lengths[:, None]
    return torch.full(is_word.shape, config.pad_token_id).masked_scatter(is_word, words).to(device)


def collate(pairs: Sequence[EncodedExchange], config: PairConfig, device: torch.device) -> dict[str, Tensor]:
    """The arguments of a pair model."""
    return {
        "context_ids": pad_rows([pair.context for pair in pairs], config, device),
        "response_ids": pad_rows([pair.response for pair in pairs], config, device),
        "features": torch.tensor([pair.features for pair in pairs], device=device),
        "weights": torch.tensor([pair.weight for pair in pairs], device=device),
    }
