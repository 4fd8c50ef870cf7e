"""Builds the corpora that a coherence model trains and validates on."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import sha256
from itertools import chain
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np

from dataset_scripts.corpora import fingerprint_corpus, make_unique
from dataset_scripts.dialogue import Dialogue, texts
from dataset_scripts.errors import InputError
from dataset_scripts.options import ReadOptions
from dataset_scripts.perturbed.folder import read_pair_groups
from dataset_scripts.perturbed.pairs import PairGroup, make_pair_groups
from dataset_scripts.perturbed.perturbations import ReplacementPool, Turns
from dataset_scripts.ratings import attach_all_ratings, has_ratings, is_unsound, mentions_ratings
from dataset_scripts.splits import split_for_training, text_digest

from ..inputs import Inputs, read_inputs
from ..recipe import Recipe
from .threshold import FEWEST_OF_A_KIND, has_enough

logger = logging.getLogger(__name__)
PairsByKind = dict[str, list[PairGroup]]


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
    validation: PairsByKind
    stored: list[dict[str, list[Turns]]] | None = None  # From a pairs folder: each training dialogue's perturbations.
    too_short: int = 0
    fingerprint: str | None = None
    rated_validation: list[Dialogue] = field(default_factory=list)
    ratings_only: bool = False  # Whether it is learnt from by its labels alone, with nothing made up or assumed.

    @cached_property
    def rating_count(self) -> int:
        """The number of rated turns to train on."""
        return sum(turn.rating is not None for turn in chain.from_iterable(self.train))

    @cached_property
    def validation_size(self) -> int:
        return len({*self.validation_originals, *(dialogue.utterances for dialogue in self.rated_validation)})

    @cached_property
    def pool(self) -> ReplacementPool:
        return ReplacementPool(self.train)

    @cached_property
    def stored_dialogues(self) -> list[Turns]:
        """Every perturbation that was made beforehand."""
        dialogues: list[Turns] = []
        for kinds in self.stored or ():
            dialogues += chain.from_iterable(kinds.values())
        return dialogues

    @cached_property
    def acts(self) -> set[str]:
        turns = chain.from_iterable([*self.train, *self.stored_dialogues])
        return {turn.act for turn in turns if turn.act is not None}

    @cached_property
    def validation_originals(self) -> list[Turns]:
        groups = chain.from_iterable(self.validation.values())
        return list(dict.fromkeys(group.original for group in groups))


def load_corpora(inputs: Inputs, recipe: Recipe, options: ReadOptions | None) -> list[Corpus]:
    """Read and split each input, and say how much of it there is to train on."""
    dialogues_by_name, folders = read_inputs(inputs, options, recipe.split_rule)
    corpora = [build_corpus(name, dialogues, recipe, options) for name, dialogues in dialogues_by_name.items()]
    for folder in folders:
        name = make_unique(folder.resolve().name, [corpus.name for corpus in corpora])
        train, validation = _read_pairs(folder, "train", recipe), _read_pairs(folder, "validation", recipe)
        corpora.append(build_corpus_from_pairs(name, train, validation, recipe))
    check_corpora(corpora, recipe)
    for corpus in corpora:
        counts = f"{len(corpus.train):,} dialogues to train on, {corpus.validation_size:,} to validate on"
        if corpus.rating_count:
            counts += f"; {corpus.rating_count:,} rated turns to learn from"
        if corpus.too_short:
            counts += f"; {corpus.too_short:,} of under {recipe.min_utterances} utterances left out"
        logger.info("%s: %s", corpus.name, counts)
    return corpora


def build_corpus(
    name: str, dialogues: Sequence[Dialogue], recipe: Recipe, options: ReadOptions | None = None
) -> Corpus:
    if recipe.model.head == "turn" and recipe.losses.ratings:
        dialogues = attach_all_ratings(dialogues, options)
    elif any(map(mentions_ratings, dialogues)):
        logger.warning(
            "%s: its turn ratings are not used. That takes the turn head and a weight for losses.ratings.", name
        )
    train, validation, too_short = split_for_training(dialogues, recipe.min_utterances, recipe.split_rule)
    rated = list(filter(has_ratings, validation))
    validation = [dialogue for dialogue in validation if not any(map(is_unsound, dialogue.turns))]
    if len(validation) > recipe.validation_dialogues:
        validation = Random(0).sample(validation, recipe.validation_dialogues)
    pairs: PairsByKind = {}
    for kind in () if recipe.reader_only else recipe.perturbations:
        count = recipe.validation_perturbations
        pairs[kind] = list(make_pair_groups(validation, kind, count=count, whole_turns=recipe.whole_turns))
    utterances = [dialogue.utterances for dialogue in train]
    ratings_only = recipe.reader_only or name in recipe.ratings_only
    return Corpus(name, utterances, pairs, None, too_short, fingerprint_corpus(dialogues), rated, ratings_only)


def _read_pairs(folder: Path, split: str, recipe: Recipe) -> PairsByKind:
    return {kind: read_pair_groups(folder, kind, split) for kind in recipe.perturbations}


def build_corpus_from_pairs(name: str, train: PairsByKind, validation: PairsByKind, recipe: Recipe) -> Corpus:
    """Build a corpus whose perturbations were made beforehand."""
    stored: dict[tuple[str, Turns], dict[str, list[Turns]]] = {}
    too_short = set()
    for kind, groups in train.items():
        for group in groups:
            if len(group.original) >= recipe.min_utterances:
                stored.setdefault((group.dialogue_id, group.original), {})[kind] = group.perturbed
            else:
                too_short.add((group.dialogue_id, group.original))

    pairs: PairsByKind = {}
    for kind, groups in validation.items():
        long_enough = [group for group in groups if len(group.original) >= recipe.min_utterances]
        pairs[kind] = [
            group._replace(perturbed=group.perturbed[: recipe.validation_perturbations])
            for group in long_enough[: recipe.validation_dialogues]
        ]
    return Corpus(name, [original for _, original in stored], pairs, list(stored.values()), len(too_short))


def check_corpora(corpora: Sequence[Corpus], recipe: Recipe) -> None:
    remedy = (
        f"Give more dialogues of {recipe.min_utterances} or more utterances, or lower min_utterances in the recipe."
    )
    for corpus in corpora:
        if not corpus.train:
            raise InputError(f"{corpus.name}: no dialogues to train on, as each is too short or held out. {remedy}")
        if recipe.reader_only and not corpus.rating_count:
            raise InputError(
                f"{corpus.name}: it has no turn ratings, and a reader learns only from those. Leave it out."
            )
        if corpus.name in recipe.ratings_only and not corpus.rating_count:
            raise InputError(
                f"{corpus.name}: it has no turn ratings to learn from. Take it out of ratings_only in the recipe."
            )
    if not any(corpus.validation_size for corpus in corpora):
        raise InputError(f"{corpora[0].name}: too few dialogues to set some aside for validation. {remedy}")


def check_ratings_for_new_reader(corpora: Sequence[Corpus]) -> None:
    """Refuse to add a reader that the ratings could not teach and calibrate, since it would spoil every score."""
    replies = [turn for corpus in corpora for dialogue in corpus.rated_validation for turn in dialogue.utterances[1:]]
    ratings = np.array([turn.rating for turn in replies if turn.rating is not None])
    if not (has_enough(ratings) and any(corpus.rating_count for corpus in corpora)):
        raise InputError(
            f"a new reader needs rated replies to learn from, with {FEWEST_OF_A_KIND} broken and {FEWEST_OF_A_KIND} "
            "sound ones in the validation split, and a weight for losses.ratings. Give more, or start from large."
        )


def digest_corpora(corpora: Sequence[Corpus]) -> str:
    """Return a digest that changes whenever anything that a run reads from its input does."""
    digest = sha256()
    for corpus in corpora:
        for turns in (*corpus.train, *corpus.validation_originals):
            digest.update(ascii([turn[:3] for turn in turns]).encode())
        for turns in (*corpus.train, *(dialogue.utterances for dialogue in corpus.rated_validation)):
            if any(turn.rating is not None for turn in turns):
                digest.update(ascii([(turn.text, turn.rating, turn.reasons) for turn in turns]).encode())
        for turns in corpus.stored_dialogues:
            digest.update(text_digest(texts(turns)).encode())
    return digest.hexdigest()
