"""Reads dialogues from Python objects: lists, records, a ``Dataset``, a data frame."""

import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from .dialogue import Dialogue
from .errors import InputError
from .forms.records import find_exchange_fields, is_whole_dialogue, to_dialogue
from .forms.values import is_message
from .limits import check_turns
from .messages import warn_of_unknown_parts


def as_dialogues(items: Iterable[Any], column: str | None = None) -> Iterator[Dialogue]:
    """Yield each item as a dialogue. An item without an id gets its index as one.

    Args:
        items: Dialogues, records or lists of utterances, in any iterable, a ``Dataset`` or a data frame.
        column: The field that holds a record's dialogue, where it has an unusual name.

    Raises:
        InputError: If an item is not a dialogue, or is past the limits on input.
    """
    if isinstance(items, str | bytes | os.PathLike):
        raise InputError("expected dialogues, got a string. For a file, use dataset_scripts.read_dialogues(path).")
    if isinstance(items, Mapping):
        raise InputError(
            "expected dialogues, got a mapping. Choose one split of a DatasetDict, or put a record in a list."
        )
    if hasattr(items, "iterrows"):
        items = (row.to_dict() for _, row in items.iterrows())
    for index, item in enumerate(items):
        if isinstance(item, Dialogue):
            yield item
            continue
        place = f"dialogue {index}"
        if not column and (isinstance(item, str) or (is_message(item) and _lacks_dialogue(item))):
            raise InputError(f"{place} is a single utterance. Give a list of dialogues: [[utterance, ...], ...].")
        dialogue = to_dialogue(item, index, place, column)
        if isinstance(dialogue, InputError):
            raise dialogue
        try:
            check_turns(dialogue.turns)
        except InputError as error:
            raise error.at(place) from None
        warn_of_unknown_parts(dialogue.turns)
        yield dialogue


def _lacks_dialogue(item: Any) -> bool:
    return not isinstance(item, Mapping) or not (is_whole_dialogue(item) or find_exchange_fields(item))
