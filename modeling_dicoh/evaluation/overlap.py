"""Finds the test dialogues that largely repeat the training split, as many of DailyDialog's do."""

import re
from collections.abc import Iterable
from itertools import pairwise

from dataset_scripts.messages import Turn

WORD = re.compile(r"[a-z0-9]+")


def _list_exchanges(turns: Iterable[Turn]) -> list[tuple[str, str]]:
    """Return each utterance with the one after it, without case or punctuation."""
    utterances = [" ".join(WORD.findall(turn.text.lower())) for turn in turns]
    return list(pairwise(utterances))


class TrainingOverlap:
    """Remembers the exchanges of the training dialogues, to check other dialogues against them."""

    def __init__(self, train: Iterable[Iterable[Turn]]) -> None:
        self._seen: set[tuple[str, str]] = set()
        for turns in train:
            self._seen.update(_list_exchanges(turns))

    def overlaps(self, turns: Iterable[Turn]) -> bool:
        """Tell whether at least half of a dialogue's exchanges are in the training set."""
        exchanges = _list_exchanges(turns)
        return 2 * sum(exchange in self._seen for exchange in exchanges) >= len(exchanges)
