"""Weighted replies, tokenized for a causal language model."""

import logging
import os
import re
from collections.abc import Iterable, Iterator
from typing import Any

from datasets import Dataset
from transformers import PreTrainedTokenizerBase

from dataset_scripts.dialogue import Dialogue
from dataset_scripts.errors import InputError
from dataset_scripts.inputs import read_dialogues
from dataset_scripts.messages import role_of
from dataset_scripts.objects import as_dialogues

from ..reply_models.stored_weights import Weights, mean_weight, read_weights

logger = logging.getLogger(__name__)
IGNORED = -100
# Private-use characters stand in for each message while the template is rendered, which tells where its text goes.
SLOT = re.compile("\ue000(\\d+)\ue001")
CHAT_ROLES = ("system", "user", "assistant", "tool")
Example = dict[str, list[Any]]


def weighted_examples(
    source: str | os.PathLike[str] | Iterable[Any], tokenizer: PreTrainedTokenizerBase, *, max_length: int = 1024
) -> Dataset:
    """Tokenize what ``dicoh weigh`` wrote, for :class:`WeightedTrainer`.

    Each token of a reply, and the one that ends it, gets the reply's weight; all else is masked. Weights are scaled
    to a mean of one over the replies. Conversations are laid out by the tokenizer's chat template or, if it has none,
    with its end-of-text token after each utterance.

    Args:
        source: A file in either of ``weigh``'s formats, or its rows. Without weights, every reply counts the same.
        tokenizer: The language model's.
        max_length: A longer conversation becomes several overlapping examples. No token of a reply is lost.

    Returns:
        A dataset with ``input_ids``, ``labels`` and ``token_weights``.
    """
    if max_length < 2:
        raise InputError("max_length leaves no room for a context. Give 2 or more.")
    dialogues = list(read_dialogues(source) if isinstance(source, str | os.PathLike) else as_dialogues(source, None))
    weights = list(map(read_weights, dialogues))
    scale = mean_weight(weight for own in weights for weight in own)
    examples: list[Example] = []
    too_long = 0
    for dialogue, own in zip(dialogues, weights, strict=True):
        ids, token_weights = _tokenize(
            dialogue, [None if weight is None else weight / scale for weight in own], tokenizer
        )
        too_long += len(ids) > max_length
        examples += _windows(ids, token_weights, max_length)
    if too_long:
        logger.warning(
            "%d conversations exceed %d tokens; their replies see part of their context.", too_long, max_length
        )
    return Dataset.from_list(examples)


def _layout(dialogue: Dialogue, tokenizer: PreTrainedTokenizerBase) -> str:
    if not tokenizer.chat_template:
        if not tokenizer.eos_token:
            raise InputError("the tokenizer has neither a chat template nor an end-of-text token. Set one.")
        return "".join(f"\ue000{place}\ue001{tokenizer.eos_token}" for place in dialogue.spoken_places())
    roles = {place: role_of(turn.speaker) for place, turn in enumerate(dialogue.turns) if turn.text}
    if not set(roles.values()) <= set(CHAT_ROLES):  # The last to speak is then the assistant.
        backwards = enumerate(reversed(dialogue.spoken_places()))
        roles = {place: ("assistant", "user")[index % 2] for index, place in backwards}
    messages = [{"role": str(role), "content": f"\ue000{place}\ue001"} for place, role in sorted(roles.items())]
    return str(tokenizer.apply_chat_template(messages, tokenize=False)) if messages else ""


def _tokenize(dialogue: Dialogue, weights: Weights, tokenizer: PreTrainedTokenizerBase) -> tuple[list[int], Weights]:
    text, *rest = SLOT.split(_layout(dialogue, tokenizer))
    replies = []
    for place, after in zip(map(int, rest[::2]), rest[1::2], strict=True):
        start, text = len(text), text + dialogue.turns[place].text
        # A model must learn to stop, so a reply reaches into the first token of what closes it.
        replies.append((start, len(text) + len(after) - len(after.lstrip()) + 1 if after.strip() else len(text), place))
        text += after
    encoding = tokenizer(text, add_special_tokens=False, return_offsets_mapping=True, verbose=False)
    token_weights: Weights = []
    for first, last in encoding["offset_mapping"]:
        while replies and first >= replies[0][1]:
            replies.pop(0)
        token_weights.append(weights[replies[0][2]] if replies and last > replies[0][0] else None)
    return encoding["input_ids"], token_weights


def _windows(ids: list[int], weights: Weights, size: int) -> Iterator[Example]:
    """From the end backwards. Each weighted token is predicted once, from at least half a window of context."""
    remaining = [place for place, weight in enumerate(weights) if place and weight is not None]
    while remaining:
        end = remaining[-1] + 1
        start = max(0, end - size)
        own = {place for place in remaining if not start or place >= start + size // 2}
        remaining = remaining[: -len(own)]
        yield {
            "input_ids": ids[start:end],
            "labels": [ids[place] if place in own else IGNORED for place in range(start, end)],
            "token_weights": [float(weights[place] or 0) if place in own else 0.0 for place in range(start, end)],
        }
