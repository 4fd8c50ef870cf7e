"""Pairs of an original dialogue and a perturbation of it."""

from collections.abc import Iterator, Sequence
from random import Random
from typing import Any, NamedTuple

from ..dialogue import Dialogue, texts
from ..splits import text_digest
from .perturbations import PER_DIALOGUE, ReplacementPool, Turns, perturb


class PairGroup(NamedTuple):
    """An original with its perturbations of one kind: many pairs, each dialogue held once."""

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
    """Perturb each dialogue of one split. One that has no perturbation of this kind gives no group."""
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
    """Each pair and its mirror. The label is 0 when ``a`` is the original."""
    for perturbed in group.perturbed:
        for label, (a, b) in enumerate([(group.original, perturbed), (perturbed, group.original)]):
            yield {
                "dialogue_id": group.dialogue_id,
                "dialogue_a": [turn.text for turn in a],
                "dialogue_b": [turn.text for turn in b],
                "acts_a": [turn.act for turn in a],
                "acts_b": [turn.act for turn in b],
                "label": label,
            }
