"""Reads chats with a frozen causal language model, and returns its states at each reply."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor
from transformers import PreTrainedModel

from .packing import flatten, pad

CPU_BATCH_TOKENS, GPU_BATCH_TOKENS = 1024, 16384
LABELS = ("A:", "B:")
OVERLAP_SHARE = 0.25  # Each window after the first begins with this much of the one before it.
# The mean over the reply; the state at its newline; and the state where the other side is about to answer it.
STATE_VIEWS = 3


@dataclass(eq=False)
class Script:
    """A chat's tokens, written as lines of two speakers."""

    tokens: list[int]
    side: int = 0  # Whose label they end with.


class Reply(NamedTuple):
    """The places of one turn in a script."""

    script: Script
    start: int
    newline: int  # Its text ends before this.
    end: int  # One past the other side's label, which follows the newline.


class Window(NamedTuple):
    """A stretch of a script. Its first tokens are only context, if an earlier window has read them."""

    script: Script
    start: int


class Pick(NamedTuple):
    """A run of a window's states, whose weighted sum goes into one view of one reply."""

    row: int
    start: int
    end: int
    weight: float


def write_scripts(
    tokenizer: Any, dialogues: Sequence[Sequence[tuple[str, bool]]], begun: Script | None = None
) -> list[Reply]:
    """Lay out dialogues, and return the places of all their turns.

    The other side's label follows every turn, so that no state depends on who really speaks next.

    Args:
        tokenizer: The language model's tokenizer.
        dialogues: For each turn, its text and whether its speaker also spoke the turn before.
        begun: A script to add to, in place of a new one.
    """

    def encode(texts: Sequence[str]) -> list[list[int]]:
        # Lone surrogates, from JSON escapes, are refused.
        texts = [text.encode("utf-8", "replace").decode() for text in texts]
        return tokenizer(texts, add_special_tokens=False, split_special_tokens=True, verbose=False)["input_ids"]

    newline, *labels = encode(["\n", *LABELS])
    texts = list(dict.fromkeys(text for turns in dialogues for text, _ in turns))
    tokens_of = dict(zip(texts, encode([f" {text.strip()}" for text in texts]), strict=True))
    replies = []
    for turns in dialogues:
        script = begun or Script([])
        if not script.tokens:
            script.tokens.extend(labels[0])
        for text, goes_on in turns:
            if goes_on:  # The other side's line stays empty.
                script.side = 1 - script.side
                script.tokens.extend(newline + labels[script.side])
            start, script.side = len(script.tokens), 1 - script.side
            script.tokens.extend(tokens_of[text] + newline + labels[script.side])
            replies.append(Reply(script, start, start + len(tokens_of[text]), len(script.tokens)))
    return replies


def find_windows(start: int, end: int, window_tokens: int) -> Iterator[tuple[int, int, int]]:
    """Cut a run of places by the window that reads each. Yield that window's start, and the part's start and end.

    The windows lie at fixed places, so that a later turn changes nothing before it.
    """
    stride = window_tokens - int(OVERLAP_SHARE * window_tokens)
    length = window_tokens - 1  # One place is for the opening token.
    while start < end:
        window_start = max(0, (start - length) // stride + 1) * stride
        part_end = min(end, window_start + length)
        yield window_start, start, part_end
        start = part_end


def read_replies(model: PreTrainedModel, replies: Sequence[Reply], window_tokens: int, opening_id: int) -> Tensor:
    """Return the states of each reply, ``(replies, STATE_VIEWS, width)``. No window is read further than it must be."""
    picks: dict[Window, list[Pick]] = defaultdict(list)
    for index, reply in enumerate(replies):
        runs = ((reply.start, reply.newline), (reply.newline, reply.newline + 1), (reply.end - 1, reply.end))
        for row, (start, end) in enumerate(runs, STATE_VIEWS * index):
            for window_start, first, last in find_windows(start, end, window_tokens):
                shift = 1 - window_start
                picks[Window(reply.script, window_start)].append(
                    Pick(row, first + shift, last + shift, 1 / (end - start))
                )

    tokens_of = {}
    for window, wanted in picks.items():
        length = max(pick.end for pick in wanted) - 1
        tokens_of[window] = [opening_id, *window.script.tokens[window.start : window.start + length]]
    views = torch.empty(0)
    for window, states in _read_in_batches(model, tokens_of):
        if not len(views):  # In some models, the states are narrower than the config's hidden size.
            views = torch.zeros(STATE_VIEWS * len(replies), states.shape[1], device=states.device)
        for pick in picks[window]:
            views[pick.row] += pick.weight * states[pick.start : pick.end].sum(dim=0)
    return views.unflatten(0, (len(replies), STATE_VIEWS))


def _read_in_batches(model: PreTrainedModel, tokens_of: dict[Window, list[int]]) -> Iterator[tuple[Window, Tensor]]:
    """Read the windows longest first, so that a batch needs little padding. No state sees the padding after it."""
    batch_tokens = CPU_BATCH_TOKENS if model.device.type == "cpu" else GPU_BATCH_TOKENS
    windows = sorted(tokens_of, key=lambda window: -len(tokens_of[window]))
    done = 0
    while done < len(windows):
        group = windows[done : done + max(1, batch_tokens // len(tokens_of[windows[done]]))]
        ids = pad(*flatten([tokens_of[window] for window in group]), 0).to(model.device)
        with torch.inference_mode():
            states = model(input_ids=ids, attention_mask=torch.ones_like(ids), use_cache=False).last_hidden_state
        yield from zip(group, states.float(), strict=True)
        done += len(group)
