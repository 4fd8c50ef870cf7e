"""Reads back the weights that ``dicoh weigh`` wrote, in either of its formats."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from dataset_scripts.dialogue import Dialogue, texts
from dataset_scripts.errors import InputError
from dataset_scripts.forms.records import is_exchange_record

from .exchanges import Exchange, cut_exchanges

WEIGHTS_FIELD = "turn_weights"
Weights = list[float | None]


def _is_weight(value: Any) -> bool:
    return value is None or (isinstance(value, int | float) and 0 <= value < math.inf)


def read_weights(dialogue: Dialogue) -> Weights:
    """Return the weight of each message, or ``None`` for one not to train on.

    If the record holds no weights, each reply has a weight of one. A message with ``"weight": 0`` has none.
    """
    count, fields = len(dialogue.turns), dialogue.fields
    if fields.get(WEIGHTS_FIELD) is not None:
        weights = fields[WEIGHTS_FIELD]
        if not isinstance(weights, list) or len(weights) != count:
            raise InputError(f'{dialogue.place}: "{WEIGHTS_FIELD}" needs one entry for each of the {count} messages.')
    elif is_exchange_record(fields):
        weights = [None] * (count - 1) + [fields.get("weight", 1.0)]
    else:
        replies = set(dialogue.spoken_places()[1:])
        weights = [1.0 if place in replies else None for place in range(count)]
    if not all(map(_is_weight, weights)):
        raise InputError(f"{dialogue.place}: a weight is not a number of 0 or more. Mend the record.")
    return [None if turn.is_masked else weight for turn, weight in zip(dialogue.turns, weights, strict=True)]


def cut_weighted_exchanges(dialogue: Dialogue) -> list[Exchange]:
    """Return the exchanges whose response has a weight, each with that weight."""
    weights = read_weights(dialogue)
    exchanges = []
    for exchange in cut_exchanges(dialogue):
        weight = weights[exchange.place]
        if weight is not None:
            exchanges.append(exchange._replace(weight=weight))
    return exchanges


def rejoin_dialogues(dialogues: Iterable[Dialogue]) -> Iterator[Dialogue]:
    """Join the successive exchanges of one dialogue again, so that they all fall into the same split."""
    held: Dialogue | None = None
    for dialogue in dialogues:
        weights = read_weights(dialogue)
        if held and held.id == dialogue.id and _continues(held, dialogue):
            weights = [*held.fields[WEIGHTS_FIELD], *weights[len(held.turns) :]]
        elif held:
            yield held
        held = replace(dialogue, fields={WEIGHTS_FIELD: weights}, origin=None)
    if held:
        yield held


def _continues(before: Dialogue, record: Dialogue) -> bool:
    """Tell whether a record is an exchange whose context begins with the whole of ``before``."""
    context = record.turns[:-1]
    return is_exchange_record(record.fields) and texts(context[: len(before.turns)]) == texts(before.turns)


def mean_weight(weights: Iterable[float | None]) -> float:
    """Return the mean of the known weights. Dividing by it keeps weighting from changing the learning rate."""
    known = [weight for weight in weights if weight is not None]
    if not any(known):
        raise InputError("no reply has a weight above zero, so there is nothing to train on.")
    return math.fsum(known) / len(known)
