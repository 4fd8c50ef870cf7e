"""Finds which of a reply's words were used in the turns before it, in time linear in the number of words."""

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
    """Return each word's smooth inverse frequency. Its frequency is taken from its rank, by Zipf's law."""
    return (words + 1) / (words + 1 + half_weight_rank)


class WordOverlap:
    """An index of where each word occurs in a batch. Unknown words match nothing."""

    def __init__(self, batch: PackedDialogues, config: DiCohConfig) -> None:
        vocab_size = config.vocab_size
        # One number stands for an utterance and a word, so that `unique` finds the distinct words of each utterance.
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
        entries, turns = self._list_words(batch.turns)
        uses = (self.words[entries] * self.stride + turns).sort().values
        self.uses = torch.cat([uses.new_full((RECENT_TURNS,), -self.stride), uses])

    def _list_words(self, utterances: Tensor) -> tuple[Tensor, Tensor]:
        """Return the utterances' words as indices into ``self.words``, and which of the utterances each is from."""
        counts = self.counts[utterances]
        return spans(self.starts[utterances], counts), torch.repeat_interleave(counts)

    def features(self, replies: Tensor, turns: Tensor, earlier: Tensor) -> Tensor:
        """Measure how far each reply shares its words with the context of a turn.

        Args:
            replies: The utterances to judge.
            turns: For each reply, the turn at which it is imagined.
            earlier: For each reply, that turn's row of ``Reading.earlier``.
        """
        shared = self._sum_shared_weights(replies, turns, earlier)
        reply_totals = self.totals[replies][:, None]
        recent_totals = self.totals[earlier[:, :RECENT_TURNS]]
        share_of_reply = 2 * shared / (reply_totals + 0.1)
        share_of_recent = 2 * shared[:, 1:] / (recent_totals + 0.1)
        parts = [shared.log1p(), share_of_reply, share_of_recent, reply_totals.log1p() / 2]
        return torch.cat(parts, dim=1).flatten(1)  # (replies, OVERLAP_FEATURES)

    def _sum_shared_weights(self, replies: Tensor, turns: Tensor, earlier: Tensor) -> Tensor:
        """Sum the weights of each reply's words that occur in its whole context, and then in each recent turn."""
        entries, owners = self._list_words(replies)
        keys = self.words[entries] * self.stride + turns[owners]
        back = torch.arange(1, RECENT_TURNS + 1, device=keys.device)
        latest_uses = self.uses[torch.searchsorted(self.uses, keys)[:, None] - back]  # (words, RECENT_TURNS)
        lags = keys[:, None] - latest_uses
        context_lengths = (earlier >= 0).sum(dim=1)
        lags = lags * (lags <= context_lengths[owners, None])  # A use from before the context becomes a miss: zero.

        # Column 0 collects the misses, and is then reused for "anywhere in the context".
        seen = self.weights.new_zeros(len(keys), CONTEXT_TURNS + 1).scatter_(1, lags, 1.0)[:, : RECENT_TURNS + 1]
        seen[:, 0] = lags[:, 0] > 0
        matches = (seen[:, :, None] * self.weights[entries][:, None]).flatten(1)
        reply_starts = starts_of(self.counts[replies])
        sums = embedding_bag(torch.arange(len(keys), device=keys.device), matches, reply_starts, mode="sum")
        return sums.view(len(replies), RECENT_TURNS + 1, -1)  # (replies, 1 + RECENT_TURNS, weightings)
