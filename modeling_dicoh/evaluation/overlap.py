"""Test dialogues that a model has all but seen: DailyDialog's splits share many."""

import re
from collections.abc import Iterable
from itertools import pairwise

from dataset_scripts.messages import Turn

WORD = re.compile(r"[a-z0-9]+")


def _exchanges(turns: Iterable[Turn]) -> list[tuple[str, str]]:
    return list(pairwise(" ".join(WORD.findall(turn.text.lower())) for turn in turns))


class TrainingOverlap:
    def __init__(self, train: Iterable[Iterable[Turn]]) -> None:
        self._seen = {exchange for turns in train for exchange in _exchanges(turns)}

    def overlaps(self, turns: Iterable[Turn]) -> bool:
        """Whether at least half of a dialogue's adjacent pairs of utterances are in the training set."""
        exchanges = _exchanges(turns)
        return 2 * sum(exchange in self._seen for exchange in exchanges) >= len(exchanges)
