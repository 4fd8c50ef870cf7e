"""Tokenizes weighted replies for a causal language model."""

import logging
import os
import re
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, cycle
from typing import Any, NamedTuple

from datasets import Dataset
from transformers import PreTrainedTokenizerBase

from dataset_scripts.dialogue import Dialogue
from dataset_scripts.errors import InputError
from dataset_scripts.inputs import read_dialogues
from dataset_scripts.messages import match_role, role_of
from dataset_scripts.objects import as_dialogues

from ..reply_models.stored_weights import Weights, mean_weight, read_weights

logger = logging.getLogger(__name__)
IGNORED = -100
# Private-use characters stand in for each message while the template is rendered, which tells where its text goes.
SLOT = re.compile("\ue000(\\d+)\ue001")
CHAT_ROLES = ("system", "user", "assistant", "tool")
Example = dict[str, list[Any]]


class _Span(NamedTuple):
    """The characters that one message takes up in a rendered conversation."""

    start: int
    end: int
    place: int  # The message's index in its dialogue.


def weighted_examples(
    source: str | os.PathLike[str] | Iterable[Any],
    tokenizer: PreTrainedTokenizerBase,
    *,
    max_length: int = 1024,
    role: str | None = None,
) -> Dataset:
    """Tokenize what ``dicoh weigh`` or ``dicoh filter --mask`` wrote, for :class:`WeightedTrainer`.

    Each token of a reply, and the one that ends it, gets the reply's weight; all else is masked. Weights are scaled
    to a mean of one over the replies. Conversations are laid out by the tokenizer's chat template or, if it has none,
    with its end-of-text token after each utterance.

    Args:
        source: A file in either of ``weigh``'s formats, or its rows. Without weights, every reply counts the same,
            but for those with ``"weight": 0``.
        tokenizer: The tokenizer of the language model that is to be trained.
        max_length: The most tokens in one example. A longer conversation becomes several overlapping examples, so that
            no token of a reply is lost.
        role: Train only on this side's replies, such as ``assistant``.

    Returns:
        A dataset with ``input_ids``, ``labels`` and ``token_weights``.
    """
    if max_length < 2:
        raise InputError("max_length leaves no room for a context. Give 2 or more.")
    if isinstance(source, str | os.PathLike):
        dialogues = list(read_dialogues(source))
    else:
        dialogues = list(as_dialogues(source, None))
    weights_by_dialogue = [_read_weights_of_role(dialogue, role) for dialogue in dialogues]
    scale = mean_weight(chain.from_iterable(weights_by_dialogue))
    examples: list[Example] = []
    too_long = 0
    for dialogue, weights in zip(dialogues, weights_by_dialogue, strict=True):
        scaled = [None if weight is None else weight / scale for weight in weights]
        ids, token_weights = _tokenize(dialogue, scaled, tokenizer)
        too_long += len(ids) > max_length
        examples += _cut_into_windows(ids, token_weights, max_length)
    if too_long:
        logger.warning(
            "%d conversations exceed %d tokens; their replies see part of their context.", too_long, max_length
        )
    return Dataset.from_list(examples)


def _read_weights_of_role(dialogue: Dialogue, role: str | None) -> Weights:
    weights, is_by_role = read_weights(dialogue), match_role(dialogue.turns, role)
    if is_by_role is None:
        return weights
    return [weight if counts else None for weight, counts in zip(weights, is_by_role, strict=True)]


def _make_slot(place: int) -> str:
    return f"\ue000{place}\ue001"


def _assign_roles(dialogue: Dialogue) -> dict[int, str | None]:
    """Return the chat role of each message to render, by its index.

    If any speaker is not a chat role, the roles alternate, and the last to speak is the assistant.
    """
    roles = {place: role_of(turn.speaker) for place, turn in enumerate(dialogue.turns) if turn.full_text}
    if all(role in CHAT_ROLES for role in roles.values()):
        return roles
    return dict(zip(reversed(dialogue.spoken_places()), cycle(("assistant", "user"))))


def _lay_out_slots(dialogue: Dialogue, tokenizer: PreTrainedTokenizerBase) -> str:
    """Return the conversation as the model reads it, with a slot in place of each message's text."""
    if not tokenizer.chat_template:
        if not tokenizer.eos_token:
            raise InputError("the tokenizer has neither a chat template nor an end-of-text token. Set one.")
        return "".join(f"{_make_slot(place)}{tokenizer.eos_token}" for place in dialogue.spoken_places())
    messages = []
    for place, role in sorted(_assign_roles(dialogue).items()):
        messages.append({"role": str(role), "content": _make_slot(place)})
    if not messages:
        return ""
    return str(tokenizer.apply_chat_template(messages, tokenize=False))


def _render(dialogue: Dialogue, tokenizer: PreTrainedTokenizerBase) -> tuple[str, deque[_Span]]:
    """Return the conversation's text, and where each message lies in it."""
    text, *rest = SLOT.split(_lay_out_slots(dialogue, tokenizer))
    places, closings = map(int, rest[::2]), rest[1::2]
    spans: deque[_Span] = deque()
    for place, closing in zip(places, closings, strict=True):
        start = len(text)
        text += dialogue.turns[place].full_text
        end = len(text)
        if closing.strip():
            # A model must learn to stop, so a reply reaches into the first token of what closes it.
            leading_spaces = len(closing) - len(closing.lstrip())
            end += leading_spaces + 1
        spans.append(_Span(start, end, place))
        text += closing
    return text, spans


def _tokenize(dialogue: Dialogue, weights: Weights, tokenizer: PreTrainedTokenizerBase) -> tuple[list[int], Weights]:
    """Return the conversation's token ids, and for each token the weight of the message that it overlaps, if any."""
    text, spans = _render(dialogue, tokenizer)
    encoding = tokenizer(text, add_special_tokens=False, return_offsets_mapping=True, verbose=False)
    token_weights: Weights = []
    for token_start, token_end in encoding["offset_mapping"]:
        while spans and token_start >= spans[0].end:
            spans.popleft()
        if spans and token_end > spans[0].start:
            token_weights.append(weights[spans[0].place])
        else:
            token_weights.append(None)
    return encoding["input_ids"], token_weights


def _cut_into_windows(ids: list[int], weights: Weights, size: int) -> Iterator[Example]:
    """Yield examples of at most ``size`` tokens, from the end of the conversation backwards.

    Each weighted token is predicted once, from at least half a window of context or from all that there is.
    """
    # The first token has nothing before it to be predicted from.
    remaining = [place for place in range(1, len(weights)) if weights[place] is not None]
    while remaining:
        end = remaining[-1] + 1
        start = max(0, end - size)
        first_predicted = start + size // 2 if start else 0
        labels = [IGNORED] * (end - start)
        token_weights = [0.0] * (end - start)
        while remaining and remaining[-1] >= first_predicted:
            place = remaining.pop()
            labels[place - start] = ids[place]
            token_weights[place - start] = float(weights[place] or 0)
        yield {"input_ids": ids[start:end], "labels": labels, "token_weights": token_weights}
