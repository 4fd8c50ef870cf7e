"""Cuts dialogues into exchanges, each a context and its response."""

from collections.abc import Iterator
from typing import NamedTuple

from dataset_scripts.dialogue import Dialogue
from dataset_scripts.messages import role_of
from dataset_scripts.perturbed.perturbations import Turns

CONTEXT_UTTERANCES = 10
RESPONSE_UTTERANCES = 5


class Exchange(NamedTuple):
    context: Turns
    response: Turns
    place: int  # The index of the response's first message in its dialogue.
    weight: float = 1.0


def cut_exchanges(dialogue: Dialogue) -> Iterator[Exchange]:
    """Yield an exchange for each utterance but the first.

    Where speakers are known, a response runs on until the speaker changes, for at most ``RESPONSE_UTTERANCES``.
    """
    places, turns = dialogue.spoken_places(), dialogue.utterances
    speakers = [role_of(turn.speaker) for turn in turns]
    for first in range(1, len(turns)):
        speaker = speakers[first]
        limit = min(first + RESPONSE_UTTERANCES, len(turns))
        end = first + 1
        while speaker and end < limit and speakers[end] == speaker:
            end += 1
        context = turns[max(0, first - CONTEXT_UTTERANCES) : first]
        yield Exchange(context, turns[first:end], places[first])
