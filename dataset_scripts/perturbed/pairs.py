"""Pairs of an original dialogue and a perturbation of it."""

from collections.abc import Iterator, Sequence
from random import Random
from typing import Any, NamedTuple

from ..dialogue import Dialogue, texts
from ..splits import text_digest
from .perturbations import PER_DIALOGUE, ReplacementPool, Turns, perturb


class PairGroup(NamedTuple):
    """An original dialogue with its perturbations of one kind. It makes one pair with each of them."""

    dialogue_id: str
    original: Turns
    perturbed: list[Turns]


def make_pair_groups(
    dialogues: Sequence[Dialogue],
    perturbation: str,
    *,
    seed: int = 0,
    count: int = PER_DIALOGUE,
    whole_turns: bool = False,
) -> Iterator[PairGroup]:
    """Yield each dialogue with its perturbations. A dialogue that has none of this kind is left out.

    Args:
        dialogues: The dialogues of one split of one corpus, from which ``ur`` also draws its replacements.
        perturbation: ``uo``, ``ui``, ``ur`` or ``euo``.
        seed: The seed, which is combined with each dialogue's text.
        count: The most perturbations that a dialogue gets.
        whole_turns: Whether a speaker's consecutive utterances move together.
    """
    originals = [dialogue.utterances for dialogue in dialogues]
    pool = ReplacementPool(originals)
    for index, (dialogue, original) in enumerate(zip(dialogues, originals, strict=True)):
        rng = Random(f"{seed}/{perturbation}/{text_digest(texts(original))}")
        perturbed = perturb(
            original, perturbation, rng, count=count, replacer=pool.without(index), whole_turns=whole_turns
        )
        if perturbed:
            yield PairGroup(str(dialogue.id), original, perturbed)


def make_pair_rows(group: PairGroup) -> Iterator[dict[str, Any]]:
    """Yield a row for each pair, followed by its mirror. The label is 0 when ``a`` is the original."""
    for perturbed in group.perturbed:
        yield _make_row(group.dialogue_id, group.original, perturbed, label=0)
        yield _make_row(group.dialogue_id, perturbed, group.original, label=1)


def _make_row(dialogue_id: str, a: Turns, b: Turns, label: int) -> dict[str, Any]:
    return {
        "dialogue_id": dialogue_id,
        "dialogue_a": [turn.text for turn in a],
        "dialogue_b": [turn.text for turn in b],
        "acts_a": [turn.act for turn in a],
        "acts_b": [turn.act for turn in b],
        "label": label,
    }
