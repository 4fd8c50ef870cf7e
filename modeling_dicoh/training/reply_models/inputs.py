"""Turns what a user passes to ``train`` into the task of a weighting model or a Dual Encoder."""

import os
from itertools import chain

from dataset_scripts.corpora import Corpora
from dataset_scripts.errors import InputError
from dataset_scripts.options import ReadOptions

from ...reply_models.entities import tag_entities
from ...reply_models.parsing import RememberedParses
from ...reply_models.stored_weights import rejoin_dialogues
from ..inputs import Inputs, read_inputs
from ..recipe import ReplyRecipe
from .corpus import build_exchange_corpus
from .starting_point import build_vocabulary, create_pair_scorer
from .tasks import RetrievalTask, WeightingTask


def load_reply_task(
    inputs: Inputs,
    good: Inputs | None,
    recipe: ReplyRecipe,
    vectors: str | os.PathLike[str] | None,
    options: ReadOptions | None,
) -> RetrievalTask | WeightingTask:
    """Read the inputs, make an untrained model, and return the task of training it.

    Args:
        inputs: The dialogues to train on. For a weighting model, they are the noisy corpus.
        good: High-quality examples for a weighting model. Without them, the heuristics find some in ``inputs``.
        recipe: The model and its training settings.
        vectors: A file of word vectors to start from, in place of the default ones.
        options: How to read the inputs.
    """
    if vectors is not None and recipe.word_vectors == "random":
        raise InputError("the recipe starts from random word vectors. Leave out --vectors, or change word_vectors.")
    corpora = _read_dialogues(inputs, recipe, options)
    examples = {} if good is None else _read_dialogues(good, recipe, options)
    utterances = []
    for dialogue in chain(*corpora.values(), *examples.values()):
        utterances += [turn.text for turn in dialogue.utterances]
    tagger = RememberedParses(tag_entities)
    scorer = create_pair_scorer(recipe, build_vocabulary(utterances, recipe, vectors, tagger), tagger)

    preprocessor = scorer.preprocessor
    if recipe.model.head == "dual-encoder":
        corpus = build_exchange_corpus(corpora, preprocessor, recipe, heuristics=recipe.heuristics)
        return RetrievalTask(scorer, recipe, corpus)
    heuristics = recipe.heuristics or not examples
    good_corpus = build_exchange_corpus(examples or corpora, preprocessor, recipe, heuristics=heuristics)
    noisy_corpus = build_exchange_corpus(corpora, preprocessor, recipe, heuristics=False)
    return WeightingTask(scorer, recipe, good_corpus, noisy_corpus)


def _read_dialogues(inputs: Inputs, recipe: ReplyRecipe, options: ReadOptions | None) -> Corpora:
    corpora, folders = read_inputs(inputs, options, recipe.split_rule)
    if folders:
        raise InputError(f"{folders[0]}: these pairs are for coherence models. Give the dialogues themselves.")
    return {name: list(rejoin_dialogues(dialogues)) for name, dialogues in corpora.items()}
