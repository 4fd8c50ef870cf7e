"""Packs dialogues for the model: each distinct utterance once, and each dialogue as indices into them."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import chain
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor

from .messages import number_speakers

Utterance = TypeVar("Utterance", bound=Hashable)
Turns = Sequence[Any]  # Of `Turn`, from the package or from its copy here.
UNNAMED = 0  # In place of a speaker's number.
TOOL_SPEAKER = -1  # In place of a speaker's number, marks a line that is a tool's result.
NO_TOOL_RESULT = -1


class PackedDialogues(NamedTuple):
    """Dialogues without padding. No utterance and no dialogue is empty."""

    words: Tensor  # (words,) token ids of the distinct utterances, end to end
    utterance_lengths: Tensor  # (utterances,)
    turns: Tensor  # (turns,) the utterance at each turn, dialogues end to end
    dialogue_lengths: Tensor  # (dialogues,)
    speakers: Tensor | None = None  # (turns,) each turn's speaker, numbered within its dialogue
    tool_results: Tensor | None = None  # (turns,) the "utterance" that tools returned just before the turn
    texts: Sequence[str] | None = None  # The distinct utterances as they were written, for a language model.
    said_before: Tensor | None = None  # (words,) whether the phrase that ends here was used before the batch began

    def to(self, device: torch.device) -> "PackedDialogues":
        tensors: dict[str, Any] = {
            name: part.to(device) for name, part in self._asdict().items() if torch.is_tensor(part)
        }
        return self._replace(**tensors)


class UtteranceIndex(dict[Utterance, int], Generic[Utterance]):
    """Numbers utterances in the order in which they are first looked up."""

    def __missing__(self, utterance: Utterance) -> int:
        self[utterance] = number = len(self)
        return number


def flatten(rows: Sequence[Sequence[int]]) -> tuple[Tensor, Tensor]:
    """Return the rows end to end, and the length of each."""
    lengths = np.fromiter(map(len, rows), dtype=np.int64, count=len(rows))
    values = np.fromiter(chain.from_iterable(rows), dtype=np.int64, count=int(lengths.sum()))
    return torch.from_numpy(values), torch.from_numpy(lengths)


def pack(
    dialogues: Iterable[Iterable[Utterance]], tokenize: Callable[[list[Utterance]], Sequence[Sequence[int]]]
) -> PackedDialogues:
    """Pack dialogues, calling ``tokenize`` once on their distinct utterances."""
    index: UtteranceIndex[Utterance] = UtteranceIndex()
    numbered = []
    for dialogue in dialogues:
        numbered.append([index[utterance] for utterance in dialogue])
    words, utterance_lengths = flatten(tokenize(list(index)))
    turns, dialogue_lengths = flatten(numbered)
    return PackedDialogues(words, utterance_lengths, turns, dialogue_lengths)


def number_turns(dialogues: Iterable[Turns], index: UtteranceIndex[str]) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Return the fields of a batch from ``turns`` to ``tool_results``. New texts join ``index``."""
    numbered, speakers, tool_results = [], [], []
    for turns in dialogues:
        numbered.append([index[turn.text] for turn in turns])
        speakers.append(number_speakers(turns))
        tool_results.append([index[turn.tool_result] if turn.tool_result else NO_TOOL_RESULT for turn in turns])
    return *flatten(numbered), flatten(speakers)[0], flatten(tool_results)[0]


def pack_turns(dialogues: Iterable[Turns], tokenize: Callable[[list[str]], Sequence[Sequence[int]]]) -> PackedDialogues:
    """Pack dialogues as :func:`pack` does, with their speakers, tool results and texts."""
    index: UtteranceIndex[str] = UtteranceIndex()
    fields, texts = number_turns(dialogues, index), list(index)
    return PackedDialogues(*flatten(tokenize(texts)), *fields, texts)


def pack_lines(input_ids: Tensor, is_word: Tensor, speaker_ids: Tensor | None = None) -> PackedDialogues:
    """Pack rows of tokens in which every run of words is one utterance.

    Args:
        input_ids: A row of token ids for each dialogue.
        is_word: For each token, whether it is a word rather than a newline or padding.
        speaker_ids: For each token, its speaker's number, ``UNNAMED`` or ``TOOL_SPEAKER``.
    """
    if speaker_ids is None:
        speaker_ids = torch.full_like(input_ids, UNNAMED)
    follows_word = torch.nn.functional.pad(is_word, (1, 0))[:, :-1]
    opens_utterance = is_word & ~follows_word
    dialogue_lengths = (opens_utterance & (speaker_ids != TOOL_SPEAKER)).sum(dim=1)
    if not dialogue_lengths.all():
        raise ValueError("a dialogue holds no words. Give one utterance a line.")
    utterance_lengths = torch.bincount(opens_utterance[is_word].cumsum(dim=0) - 1)

    speakers, rows = speaker_ids[opens_utterance], opens_utterance.nonzero()[:, 0]  # (lines,)
    turns = (speakers != TOOL_SPEAKER).nonzero()[:, 0]
    before = (turns - 1).clamp(min=0)
    follows_tool = (speakers[before] == TOOL_SPEAKER) & (rows[before] == rows[turns])
    tool_results = torch.where(follows_tool, before, NO_TOOL_RESULT)
    words = input_ids[is_word]
    return PackedDialogues(words, utterance_lengths, turns, dialogue_lengths, speakers[turns], tool_results)


def starts_of(lengths: Tensor) -> Tensor:
    """Return where each sequence begins when they lie end to end."""
    return lengths.cumsum(dim=0) - lengths


def offsets_in(lengths: Tensor) -> Tensor:
    """Return the position of each item within its sequence, for sequences that lie end to end."""
    starts = starts_of(lengths).repeat_interleave(lengths)
    return torch.arange(len(starts), device=lengths.device) - starts


def spans(starts: Tensor, lengths: Tensor) -> Tensor:
    """Return ``range(start, start + length)`` for each start and length, end to end."""
    return starts.repeat_interleave(lengths) + offsets_in(lengths)


def sum_within(values: Tensor, lengths: Tensor) -> Tensor:
    """Return the sum of each sequence, for values that lie end to end."""
    sums = values.new_zeros(len(lengths), *values.shape[1:])
    return sums.index_add(0, torch.repeat_interleave(lengths), values)


def pad(values: Tensor, lengths: Tensor, fill: float) -> Tensor:
    """Return sequences that lie end to end as the rows of one tensor, padded on the right with ``fill``."""
    sequences = list(values.split(lengths.tolist()))
    return torch.nn.utils.rnn.pad_sequence(sequences, batch_first=True, padding_value=fill)
