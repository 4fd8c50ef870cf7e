"""Finds which of a reply's words and phrases were used before it, in time linear in the number of words."""

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from .configuration_dicoh import DiCohConfig
from .packing import PackedDialogues, offsets_in, spans, starts_of

RECENT_TURNS = 4  # compared one by one
CONTEXT_TURNS = 8  # compared as a whole
# A word counts for one half at these ranks: every word alike, then content words, then rare words.
HALF_WEIGHT_RANKS = (0.0, 300.0, 3000.0)
OVERLAP_FEATURES = len(HALF_WEIGHT_RANKS) * (3 * RECENT_TURNS + 3)
EDIT_FEATURES = 4 * len(HALF_WEIGHT_RANKS)
SOURCE_FEATURES = 2 * len(HALF_WEIGHT_RANKS)
PHRASE_FEATURES = 2 * RECENT_TURNS + 8


def rarity(words: Tensor, half_weight_rank: float | Tensor) -> Tensor:
    """Return each word's smooth inverse frequency. Its frequency is taken from its rank, by Zipf's law."""
    return (words + 1) / (words + 1 + half_weight_rank)


def _sum_rows(rows: Tensor, counts: Tensor) -> Tensor:
    """Sum consecutive rows in groups of the given sizes, which may be zero."""
    return embedding_bag(torch.arange(len(rows), device=rows.device), rows, starts_of(counts), mode="sum")


class UseIndex:
    """An index of the turns in which each item of a batch occurs. An item is a word or a phrase.

    Args:
        batch: The dialogues.
        items: The item at each of the batch's tokens, from zero up.
        item_count: A number above every item.
        is_counted: Whether each token's item is indexed. By default, all are.
    """

    def __init__(
        self, batch: PackedDialogues, items: Tensor, item_count: int, is_counted: Tensor | None = None
    ) -> None:
        self.item_count = item_count
        # One number stands for an utterance and an item, so that `unique` finds the distinct items of each utterance.
        keys = torch.repeat_interleave(batch.utterance_lengths) * item_count + items
        self.keys = (keys if is_counted is None else keys[is_counted]).unique()
        self.items = self.keys % item_count  # each utterance's distinct items, end to end
        self.counts = torch.bincount(self.keys // item_count, minlength=len(batch.utterance_lengths))
        self.starts = starts_of(self.counts)

        # Sorted by item and then by turn, an item's earlier uses lie just before it. The stride keeps different
        # items further apart than any context reaches, and the sentinels give the first item something to look at.
        self.stride = len(batch.turns) + CONTEXT_TURNS + 1
        entries, turns = self.list_items(batch.turns)
        uses = (self.items[entries] * self.stride + turns).sort().values
        self.uses = torch.cat([uses.new_full((RECENT_TURNS,), -self.stride), uses])

    def list_items(self, utterances: Tensor) -> tuple[Tensor, Tensor]:
        """Return the utterances' items as indices into ``self.items``, and which of the utterances each is from."""
        counts = self.counts[utterances]
        return spans(self.starts[utterances], counts), torch.repeat_interleave(counts)

    def find_lags(self, entries: Tensor, turns: Tensor, reach: Tensor) -> Tensor:
        """Return how many turns back each item's latest uses lie, ``(entries, RECENT_TURNS)``, or zero for none.

        Args:
            entries: Indices into ``self.items``.
            turns: For each, the turn from which to look back.
            reach: For each, how many turns to look back at most.
        """
        keys = self.items[entries] * self.stride + turns
        back = torch.arange(1, RECENT_TURNS + 1, device=keys.device)
        lags = keys[:, None] - self.uses[torch.searchsorted(self.uses, keys)[:, None] - back]
        return lags * (lags <= reach[:, None])


def find_earlier_utterances(batch: PackedDialogues) -> Tensor:
    """Return the utterances that precede each turn, the latest first, with -1 before its dialogue's opening."""
    device = batch.turns.device
    back = torch.arange(1, CONTEXT_TURNS + 1, device=device)
    earlier_turns = (torch.arange(len(batch.turns), device=device)[:, None] - back).clamp(min=0)
    is_before_opening = back > offsets_in(batch.dialogue_lengths)[:, None]
    return batch.turns[earlier_turns].masked_fill(is_before_opening, -1)


class WordOverlap(UseIndex):
    """Compares the words of replies with those of their contexts. Unknown words match nothing."""

    def __init__(self, batch: PackedDialogues, config: DiCohConfig) -> None:
        super().__init__(batch, batch.words, config.vocab_size, batch.words != config.unk_token_id)
        ranks = (self.items - config.commonest_token_id).clamp(min=0)
        self.weights = rarity(ranks[:, None], torch.tensor(HALF_WEIGHT_RANKS, device=ranks.device))
        self.totals = _sum_rows(self.weights, self.counts)  # (utterances, weightings)

    def features(self, replies: Tensor, turns: Tensor, earlier: Tensor) -> tuple[Tensor, Tensor]:
        """Measure how far each reply shares its words with the context of a turn.

        Args:
            replies: The utterances to judge.
            turns: For each reply, the turn at which it is imagined.
            earlier: For each reply, that turn's row of ``Reading.earlier``.

        Returns:
            The overlap, ``(replies, OVERLAP_FEATURES)``. Then what tells an edit of the turn before last from a
            repeat of it, ``(replies, EDIT_FEATURES)``: the words added, those dropped, and those that were asked for.
        """
        sums = self._sum_shared_weights(replies, turns, earlier)
        shared, asked_for = sums[:, :-1], sums[:, -1]
        reply_totals = self.totals[replies][:, None]
        recent_totals = self.totals[earlier[:, :RECENT_TURNS]]
        share_of_reply = 2 * shared / (reply_totals + 0.1)
        share_of_recent = 2 * shared[:, 1:] / (recent_totals + 0.1)
        overlap = [shared.log1p(), share_of_reply, share_of_recent, reply_totals.log1p() / 2]

        added = (reply_totals[:, 0] - shared[:, 2]).clamp(min=0)
        dropped = (recent_totals[:, 1] - shared[:, 2]).clamp(min=0)
        edits = torch.cat([added.log1p() / 2, dropped.log1p() / 2, asked_for.log1p(), 2 * asked_for / (added + 0.1)], 1)
        return torch.cat(overlap, dim=1).flatten(1), edits * (earlier[:, 1:2] >= 0)

    def _sum_shared_weights(self, replies: Tensor, turns: Tensor, earlier: Tensor) -> Tensor:
        """Sum the weights of each reply's words that occur in a part of its context.

        The parts are the whole, each recent turn, and the last turn without the one before it.
        """
        entries, owners = self.list_items(replies)
        lags = self.find_lags(entries, turns[owners], (earlier >= 0).sum(dim=1)[owners])
        # Column 0 collects the misses, and is then reused for "anywhere in the context".
        seen = self.weights.new_zeros(len(lags), CONTEXT_TURNS + 1).scatter_(1, lags, 1.0)[:, : RECENT_TURNS + 2]
        seen[:, 0] = lags[:, 0] > 0
        seen[:, -1] = seen[:, 1] * (1 - seen[:, 2])
        matches = (seen[:, :, None] * self.weights[entries][:, None]).flatten(1)
        return _sum_rows(matches, self.counts[replies]).view(len(replies), RECENT_TURNS + 2, -1)

    def compare(self, replies: Tensor, sources: Tensor) -> Tensor:
        """Measure how far each reply takes its words from one other utterance: ``(replies, SOURCE_FEATURES)``."""
        entries, owners = self.list_items(replies)
        keys = sources[owners] * self.item_count + self.items[entries]
        is_shared = self.keys[torch.searchsorted(self.keys, keys).clamp(max=len(self.keys) - 1)] == keys
        shared = _sum_rows(self.weights[entries] * is_shared[:, None], self.counts[replies])
        return torch.cat([shared.log1p(), 3 * shared / (self.totals[replies] + 0.1)], dim=1)


class PhraseOverlap(UseIndex):
    """Compares the phrases of replies with those of every earlier turn, to find what is said again.

    Args:
        batch: The dialogues.
        phrases: A number for the run of tokens that ends at each of the batch's tokens.
    """

    def __init__(self, batch: PackedDialogues, phrases: Tensor) -> None:
        distinct, items = phrases.unique(return_inverse=True)
        super().__init__(batch, items, len(distinct))
        self.places = offsets_in(batch.dialogue_lengths)
        self.said_before = None
        if batch.said_before is not None:
            self.said_before = torch.bincount(items[batch.said_before], minlength=len(distinct))[self.items] > 0

    def features(self, replies: Tensor, turns: Tensor, earlier: Tensor, is_same_speaker: Tensor) -> Tensor:
        """Return ``(replies, PHRASE_FEATURES)``. ``is_same_speaker`` is shaped like ``earlier``."""
        entries, owners = self.list_items(replies)
        lags = self.find_lags(entries, turns[owners], self.places[turns][owners])
        counts = self.counts[replies]
        # Column 0 collects the misses and the uses before the context, and is then reused for "anywhere before".
        seen = torch.zeros(len(lags), CONTEXT_TURNS + 1, device=lags.device)
        seen.scatter_(1, lags * (lags <= CONTEXT_TURNS), 1.0)
        seen[:, 0] = lags[:, 0] > 0 if self.said_before is None else self.said_before[entries] | (lags[:, 0] > 0)
        anywhere, shared = _sum_rows(seen, counts).split([1, CONTEXT_TURNS], dim=1)

        share_of_reply = shared / counts[:, None]
        likeness = torch.minimum(share_of_reply, shared / self.counts[earlier])  # One for a copy.
        shares = [share_of_reply[:, :RECENT_TURNS], likeness[:, :RECENT_TURNS], anywhere / counts[:, None]]
        for is_chosen in (is_same_speaker, ~is_same_speaker):
            closest = (likeness * is_chosen).amax(dim=1, keepdim=True)
            shares += [(share_of_reply * is_chosen).amax(dim=1, keepdim=True), closest, (closest == 1).float()]
        return torch.cat([3 * torch.cat(shares, dim=1), anywhere.log1p() / 2], dim=1)
