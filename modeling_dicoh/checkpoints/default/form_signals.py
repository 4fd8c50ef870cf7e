"""Measures the form of each utterance from all of its tokens: whether it loops, stops short or leaks a template."""

from collections.abc import Callable, Mapping, Sequence

import torch
from torch import Tensor

from .configuration_dicoh import DiCohConfig
from .packing import PackedDialogues, offsets_in
from .word_overlap import rarity

# A config holds these as token ids, because the model sees no text. None may be longer than three tokens.
MARKS = {
    "stops": [".", "!", "?", "。", "！", "？", "।", "؟", "۔"],
    "closers": ['"', "'", ")", "]", "}", ">", "*", "|", ";", "$", "%", "」", "』"],
    "joiners": [",", ":", "-", "(", "[", "{", "=", "+", "/", "、", "，", "،"],
    "opening_brackets": ["(", "[", "{"],
    "closing_brackets": [")", "]", "}"],
    "code": list("{}[]()<>=;_|\\&$#^~+*/"),
    "fences": ["```"],
    "templates": ["<|", "|>", "<s>", "/s>", "<pad>", "<unk>", "inst]", "<<sys", "{{"],
    "roles": ["user:", "human:", "assistant:", "system:", "bot:", "ai:", "instruction:", "response:", "question:"],
}
REPEATED_SIZES = (1, 4, 8, 16)  # Runs of this many tokens are checked for repeats. Each is a power of two.
TAIL_TOKENS = 24  # A loop usually lasts to the end.
FORM_FEATURES = 3 * len(REPEATED_SIZES) + 17
MIXER = 6364136223846793005  # Any large odd number spreads the hashes over 64 bits.
MarkIds = Mapping[str, Sequence[Sequence[int]]]


def encode_marks(tokenize: Callable[[list[str]], Sequence[Sequence[int]]], unknown_id: int) -> MarkIds:
    """Return the token ids of the marks, without those that a tokenizer cannot spell in three tokens."""
    mark_ids = {}
    for kind, marks in MARKS.items():
        spellings = list(map(tuple, tokenize(marks)))
        # Some tokenizers spell a mark differently straight after a word.
        letter, *after_letter = map(tuple, tokenize(["a", *(f"a{mark}" for mark in marks)]))
        for mark, ids in zip(marks, after_letter, strict=True):
            if not mark[0].isalpha() and ids[: len(letter)] == letter:
                spellings.append(ids[len(letter) :])
        usable = [ids for ids in dict.fromkeys(spellings) if 0 < len(ids) <= 3 and unknown_id not in ids]
        mark_ids[kind] = list(map(list, usable))
    return mark_ids


def look_back(values: Tensor, offsets: Tensor, steps: int) -> Tensor:
    """Return the value ``steps`` tokens earlier in the same utterance, or zero before its start."""
    return values.roll(steps) * (offsets >= steps)


class FormSignals:
    """Computes the features of a batch's distinct utterances."""

    def __init__(self, batch: PackedDialogues, config: DiCohConfig) -> None:
        self.config = config
        self.words, self.lengths = batch.words, batch.utterance_lengths
        self.offsets = offsets_in(self.lengths)
        self.owners = torch.repeat_interleave(self.lengths)  # The utterance of each token.
        self.last = self.lengths.cumsum(dim=0) - 1
        # One number for the run of one, two and three tokens that ends at each token.
        self.base = config.vocab_size + 1
        tokens = self.words + 1
        self.runs = {1: tokens}
        for size in (2, 3):
            self.runs[size] = look_back(self.runs[size - 1], self.offsets, 1) * self.base + tokens

    def measure(self) -> Tensor:
        """Return the features, ``(utterances, FORM_FEATURES)``, each of about unit scale."""
        features = [self.lengths.log() / 2, *self._measure_repeats(), *self._measure_marks()]
        return torch.stack([feature.float() for feature in features], dim=1)

    def _count(self, flags: Tensor) -> Tensor:
        return torch.zeros(len(self.lengths), device=flags.device).index_add_(0, self.owners, flags.float())

    def _measure_repeats(self) -> list[Tensor]:
        """For each size of run: the share that came earlier in the utterance, their number, and the tail's share."""
        is_tail = self.lengths[self.owners] - self.offsets <= TAIL_TOKENS
        hashes, size, features = self.runs[1], 1, []
        for wanted_size in REPEATED_SIZES:
            while size < wanted_size:
                hashes = look_back(hashes, self.offsets, size) * pow(MIXER, size, 2**63) + hashes
                size *= 2
            keys, order = (hashes * MIXER + self.owners).sort(stable=True)
            is_repeat = torch.zeros_like(is_tail)
            is_repeat[order[1:]] = keys[1:] == keys[:-1]
            count = self._count(is_repeat)
            tail_share = self._count(is_repeat & is_tail) / self.lengths.clamp(max=TAIL_TOKENS)
            features += [3 * count / self.lengths, count.log1p() / 2, 2 * tail_share]
        return features

    def _find(self, kind: str) -> Tensor:
        """Tell for each token whether a mark of this kind ends there."""
        keys_by_size: dict[int, list[int]] = {}
        for ids in (self.config.mark_ids or {}).get(kind, ()):
            key = 0
            for token in ids:
                key = key * self.base + token + 1
            keys_by_size.setdefault(len(ids), []).append(key)

        is_found = torch.zeros_like(self.words, dtype=torch.bool)
        for size, keys in keys_by_size.items():
            if size == 1:  # A table is far quicker than a search.
                table = is_found.new_zeros(self.base)
                table[keys] = True
                is_found |= table[self.runs[1]]
            else:
                for key in keys:
                    is_found |= self.runs[size] == key
        return is_found

    def _measure_marks(self) -> list[Tensor]:
        """Describe how each utterance ends, what it leaves open, and how much of it is code or a template."""
        stops, closers, fences = self._find("stops"), self._find("closers"), self._count(self._find("fences"))
        is_unknown = self.words == self.config.unk_token_id
        is_closed = stops[self.last] | closers[self.last]
        latest_stop = torch.where(stops | (self.offsets == 0), torch.arange(len(stops), device=stops.device), 0)
        since_stop = self.last - latest_stop.cummax(dim=0).values[self.last]
        stop_count = self._count(stops).log1p()
        open_brackets = self._count(self._find("opening_brackets")) - self._count(self._find("closing_brackets"))
        last_rank = (self.words[self.last] - self.config.commonest_token_id).clamp(min=0)
        return [
            stops[self.last],
            closers[self.last],
            self._find("joiners")[self.last],
            is_unknown[self.last],
            ~is_closed * stop_count,
            ~is_closed * self.lengths.log() / 2,
            ~is_closed * ~is_unknown[self.last] * 2 * (1 - rarity(last_rank, 100.0)),  # It ends on a word like "the".
            since_stop.log1p() / 2,
            stop_count / 2,
            2 * (fences % 2),
            fences > 0,
            open_brackets.clamp(min=0).log1p(),
            4 * self._count(self._find("code")) / self.lengths,
            4 * self._count(is_unknown) / self.lengths,
            2 * self._count(self._find("templates")).clamp(max=4).log1p(),
            2 * self._count(self._find("roles")).clamp(max=4).log1p(),
        ]
