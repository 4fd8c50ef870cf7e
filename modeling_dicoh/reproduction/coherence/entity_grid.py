"""EAGrid (Cervone, Stepanov and Riccardi 2018): how entities change roles from one utterance to the next."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import pairwise, product
from typing import Any

from dataset_scripts.perturbed.perturbations import Turns

from ...reply_models.parsing import load_english, parse_texts
from .baselines import act_bigrams

SUBJECT, OBJECT, OTHER, ABSENT = ROLES = ("S", "O", "X", "-")  # The best comes first.
ROLE_OF_RELATION = dict.fromkeys(("nsubj", "nsubjpass"), SUBJECT) | dict.fromkeys(("dobj", "dative"), OBJECT)
NOUNS = ("NOUN", "PROPN")
Roles = Mapping[str, str]  # The best role of each entity of an utterance.


def parser() -> Any:
    return load_english("eagrid, which --models can leave out", ("lemmatizer",))


def entity_roles(texts: Sequence[str]) -> list[Roles]:
    """Entities are the lower-cased nouns of noun chunks and named entities: a substitute for coreference."""
    found: list[Roles] = []
    for document in parse_texts(parser(), texts):
        roles: dict[str, str] = {}
        for mention in (*document.noun_chunks, *document.ents):
            role = ROLE_OF_RELATION.get(mention.root.dep_, OTHER)
            for noun in (token.text.lower() for token in mention if token.pos_ in NOUNS):
                roles[noun] = min(role, roles.get(noun, ABSENT), key=ROLES.index)
        found.append(roles)
    return found


def role_transitions(grid: Sequence[Roles]) -> dict[str, float]:
    """Each of the 16 transitions of length two, as a share of all. ``grid`` has a row for each utterance."""
    moves = []
    for first, second in pairwise(grid):
        if first or second:
            moves += [(first.get(entity, ABSENT), second.get(entity, ABSENT)) for entity in {*first, *second}]
    total = len(set().union(*grid)) * (len(grid) - 1)
    counts = Counter(moves)
    counts[ABSENT, ABSENT] = total - len(moves)
    return {first + second: counts[first, second] / max(total, 1) for first, second in product(ROLES, ROLES)}


def eagrid_features(roles: Mapping[str, Roles], turns: Turns) -> dict[str, float]:
    """``roles`` holds the roles of every text."""
    return role_transitions([roles[turn.text] for turn in turns]) | act_bigrams(turns)
