"""Cuts a stream of dialogues into batches of bounded size."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from dataset_scripts.dialogue import Dialogue
from dataset_scripts.messages import Turn

from .result import DialogueScore

Item = TypeVar("Item")
Batch = list[Dialogue]
Scoring = Callable[[Iterable[Dialogue]], Iterable[DialogueScore]]  # It gives a result for each, in order.
BatchScoring = Callable[[Iterable[Batch]], Iterable[list[DialogueScore]]]  # The same, a batch at a time.
# Large enough that utterances of each length fill a matrix, small enough to need about 100 MB.
BATCH_CHARACTERS = 400_000
TURN_CHARACTERS = 30  # What a turn costs besides its words.


def make_batches(items: Iterable[Item], turns_of: Callable[[Item], Sequence[Turn]]) -> Iterator[list[Item]]:
    """Group items in order, by the amount of text. A dialogue is never split."""
    batch: list[Item] = []
    size = 0
    for item in items:
        batch.append(item)
        size += TURN_CHARACTERS + sum([len(turn.text) + TURN_CHARACTERS for turn in turns_of(item)])
        if size >= BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def batch_dialogues(dialogues: Iterable[Dialogue]) -> Iterator[Batch]:
    """Yield batches of dialogues, without the records that they were read from."""
    return make_batches((Dialogue(each.id, each.turns) for each in dialogues), lambda each: each.turns)
