"""Telling when a dialogue is not in the words that the model knows."""

import torch
from torch import Tensor
from transformers import PreTrainedTokenizerFast

from ..model.packing import PackedDialogues, sum_within

# GloVe has vectors for the commonest words of German or Spanish, but far down its list.
RARE_FROM_RANK = 12_000
CODE_MARKS = frozenset("{}[]()<>=;_|\\&$#^~")
LIMIT = 0.45


class UnknownWords:
    """Counts a word as unknown if it has no vector or is very rare in English, and so the marks of program code."""

    def __init__(self, tokenizer: PreTrainedTokenizerFast) -> None:
        counts = [(0.0, 0.0)] * len(tokenizer)  # (unknown, all)
        for token, rank in tokenizer.get_vocab().items():
            if rank == tokenizer.unk_token_id or token in CODE_MARKS:
                counts[rank] = (1.0, 1.0)
            elif token.isalpha():
                counts[rank] = (float(rank >= RARE_FROM_RANK), 1.0)
        self._counts = torch.tensor(counts)

    def shares(self, batch: PackedDialogues) -> Tensor:
        """The share of unknown words in each dialogue."""
        by_utterance = sum_within(self._counts[batch.words], batch.utterance_lengths)
        unknown, total = sum_within(by_utterance[batch.turns], batch.dialogue_lengths).unbind(dim=1)
        return unknown / total.clamp(min=1)

    def are_mostly_unknown(self, batch: PackedDialogues) -> list[bool]:
        return (self.shares(batch) > LIMIT).tolist()
