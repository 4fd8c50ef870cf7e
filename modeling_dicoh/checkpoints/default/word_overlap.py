"""Which of a reply's words were used in the turns before it, in time linear in the number of words."""

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from .configuration_dicoh import DiCohConfig
from .packing import PackedDialogues, spans, starts_of

RECENT_TURNS = 4  # compared one by one
CONTEXT_TURNS = 8  # compared as a whole
# A word counts for one half at these ranks: every word alike, then content words, then rare words.
HALF_WEIGHT_RANKS = (0.0, 300.0, 3000.0)
OVERLAP_FEATURES = len(HALF_WEIGHT_RANKS) * (3 * RECENT_TURNS + 3)


def rarity(words: Tensor, half_weight_rank: float | Tensor) -> Tensor:
    """Smooth inverse frequency, taking a word's frequency from its rank by Zipf's law."""
    return (words + 1) / (words + 1 + half_weight_rank)


class WordOverlap:
    """An index of where each word occurs in a batch. Unknown words match nothing."""

    def __init__(self, batch: PackedDialogues, config: DiCohConfig) -> None:
        vocab_size = config.vocab_size
        keys = torch.repeat_interleave(batch.utterance_lengths) * vocab_size + batch.words
        keys = keys[batch.words != config.unk_token_id].unique()
        self.words = keys % vocab_size  # each utterance's distinct words, end to end
        self.counts = torch.bincount(keys // vocab_size, minlength=len(batch.utterance_lengths))
        self.starts = starts_of(self.counts)
        ranks = (self.words - config.commonest_token_id).clamp(min=0)
        self.weights = rarity(ranks[:, None], torch.tensor(HALF_WEIGHT_RANKS, device=keys.device))
        self.totals = embedding_bag(  # (utterances, weightings)
            torch.arange(len(keys), device=keys.device), self.weights, self.starts, mode="sum"
        )

        # Sorted by word and then by turn, a word's earlier uses lie just before it. The stride keeps different
        # words further apart than the context reaches, and the sentinels give the first word something to look at.
        self.stride = len(batch.turns) + CONTEXT_TURNS + 1
        entries, turns = self._words_of(batch.turns)
        uses = (self.words[entries] * self.stride + turns).sort().values
        self.uses = torch.cat([uses.new_full((RECENT_TURNS,), -self.stride), uses])

    def _words_of(self, utterances: Tensor) -> tuple[Tensor, Tensor]:
        counts = self.counts[utterances]
        return spans(self.starts[utterances], counts), torch.repeat_interleave(counts)

    def features(self, replies: Tensor, turns: Tensor, earlier: Tensor) -> Tensor:
        """Compare each reply, imagined at the given turn, with ``earlier`` (replies, CONTEXT_TURNS; -1 for none)."""
        entries, owners = self._words_of(replies)
        keys = self.words[entries] * self.stride + turns[owners]
        back = torch.arange(1, RECENT_TURNS + 1, device=keys.device)
        lags = keys[:, None] - self.uses[torch.searchsorted(self.uses, keys)[:, None] - back]  # (words, RECENT_TURNS)
        lags = lags * (lags <= (earlier >= 0).sum(dim=1)[owners, None])  # zero beyond the context

        # Column 0 collects the misses, and is then reused for "anywhere in the context".
        seen = self.weights.new_zeros(len(keys), CONTEXT_TURNS + 1).scatter_(1, lags, 1.0)[:, : RECENT_TURNS + 1]
        seen[:, 0] = lags[:, 0] > 0
        matches = (seen[:, :, None] * self.weights[entries][:, None]).flatten(1)
        shared = embedding_bag(
            torch.arange(len(keys), device=keys.device), matches, starts_of(self.counts[replies]), mode="sum"
        ).view(len(replies), RECENT_TURNS + 1, -1)

        own = self.totals[replies][:, None]
        others = self.totals[earlier[:, :RECENT_TURNS]]
        parts = [shared.log1p(), 2 * shared / (own + 0.1), 2 * shared[:, 1:] / (others + 0.1), own.log1p() / 2]
        return torch.cat(parts, dim=1).flatten(1)  # (replies, OVERLAP_FEATURES)
