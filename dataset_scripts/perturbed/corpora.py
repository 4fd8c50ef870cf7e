"""Perturbs whole corpora. An utterance is replaced only by one from the same corpus."""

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
    """Yield each dialogue with its perturbations, which are the same on every run with the same seed.

    Args:
        corpora: The dialogues of one split, for each corpus.
        perturbation: ``uo``, ``ui``, ``ur`` or ``euo``.
        seed: The seed of the perturbations.
        min_utterances: Dialogues with fewer utterances are left out.
        whole_turns: Whether a speaker's consecutive utterances move together.
    """
    for dialogues in corpora:
        long_enough = [dialogue for dialogue in dialogues if len(dialogue.utterances) >= min_utterances]
        yield from make_pair_groups(long_enough, perturbation, seed=seed, whole_turns=whole_turns)
