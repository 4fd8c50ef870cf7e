"""Builds the exchanges that the weighting model and the Dual Encoder train and validate on."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from random import Random

from dataset_scripts.corpora import fingerprint_corpus
from dataset_scripts.dialogue import Dialogue
from dataset_scripts.errors import InputError
from dataset_scripts.splits import split_for_training

from ...reply_models.entities import PERSON
from ...reply_models.exchanges import Exchange
from ...reply_models.preprocessing import EncodedExchange, Preprocessor
from ...reply_models.stored_weights import cut_weighted_exchanges
from ..provenance import CorpusUse, describe_use
from ..recipe import ReplyRecipe
from .heuristics import find_character_names, is_generic, opens_a_turn_between_two

logger = logging.getLogger(__name__)


@dataclass
class ExchangeCorpus:
    train: Sequence[EncodedExchange]
    validation: Sequence[EncodedExchange]
    uses: Sequence[CorpusUse] = ()


def list_unwanted_tokens(preprocessor: Preprocessor) -> set[int]:
    """Return the ids that stand for a person or an unknown word, which a high-quality response lacks."""
    return {preprocessor.config.unk_token_id, *preprocessor.lexicon.encode([PERSON])[0]}


def select_good_exchanges(dialogues: Iterable[Dialogue], preprocessor: Preprocessor) -> list[Exchange]:
    """Return the exchanges that pass both heuristics."""
    candidates, responses = [], []
    for dialogue in dialogues:
        names = find_character_names(dialogue)
        for exchange in filter(opens_a_turn_between_two, cut_weighted_exchanges(dialogue)):
            candidates.append((exchange, names))
            responses += [turn.text for turn in exchange.response]
    tokens = preprocessor.tokens(responses)
    unwanted = list_unwanted_tokens(preprocessor)

    good = []
    for exchange, names in candidates:
        response_tokens = list(chain.from_iterable(tokens[turn.text] for turn in exchange.response))
        if is_generic(exchange, names, response_tokens, unwanted):
            good.append(exchange)
    return good


def build_exchange_corpus(
    corpora: Mapping[str, Sequence[Dialogue]], preprocessor: Preprocessor, recipe: ReplyRecipe, *, heuristics: bool
) -> ExchangeCorpus:
    """Split each corpus by dialogue, as for a coherence model, and cut it into exchanges.

    Args:
        corpora: The dialogues of each corpus, by its name.
        preprocessor: Encodes the exchanges for the model.
        recipe: Gives the split rule and the largest number of exchanges to validate on.
        heuristics: Keep only the exchanges that pass both heuristics.
    """

    def cut(dialogues: Iterable[Dialogue]) -> Iterable[Exchange]:
        if heuristics:
            return select_good_exchanges(dialogues, preprocessor)
        return chain.from_iterable(map(cut_weighted_exchanges, dialogues))

    train: list[Exchange] = []
    validation: list[Exchange] = []
    uses = []
    for name, dialogues in corpora.items():
        split = split_for_training(dialogues, 2, recipe.split_rule)
        train += cut(split.train)
        validation += cut(split.validation)
        utterances = [dialogue.utterances for dialogue in split.train]
        uses.append(describe_use(name, fingerprint_corpus(dialogues), utterances))

    names = ", ".join(corpora)
    kind = "high-quality exchanges" if heuristics else "exchanges"
    if not train or not validation:
        remedy = "They need named speakers; or pass your own examples as --good." if heuristics else "Give more."
        raise InputError(f"{names}: too few dialogues with {kind} to train and validate on. {remedy}")
    if len(validation) > recipe.validation_pairs:
        validation = Random(0).sample(validation, recipe.validation_pairs)
    logger.info("%s: %s %s to train on, %s to validate on", names, f"{len(train):,}", kind, f"{len(validation):,}")
    return ExchangeCorpus(preprocessor.encode(train), preprocessor.encode(validation), uses)
