"""The pairs that the weighting model and the Dual Encoder train and validate on."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from random import Random

from dataset_scripts.dialogue import Dialogue, texts
from dataset_scripts.errors import InputError

from ...reply_models.entities import PERSON
from ...reply_models.exchanges import Exchange
from ...reply_models.preprocessing import EncodedExchange, Preprocessor
from ...reply_models.stored_weights import cut_weighted_exchanges
from ..coherence.corpus import split_for_training
from ..recipe import ReplyRecipe
from .heuristics import character_names, is_generic, opens_a_turn_between_two

logger = logging.getLogger(__name__)


@dataclass
class ExchangeCorpus:
    train: Sequence[EncodedExchange]
    validation: Sequence[EncodedExchange]
    dialogue_counts: dict[str, int]


def select_good_exchanges(dialogues: Iterable[Dialogue], preprocessor: Preprocessor) -> list[Exchange]:
    """The pairs that pass both heuristics."""
    found = [
        (pair, names)
        for dialogue in dialogues
        for names in [character_names(dialogue)]
        for pair in cut_weighted_exchanges(dialogue)
        if opens_a_turn_between_two(pair)
    ]
    tokens = preprocessor.tokens(turn.text for pair, _ in found for turn in pair.response)
    unwanted = {preprocessor.config.unk_token_id, *preprocessor.lexicon.encode([PERSON])[0]}
    return [
        pair
        for pair, names in found
        if is_generic(pair, names, [token for text in texts(pair.response) for token in tokens[text]], unwanted)
    ]


def build_exchange_corpus(
    corpora: Mapping[str, Sequence[Dialogue]], preprocessor: Preprocessor, recipe: ReplyRecipe, *, heuristics: bool
) -> ExchangeCorpus:
    """Split each corpus by dialogue, as for a coherence model, and cut it into pairs."""
    train: list[Exchange] = []
    validation: list[Exchange] = []
    counts = {}
    for name, dialogues in corpora.items():
        parts = split_for_training(dialogues, min_utterances=2)[:2]
        counts[name] = len(parts[0])
        for pairs, own in zip((train, validation), parts, strict=True):
            pairs += (
                select_good_exchanges(own, preprocessor)
                if heuristics
                else [pair for dialogue in own for pair in cut_weighted_exchanges(dialogue)]
            )
    names, kind = ", ".join(corpora), "high-quality pairs" if heuristics else "pairs"
    if not train or not validation:
        remedy = "They need named speakers; or pass your own examples as --good." if heuristics else "Give more."
        raise InputError(f"{names}: too few dialogues with {kind} to train and validate on. {remedy}")
    if len(validation) > recipe.validation_pairs:
        validation = Random(0).sample(validation, recipe.validation_pairs)
    logger.info("%s: %s %s to train on, %s to validate on", names, f"{len(train):,}", kind, f"{len(validation):,}")
    return ExchangeCorpus(preprocessor.encode(train), preprocessor.encode(validation), counts)
