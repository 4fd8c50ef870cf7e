"""Compares dialogue systems by the coherence of their logs."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import chain, combinations
from statistics import fmean

from ..intervals import Estimate, difference_estimate, mean_estimate
from ..scoring.result import DialogueScore

# The bootstrap's interval is too narrow for fewer dialogues, and would call noise a difference.
FEWEST_DIALOGUES = 10


@dataclass
class System:
    """The scores of one system's dialogues.

    Attributes:
        name: The system's name, or the label of its log.
        scores_by_id: The scores under each dialogue id. A log may use an id more than once.
        unscored: The number of dialogues that have no score.
    """

    name: str
    scores_by_id: dict[str, list[float]] = field(default_factory=dict)
    unscored: int = 0

    @property
    def scores(self) -> list[float]:
        return list(chain.from_iterable(self.scores_by_id.values()))

    @property
    def mean(self) -> Estimate:
        if not self.scores_by_id:
            return Estimate(None)
        return mean_estimate(self.scores)


@dataclass(frozen=True)
class Difference:
    """The mean score of one system minus that of another.

    Attributes:
        first: The name of the first system.
        second: The name of the system that is subtracted.
        estimate: The difference, with its 95% interval.
        paired: Whether the dialogues were matched by their ids.
        count: The number of shared ids if they were matched, and otherwise the size of the smaller system.
    """

    first: str
    second: str
    estimate: Estimate
    paired: bool
    count: int

    @property
    def within_noise(self) -> bool:
        """Whether the interval includes zero, or rests on too few dialogues to be trusted."""
        _, low, high = self.estimate
        return self.count < FEWEST_DIALOGUES or low is None or high is None or low <= 0 <= high


def collect_systems(results: Iterable[tuple[str, DialogueScore]]) -> list[System]:
    """Group scores by the name of their system, in order of appearance."""
    systems: dict[str, System] = {}
    for name, result in results:
        system = systems.setdefault(name, System(name))
        if result.score is None:
            system.unscored += 1
        else:
            system.scores_by_id.setdefault(str(result.id), []).append(result.score)
    return list(systems.values())


def compare_systems(first: System, second: System) -> Difference:
    """Estimate the difference in mean score. Dialogues are matched by id if each system shares half of its ids."""
    shared_ids = [dialogue_id for dialogue_id in first.scores_by_id if dialogue_id in second.scores_by_id]
    most_ids = max(len(first.scores_by_id), len(second.scores_by_id))
    if len(shared_ids) > 1 and 2 * len(shared_ids) >= most_ids:
        gaps = []
        for dialogue_id in shared_ids:
            gaps.append(fmean(first.scores_by_id[dialogue_id]) - fmean(second.scores_by_id[dialogue_id]))
        return Difference(first.name, second.name, mean_estimate(gaps), paired=True, count=len(shared_ids))
    estimate = difference_estimate(first.scores, second.scores)
    count = min(len(first.scores), len(second.scores))
    return Difference(first.name, second.name, estimate, paired=False, count=count)


def compare_all(systems: Iterable[System]) -> list[Difference]:
    """Compare every two systems that have scores."""
    scored = [system for system in systems if system.scores_by_id]
    return [compare_systems(first, second) for first, second in combinations(scored, 2)]
