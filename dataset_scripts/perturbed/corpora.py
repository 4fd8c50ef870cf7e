"""Perturbs whole corpora, each within itself."""

from collections.abc import Iterable, Iterator, Sequence

from ..dialogue import Dialogue
from .pairs import PairGroup, make_pair_groups


def perturb_corpora(
    corpora: Iterable[Sequence[Dialogue]],
    perturbation: str,
    *,
    seed: int = 0,
    min_utterances: int = 2,
    whole_turns: bool = False,
) -> Iterator[PairGroup]:
    """Make the fixed pairs of one split of each corpus. The options are the flags of ``dicoh pairs``."""
    for dialogues in corpora:
        long_enough = [dialogue for dialogue in dialogues if len(dialogue.utterances) >= min_utterances]
        yield from make_pair_groups(long_enough, perturbation, seed=seed, whole_turns=whole_turns)
