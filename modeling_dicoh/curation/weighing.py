"""Uses turn scores as training weights, and sets them beside the user's text."""

import json
from collections.abc import Iterator
from typing import Any

from dataset_scripts.dialogue import Dialogue
from dataset_scripts.errors import InputError
from dataset_scripts.forms.json_lines import to_json_line
from dataset_scripts.messages import role_of

from ..reply_models.stored_weights import WEIGHTS_FIELD, Weights
from ..scoring.result import DialogueScore


def weigh_turns(dialogue: Dialogue, result: DialogueScore, role: str | None = None) -> Weights:
    """Return each message's weight. It is ``None`` for the opening, for unscored messages and for other roles."""
    if result.turn_scores is None:
        raise InputError("the paper's head gives no turn scores to weigh by. Use the default model.")
    weights: Weights = [None] * len(dialogue.turns)
    for place in dialogue.spoken_places()[1:]:
        if role is None or role_of(dialogue.turns[place].speaker) == role_of(role):
            weights[place] = result.turn_scores[place]
    return weights


def make_weighted_exchanges(dialogue: Dialogue, weights: Weights) -> Iterator[dict[str, Any]]:
    """Yield a record for each reply that has a weight, with all that was said before it."""
    context: list[str] = []
    for place in dialogue.spoken_places():
        response = dialogue.turns[place].full_text
        if weights[place] is not None:
            yield {
                "dialogue_id": dialogue.id,
                "turn_index": place,
                "context": context.copy(),
                "response": response,
                "weight": weights[place],
            }
        context.append(response)


def make_weighted_record(dialogue: Dialogue, weights: Weights) -> str:
    """Return the record as it came, as a line of JSON, with the weights added as its last field."""
    if WEIGHTS_FIELD in dialogue.fields:
        raise InputError(f'{dialogue.place}: it has "{WEIGHTS_FIELD}" already. Weigh the file that it was made from.')
    line = to_json_line(dialogue).strip()
    if line.startswith("["):  # A bare list has no place for a field.
        line = f'{{"utterances": {line}}}'
    # The line is edited as text, because parsing and writing it again would respell its numbers and escapes.
    unclosed = line.removesuffix("}")
    return f'{unclosed}, "{WEIGHTS_FIELD}": {json.dumps(weights)}}}\n'
