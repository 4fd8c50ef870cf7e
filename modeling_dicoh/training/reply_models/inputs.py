"""From what a user passes to ``train`` to the task of a weighting model or a Dual Encoder."""

import os

from dataset_scripts.dialogue import Dialogue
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
    """Without ``good``, a weighting model's good examples are those that the heuristics find in ``inputs``."""
    if vectors is not None and recipe.word_vectors == "random":
        raise InputError("the recipe starts from random word vectors. Leave out --vectors, or change word_vectors.")
    corpora = _dialogues(inputs, options)
    examples = {} if good is None else _dialogues(good, options)
    tagger = RememberedParses(tag_entities)
    utterances = (turn.text for own in (*corpora.values(), *examples.values()) for d in own for turn in d.utterances)
    scorer = create_pair_scorer(recipe, build_vocabulary(utterances, recipe, vectors, tagger), tagger)
    if recipe.model.head == "dual-encoder":
        corpus = build_exchange_corpus(corpora, scorer.preprocessor, recipe, heuristics=recipe.heuristics)
        return RetrievalTask(scorer, recipe, corpus)
    return WeightingTask(
        scorer,
        recipe,
        build_exchange_corpus(
            examples or corpora, scorer.preprocessor, recipe, heuristics=recipe.heuristics or not examples
        ),
        build_exchange_corpus(corpora, scorer.preprocessor, recipe, heuristics=False),
    )


def _dialogues(inputs: Inputs, options: ReadOptions | None) -> dict[str, list[Dialogue]]:
    corpora, folders = read_inputs(inputs, options)
    if folders:
        raise InputError(f"{folders[0]}: these pairs are for coherence models. Give the dialogues themselves.")
    return {name: list(rejoin_dialogues(dialogues)) for name, dialogues in corpora.items()}
