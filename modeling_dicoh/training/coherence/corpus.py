"""What a run trains and validates on."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from random import Random
from typing import NamedTuple

from dataset_scripts.dialogue import Dialogue, texts
from dataset_scripts.errors import InputError
from dataset_scripts.perturbed.pairs import PairGroup, make_pair_groups
from dataset_scripts.perturbed.perturbations import ReplacementPool, Turns
from dataset_scripts.splits import assign_splits, hold_out, text_digest

from ..recipe import Recipe


class Example(NamedTuple):
    """A training dialogue, or a stretch of one."""

    turns: Turns
    source: int  # The index of its dialogue in the corpus.
    opens: bool = True  # Whether its first turn opens the dialogue.
    merged: bool = False  # Whether runs of its utterances were joined into long turns.


@dataclass
class Corpus:
    name: str
    train: list[Turns]
    validation: dict[str, list[PairGroup]]
    stored: list[dict[str, list[Turns]]] | None = None  # From a pairs folder: each training dialogue's perturbations.
    too_short: int = 0

    @cached_property
    def pool(self) -> ReplacementPool:
        return ReplacementPool(self.train)

    @cached_property
    def acts(self) -> set[str]:
        stored = (turns for kinds in self.stored or () for group in kinds.values() for turns in group)
        return {turn.act for part in (self.train, stored) for turns in part for turn in turns if turn.act is not None}

    @cached_property
    def validation_originals(self) -> list[Turns]:
        return list(dict.fromkeys(group.original for groups in self.validation.values() for group in groups))


def split_for_training(
    dialogues: Iterable[Dialogue], min_utterances: int
) -> tuple[list[Dialogue], list[Dialogue], int]:
    """Split a corpus, and count the dialogues that are too short.

    Its test split is set aside unseen. If it lacks a validation split, a tenth of train is one.
    """
    splits = assign_splits(dialogues)
    train, validation = (
        [dialogue for dialogue in splits[split] if len(dialogue.utterances) >= min_utterances]
        for split in ("train", "validation")
    )
    too_short = len(splits["train"]) + len(splits["validation"]) - len(train) - len(validation)
    if not validation:
        train, validation = hold_out(train, parts=1)
    return train, validation, too_short


def build_corpus(name: str, dialogues: Iterable[Dialogue], recipe: Recipe) -> Corpus:
    train, validation, too_short = split_for_training(dialogues, recipe.min_utterances)
    if len(validation) > recipe.validation_dialogues:
        validation = Random(0).sample(validation, recipe.validation_dialogues)
    pairs: dict[str, list[PairGroup]] = {
        kind: list(
            make_pair_groups(validation, kind, count=recipe.validation_perturbations, whole_turns=recipe.whole_turns)
        )
        for kind in recipe.perturbations
    }
    return Corpus(name, [dialogue.utterances for dialogue in train], pairs, too_short=too_short)


def build_corpus_from_pairs(
    name: str, train: dict[str, list[PairGroup]], validation: dict[str, list[PairGroup]], recipe: Recipe
) -> Corpus:
    """A corpus whose perturbations were made beforehand."""
    stored: dict[tuple[str, Turns], dict[str, list[Turns]]] = {}
    for kind, groups in train.items():
        for group in groups:
            stored.setdefault((group.dialogue_id, group.original), {})[kind] = group.perturbed
    kept = {key: kinds for key, kinds in stored.items() if len(key[1]) >= recipe.min_utterances}
    pairs = {
        kind: [
            group._replace(perturbed=group.perturbed[: recipe.validation_perturbations])
            for group in groups
            if len(group.original) >= recipe.min_utterances
        ][: recipe.validation_dialogues]
        for kind, groups in validation.items()
    }
    return Corpus(name, [original for _, original in kept], pairs, list(kept.values()), len(stored) - len(kept))


def check_corpora(corpora: Sequence[Corpus], recipe: Recipe) -> None:
    remedy = (
        f"Give more dialogues of {recipe.min_utterances} or more utterances, or lower min_utterances in the recipe."
    )
    for corpus in corpora:
        if not corpus.train:
            raise InputError(f"{corpus.name}: no dialogues to train on (a test split is never trained on). {remedy}")
    if not any(corpus.validation_originals for corpus in corpora):
        raise InputError(f"{corpora[0].name}: too few dialogues to set some aside for validation. {remedy}")


def digest_corpora(corpora: Sequence[Corpus]) -> str:
    """Changes whenever anything that a run reads from its input does."""
    digest = sha256()
    for corpus in corpora:
        for turns in (*corpus.train, *corpus.validation_originals):
            digest.update(ascii([turn[:3] for turn in turns]).encode())
        for kinds in corpus.stored or ():
            digest.update("".join(text_digest(texts(own)) for group in kinds.values() for own in group).encode())
    return digest.hexdigest()
