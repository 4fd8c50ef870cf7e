"""Reads the films and plays of the weighting experiments, divided so that no work is on both sides of a test."""

from collections.abc import Callable, Sequence
from functools import cached_property
from hashlib import sha256
from itertools import chain, cycle
from pathlib import Path
from random import Random
from typing import NamedTuple

from dataset_scripts.dialogue import Dialogue, texts
from dataset_scripts.errors import InputError

from ...reply_models.exchanges import Exchange, cut_exchanges
from ..data_folder import read_corpus

# These Cornell films are among the subtitles too, so they stay on the side that weighers are trained on.
ALSO_IN_SUBTITLES = frozenset({"m90", "m132", "m286", "m293", "m483"})
# Of every 20 films. Weighting models learn from the "weigher" part, and the "controlled" part gets the swaps.
CORNELL_PARTS = {"test": 3, "validation": 1, "weigher": 7, "controlled": 9}
PLAY_PARTS = {"test": 1, "weigher": 1}
SWAPPED_SHARE = 0.4


def divide_by_work(
    dialogues: Sequence[Dialogue], name_work: Callable[[Dialogue], str], shares: dict[str, int]
) -> dict[str, list[Dialogue]]:
    """Deal whole films or plays out to some parts, in the order of a hash of their names.

    Args:
        dialogues: The corpus.
        name_work: Returns the name of the work that a dialogue comes from.
        shares: How many works each part gets in a round of dealing.
    """
    names = set(map(name_work, dialogues)) - ALSO_IN_SUBTITLES
    works = sorted(names, key=lambda name: sha256(name.encode()).digest())
    one_round = []
    for part, share in shares.items():
        one_round += [part] * share
    if len(works) < len(one_round):
        raise InputError(
            f"{dialogues[0].place}: {len(works)} works are too few to divide. Give {len(one_round)} or more."
        )

    part_of_work = dict.fromkeys(ALSO_IN_SUBTITLES, "weigher")
    part_of_work.update(zip(works, cycle(one_round)))
    parts: dict[str, list[Dialogue]] = {part: [] for part in shares}
    for dialogue in dialogues:
        parts[part_of_work[name_work(dialogue)]].append(dialogue)
    return parts


def list_exchanges(dialogues: Sequence[Dialogue]) -> list[Exchange]:
    """Return the exchanges of all the dialogues, in order."""
    return list(chain.from_iterable(map(cut_exchanges, dialogues)))


def sample_exchanges(exchanges: Sequence[Exchange], count: int) -> list[Exchange]:
    """Return at most ``count`` random exchanges in the order of the corpus. Every run gets the same ones."""
    chosen = Random(0).sample(range(len(exchanges)), min(count, len(exchanges)))
    return [exchanges[index] for index in sorted(chosen)]


class Swapped(NamedTuple):
    """Exchanges of which some have another's response."""

    exchanges: list[Exchange]
    is_true: list[bool]  # For each exchange, whether its response reads as it did before.


def swap_responses(exchanges: Sequence[Exchange], share: float = SWAPPED_SHARE) -> Swapped:
    """Choose a share of the exchanges, and give each of them the response of the next one chosen.

    The responses as a whole stay the same, so nothing but the fit with its context gives a swapped one away.
    """
    chosen = Random("swaps").sample(range(len(exchanges)), round(share * len(exchanges)))
    noisy = list(exchanges)
    for target, source in zip(chosen, chosen[1:] + chosen[:1], strict=True):
        noisy[target] = exchanges[target]._replace(response=exchanges[source].response)
    is_true = [texts(new.response) == texts(old.response) for new, old in zip(noisy, exchanges, strict=True)]
    return Swapped(noisy, is_true)


class Films:
    """Reads each corpus of a data folder when it is first needed."""

    def __init__(self, data: Path) -> None:
        self.data = data

    @cached_property
    def subtitles(self) -> list[Dialogue]:
        return read_corpus(self.data, "films/subtitles.zip")

    @cached_property
    def cornell(self) -> dict[str, list[Dialogue]]:
        """Cornell's dialogues, by the parts of ``CORNELL_PARTS``."""
        return divide_by_work(read_corpus(self.data, "films/cornell.jsonl.gz"), name_film, CORNELL_PARTS)

    @cached_property
    def plays(self) -> dict[str, list[Dialogue]]:
        """The scenes of the plays, by the parts of ``PLAY_PARTS``."""
        return divide_by_work(read_corpus(self.data, "films/plays.zip"), _name_play, PLAY_PARTS)

    @cached_property
    def dailydialog_test(self) -> list[Dialogue]:
        return read_corpus(self.data, "dailydialog/test.zip")


def name_film(dialogue: Dialogue) -> str:
    return str(dialogue.fields.get("film"))


def _name_play(scene: Dialogue) -> str:
    """Return the name of the play's file, which stands before the last colon in a scene's id."""
    path, _, _ = str(scene.id).rpartition(":")
    return Path(path).name
