"""The films and plays of the weighting experiments, divided so that no work is on both sides of a test."""

from collections.abc import Callable, Sequence
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from random import Random

from dataset_scripts.dialogue import Dialogue, texts
from dataset_scripts.errors import InputError

from ...reply_models.exchanges import Exchange, cut_exchanges
from ..data_folder import read_corpus

# These Cornell films are among the subtitles too, so they stay on the side that weighers are trained on.
ALSO_IN_SUBTITLES = frozenset({"m90", "m132", "m286", "m293", "m483"})
CORNELL_PARTS = {"test": 3, "validation": 1, "weigher": 7, "controlled": 9}  # Of every 20 films.
PLAY_PARTS = {"test": 1, "weigher": 1}
SWAPPED_SHARE = 0.4


def divide(
    dialogues: Sequence[Dialogue], work_of: Callable[[Dialogue], str], shares: dict[str, int]
) -> dict[str, list[Dialogue]]:
    """Deal whole works out to the parts, in the order of a hash of their names."""
    works = sorted(set(map(work_of, dialogues)) - ALSO_IN_SUBTITLES, key=lambda name: sha256(name.encode()).digest())
    cycle = [part for part, share in shares.items() for _ in range(share)]
    if len(works) < len(cycle):
        raise InputError(f"{dialogues[0].place}: {len(works)} works are too few to divide. Give {len(cycle)} or more.")
    part_of = {work: cycle[rank % len(cycle)] for rank, work in enumerate(works)}
    return {part: [own for own in dialogues if part_of.get(work_of(own), "weigher") == part] for part in shares}


def pairs_of(dialogues: Sequence[Dialogue]) -> list[Exchange]:
    return [pair for dialogue in dialogues for pair in cut_exchanges(dialogue)]


def sample(pairs: Sequence[Exchange], count: int) -> list[Exchange]:
    """The same random part in every run, in the order of the corpus."""
    return [pairs[index] for index in sorted(Random(0).sample(range(len(pairs)), min(count, len(pairs))))]


def with_swaps(pairs: Sequence[Exchange], share: float = SWAPPED_SHARE) -> tuple[list[Exchange], list[bool]]:
    """Hand a share of the responses round among their pairs, and tell for each pair whether it is still true.

    The responses as a whole stay the same, so nothing but the fit with its context gives a swapped one away.
    """
    chosen = Random("swaps").sample(range(len(pairs)), round(share * len(pairs)))
    noisy = list(pairs)
    for target, source in zip(chosen, chosen[1:] + chosen[:1], strict=True):
        noisy[target] = pairs[target]._replace(response=pairs[source].response)
    return noisy, [texts(new.response) == texts(old.response) for new, old in zip(noisy, pairs, strict=True)]


class Films:
    """Reads each corpus of a data folder when it is first needed."""

    def __init__(self, data: Path) -> None:
        self.data = data

    @cached_property
    def subtitles(self) -> list[Dialogue]:
        return read_corpus(self.data, "films/subtitles.zip")

    @cached_property
    def cornell(self) -> dict[str, list[Dialogue]]:
        return divide(
            read_corpus(self.data, "films/cornell.jsonl.gz"), lambda own: str(own.fields.get("film")), CORNELL_PARTS
        )

    @cached_property
    def plays(self) -> dict[str, list[Dialogue]]:
        return divide(
            read_corpus(self.data, "films/plays.zip"), lambda own: Path(str(own.id).rpartition(":")[0]).name, PLAY_PARTS
        )

    @cached_property
    def dailydialog_test(self) -> list[Dialogue]:
        return read_corpus(self.data, "dailydialog/test.zip")
