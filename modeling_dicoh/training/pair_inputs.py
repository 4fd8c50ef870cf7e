"""From what a user passes to ``train`` to the task of a weighting model or a Dual Encoder."""

import os

from dataset_scripts.dialogue import Dialogue
from dataset_scripts.errors import InputError
from dataset_scripts.readers.options import ReadOptions

from ..parsing import RememberedParses
from ..weighting.entities import tag_entities
from ..weighting.stored_weights import rejoined
from .inputs import Inputs, read_inputs
from .pair_corpus import pair_corpus
from .pair_starting_point import new_pair_scorer, vocabulary_for
from .pair_tasks import RetrievalTask, WeightingTask
from .recipe import PairRecipe


def load_pair_task(
    inputs: Inputs,
    good: Inputs | None,
    recipe: PairRecipe,
    vectors: str | os.PathLike[str] | None,
    options: ReadOptions | None,
) -> RetrievalTask | WeightingTask:
    """Without ``good``, a weighting model's good examples are those that the heuristics find in ``inputs``."""
    if vectors is not None and recipe.word_vectors == "random":
        raise InputError("the recipe starts from random word vectors. Leave out --vectors, or change word_vectors.")
    corpora = _dialogues(inputs, options)
    examples = {} if good is None else _dialogues(good, options)
    tagger = RememberedParses(tag_entities)
    utterances = (turn.text for own in (*corpora.values(), *examples.values()) for d in own for turn in d.utterances)
    scorer = new_pair_scorer(recipe, vocabulary_for(utterances, recipe, vectors, tagger), tagger)
    if recipe.model.head == "dual-encoder":
        corpus = pair_corpus(corpora, scorer.preprocessor, recipe, heuristics=recipe.heuristics)
        return RetrievalTask(scorer, recipe, corpus)
    return WeightingTask(
        scorer,
        recipe,
        pair_corpus(examples or corpora, scorer.preprocessor, recipe, heuristics=recipe.heuristics or not examples),
        pair_corpus(corpora, scorer.preprocessor, recipe, heuristics=False),
    )


def _dialogues(inputs: Inputs, options: ReadOptions | None) -> dict[str, list[Dialogue]]:
    corpora, folders = read_inputs(inputs, options)
    if folders:
        raise InputError(f"{folders[0]}: these pairs are for coherence models. Give the dialogues themselves.")
    return {name: list(rejoined(dialogues)) for name, dialogues in corpora.items()}
