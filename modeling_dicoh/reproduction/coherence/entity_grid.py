"""Computes the features of EAGrid (Cervone, Stepanov and Riccardi 2018): how entities change their roles."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import pairwise, product
from typing import Any

from dataset_scripts.perturbed.perturbations import Turns

from ...reply_models.parsing import load_english, parse_texts
from .baselines import count_act_bigrams

SUBJECT, OBJECT, OTHER, ABSENT = ROLES = ("S", "O", "X", "-")  # The best comes first.
ROLE_OF_RELATION = {"nsubj": SUBJECT, "nsubjpass": SUBJECT, "dobj": OBJECT, "dative": OBJECT}
NOUNS = ("NOUN", "PROPN")
Roles = Mapping[str, str]  # The best role of each entity of an utterance.


def load_parser() -> Any:
    """Load spaCy's English pipeline, or raise an error that says how to do without it."""
    return load_english("eagrid, which --models can leave out", ("lemmatizer",))


def find_entity_roles(texts: Sequence[str]) -> list[Roles]:
    """Return the best role of each entity in each text.

    An entity is a lower-cased noun within a noun chunk or a named entity. That stands in for coreference.
    """
    return [_read_roles(document) for document in parse_texts(load_parser(), texts)]


def _read_roles(document: Any) -> Roles:
    roles: dict[str, str] = {}
    for mention in (*document.noun_chunks, *document.ents):
        role = ROLE_OF_RELATION.get(mention.root.dep_, OTHER)
        for token in mention:
            if token.pos_ in NOUNS:
                noun = token.text.lower()
                roles[noun] = min(role, roles.get(noun, ABSENT), key=ROLES.index)
    return roles


def count_role_transitions(grid: Sequence[Roles]) -> dict[str, float]:
    """Return each of the 16 transitions between two roles, as a share of all.

    Args:
        grid: The roles in each utterance of a dialogue.
    """
    counts: Counter[tuple[str, str]] = Counter()
    for before, after in pairwise(grid):
        for entity in {*before, *after}:
            counts[before.get(entity, ABSENT), after.get(entity, ABSENT)] += 1
    entities = set().union(*grid)
    total = len(entities) * (len(grid) - 1)
    # Most of a grid is empty, so these are found by subtraction.
    counts[ABSENT, ABSENT] = total - counts.total()
    return {first + second: counts[first, second] / max(total, 1) for first, second in product(ROLES, ROLES)}


def compute_eagrid_features(roles: Mapping[str, Roles], turns: Turns) -> dict[str, float]:
    """Return a dialogue's role transitions and act bigrams.

    Args:
        roles: What :func:`find_entity_roles` gave for every text of the corpus.
        turns: The dialogue.
    """
    grid = [roles[turn.text] for turn in turns]
    return count_role_transitions(grid) | count_act_bigrams(turns)
