"""Dialogues cut into pairs of a context and a response."""

from collections.abc import Iterator
from itertools import takewhile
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
    """A pair for each utterance but the first. Where speakers are known, a response runs to the end of its turn."""
    places, turns = dialogue.spoken_places(), dialogue.utterances
    speakers = [role_of(turn.speaker) for turn in turns]
    for first in range(1, len(turns)):
        later = speakers[first + 1 : first + RESPONSE_UTTERANCES] if speakers[first] else []
        end = first + 1 + len(list(takewhile(lambda speaker: speaker == speakers[first], later)))  # noqa: B023
        yield Exchange(turns[max(0, first - CONTEXT_UTTERANCES) : first], turns[first:end], places[first])
