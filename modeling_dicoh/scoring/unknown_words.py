"""Tells when a dialogue is not in the words that the model knows."""

from collections.abc import Iterable

import torch
from torch import Tensor
from transformers import PreTrainedTokenizerFast

from ..model.packing import PackedDialogues, pack, sum_within
from ..storage.shipped import DEFAULT_CHECKPOINT
from ..tokenization.glove import UNK
from ..tokenization.lexicon import Lexicon

# GloVe has vectors for the commonest words of German or Spanish, but far down its list.
RARE_FROM_RANK = 12_000
CODE_MARKS = frozenset("{}[]()<>=;_|\\&$#^~")
LIMIT = 0.45


class UnknownWords:
    """Counts a word as unknown if it has no vector or is very rare in English, and so the marks of program code."""

    def __init__(self, tokenizer: PreTrainedTokenizerFast | None) -> None:
        """Judge by a model's tokenizer of whole words or, without one, by the vocabulary that ships."""
        self._lexicon = None
        if tokenizer is None:
            tokenizer = PreTrainedTokenizerFast.from_pretrained(DEFAULT_CHECKPOINT)
            self._lexicon = Lexicon(tokenizer)
        self._tokenizer = tokenizer
        self._counts = torch.full((len(tokenizer), 2), torch.nan)  # (unknown, all), filled in as words turn up

    def _count(self, rank: int, token: str) -> tuple[bool, bool]:
        if token in CODE_MARKS or token == UNK:
            return True, True
        return token.isalpha() and rank >= RARE_FROM_RANK, token.isalpha()

    def _measure_shares(self, batch: PackedDialogues) -> Tensor:
        """Return the share of unknown words in each dialogue."""
        if new := batch.words[self._counts[batch.words, 0].isnan()].unique().tolist():
            tokens = map(str, map(self._tokenizer.backend_tokenizer.id_to_token, new))
            self._counts[new] = torch.tensor(list(map(self._count, new, tokens)), dtype=self._counts.dtype)
        by_utterance = sum_within(self._counts[batch.words], batch.utterance_lengths)
        unknown, total = sum_within(by_utterance[batch.turns], batch.dialogue_lengths).unbind(dim=1)
        return unknown / total.clamp(min=1)

    def are_mostly_unknown(self, dialogues: Iterable[Iterable[str]], batch: PackedDialogues) -> list[bool]:
        """Tell for each dialogue whether most of its words are unknown. ``batch`` holds them in the model's tokens."""
        if self._lexicon:
            batch = pack(dialogues, self._lexicon.encode)
        return (self._measure_shares(batch) > LIMIT).tolist()
