"""Reading back the weights that ``dicoh weigh`` wrote, in either of its formats."""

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
    """The weight of each message, or ``None`` for one not to train on. Without stored weights, each reply has 1."""
    count, fields = len(dialogue.turns), dialogue.fields
    if fields.get(WEIGHTS_FIELD) is not None:
        weights = fields[WEIGHTS_FIELD]
        if not isinstance(weights, list) or len(weights) != count:
            raise InputError(f'{dialogue.place}: "{WEIGHTS_FIELD}" needs one entry for each of the {count} messages.')
    elif is_exchange_record(fields):
        weights = [*[None] * (count - 1), fields.get("weight", 1.0)]
    else:
        replies = set(dialogue.spoken_places()[1:])
        return [1.0 if place in replies else None for place in range(count)]
    if not all(map(_is_weight, weights)):
        raise InputError(f"{dialogue.place}: a weight is not a number of 0 or more. Mend the record.")
    return weights


def cut_weighted_exchanges(dialogue: Dialogue) -> list[Exchange]:
    weights = read_weights(dialogue)
    return [pair._replace(weight=own) for pair in cut_exchanges(dialogue) if (own := weights[pair.place]) is not None]


def rejoin_dialogues(dialogues: Iterable[Dialogue]) -> Iterator[Dialogue]:
    """Join the successive pairs of one dialogue again, so that no split comes between them."""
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


def _continues(before: Dialogue, pair: Dialogue) -> bool:
    return is_exchange_record(pair.fields) and texts(pair.turns[:-1][: len(before.turns)]) == texts(before.turns)


def mean_weight(weights: Iterable[float | None]) -> float:
    """What to divide by for a mean of one, so that weighting does not change the learning rate."""
    known = [weight for weight in weights if weight is not None]
    if not any(known):
        raise InputError("no reply has a weight above zero, so there is nothing to train on.")
    return math.fsum(known) / len(known)
