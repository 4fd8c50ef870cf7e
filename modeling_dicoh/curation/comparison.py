"""Comparing dialogue systems by the coherence of their logs."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import combinations
from statistics import fmean

from ..intervals import Estimate, difference_estimate, mean_estimate
from ..scoring.result import DialogueScore

# The bootstrap's interval is too narrow for fewer, and would call noise a difference.
FEWEST_DIALOGUES = 10


@dataclass
class System:
    name: str
    scores_by_id: dict[str, list[float]] = field(default_factory=dict)
    unscored: int = 0
    warned: int = 0

    @property
    def scores(self) -> list[float]:
        return [score for own in self.scores_by_id.values() for score in own]

    @property
    def mean(self) -> Estimate:
        return mean_estimate(self.scores) if self.scores_by_id else Estimate(None)


@dataclass(frozen=True)
class Difference:
    """``first`` minus ``second``, over ``count`` shared ids if paired; if not, the smaller system has ``count``."""

    first: str
    second: str
    estimate: Estimate
    paired: bool
    count: int

    @property
    def within_noise(self) -> bool:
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
            system.warned += bool(result.warnings)
    return list(systems.values())


def difference(first: System, second: System) -> Difference:
    """Paired when at least half of each system's ids are in the other's too."""
    shared = [name for name in first.scores_by_id if name in second.scores_by_id]
    if len(shared) > 1 and 2 * len(shared) >= max(len(first.scores_by_id), len(second.scores_by_id)):
        gaps = [fmean(first.scores_by_id[name]) - fmean(second.scores_by_id[name]) for name in shared]
        return Difference(first.name, second.name, mean_estimate(gaps), True, len(shared))
    estimate = difference_estimate(first.scores, second.scores)
    return Difference(first.name, second.name, estimate, False, min(len(first.scores), len(second.scores)))


def differences(systems: Iterable[System]) -> list[Difference]:
    return [difference(*pair) for pair in combinations([system for system in systems if system.scores_by_id], 2)]
