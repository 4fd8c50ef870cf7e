"""Runs a whole training, from the input to a complete checkpoint folder."""

import logging
import os
from pathlib import Path
from typing import Any

from dataset_scripts.errors import InputError
from dataset_scripts.options import ReadOptions

from ..reply_models.scorer import PairScorer
from ..scoring.scorer import Scorer
from ..storage.loading import choose_device, load_checkpoint
from ..storage.locating import Checkpoint
from .coherence.before_and_after import report_change, score_validation
from .coherence.corpus import check_ratings_for_new_reader, load_corpora
from .coherence.starting_point import continue_model, create_model
from .coherence.task import CoherenceTask
from .coherence.vector_cache import cache_vectors
from .fit import FOLLOWS_ENCODER, Run, check_folder, find_progress, fit
from .inputs import Inputs
from .loop import PRECISIONS
from .recipe import Recipe, ReplyRecipe
from .recipe_files import load_recipe, load_recipe_to_resume, read_shipped_bases
from .reply_models.inputs import load_reply_task

logger = logging.getLogger(__name__)
RECIPE_FOR_HEAD = {"turn": "fine-tune", "paper": "m-dicoh"}


def train(
    inputs: Inputs,
    output: str | os.PathLike[str],
    *,
    recipe: str | os.PathLike[str] | None = None,
    model: Checkpoint = None,
    good: Inputs | None = None,
    vectors: str | os.PathLike[str] | None = None,
    precision: str | None = None,
    device: str | None = None,
    tracker: str | None = None,
    resume: bool = False,
    read_options: ReadOptions | None = None,
    **settings: Any,
) -> Scorer | PairScorer:
    """Train a model, write the epoch that is best on validation to ``output``, and return a scorer for it.

    Args:
        inputs: Paths (each one corpus, or a pairs folder), or dialogues as :meth:`Scorer.score` takes them.
        output: A new or empty folder.
        recipe: A name or a YAML file. By default ``turn``; ``fine-tune`` with ``model``; ``weighting`` with ``good``.
        model: A coherence checkpoint to start from. Its sizes and its word vectors or encoder are kept.
        good: For a weighting model, the good examples that it learns to tell from the noisy ``inputs``.
        vectors: A GloVe text file. By default, the vectors that ship.
        precision: ``fp32``, ``fp16`` or ``bf16``. By default what ``accelerate launch`` was given, else ``fp32``.
        device: Such as ``cpu`` or ``cuda:1``. By default a GPU when there is one.
        tracker: An Accelerate tracker such as ``tensorboard``, besides ``log.jsonl`` in ``output``.
        resume: Go on with the unfinished run in ``output``. It ends at the weights that an unbroken run reaches.
        read_options: How to read the inputs.
        **settings: Settings of the recipe to change, such as ``epochs=2``. Sizes are set in a recipe file.

    Returns:
        A :class:`Scorer`; for a weighting model or a Dual Encoder, a :class:`PairScorer`.

    Example:
        >>> scorer = train("chats.jsonl", "my-model", model="default", epochs=2)  # doctest: +SKIP
    """
    precision = precision or os.environ.get("ACCELERATE_MIXED_PRECISION", "no").replace("no", "fp32")
    if precision not in PRECISIONS:
        raise InputError(f"unknown precision {precision!r}. Use one of: {', '.join(PRECISIONS)}.")
    if isinstance(model, dict):
        raise InputError('model names a checkpoint to start from. Put the settings under "model" in a recipe file.')
    if model is not None and vectors is not None:
        raise InputError("a checkpoint brings its own word vectors. Give --model or --vectors, not both.")
    hardware = choose_device(device)
    check_folder(Path(output), resume)
    start = Scorer(*load_checkpoint(model)) if model is not None else None
    recipe = recipe or _choose_recipe(good, start)
    if begun := find_progress(Path(output)):
        chosen = load_recipe_to_resume(recipe, settings, begun.settings)
    else:
        chosen = load_recipe(recipe, **settings)
    if good is not None and chosen.model.head != "weighting":
        raise InputError(f"recipe {recipe} takes no good examples. Leave out --good, or use --recipe weighting.")
    run = Run(
        Path(output),
        recipe,
        hardware,
        precision,
        tracker,
        start.model if start else None,
        model,
        read_shipped_bases(recipe),
    )

    if isinstance(chosen, ReplyRecipe):
        if start:
            raise InputError(f"recipe {recipe} trains a new model. Leave out --model.")
        reply_task = load_reply_task(inputs, good, chosen, vectors, read_options)
        fit(reply_task, run)
        return reply_task.scorer

    follows_encoder = begun is None or FOLLOWS_ENCODER in begun.settings
    task = _load_coherence_task(inputs, chosen, start, vectors, read_options, follows_encoder)
    before = None
    if start and start.model.config.has_turn_scores and any(corpus.rating_count for corpus in task.corpora):
        with cache_vectors(start.model):
            before = score_validation(start, task.corpora)
    with cache_vectors(task.model):
        fit(task, run)
        if before:
            report_change(before, score_validation(task.scorer, task.corpora))
    return task.scorer


def _choose_recipe(good: Inputs | None, start: Scorer | None) -> str:
    if good is not None:
        return "weighting"
    if start:
        return RECIPE_FOR_HEAD[start.model.config.head]
    return "turn"


def _load_coherence_task(
    inputs: Inputs,
    recipe: Recipe,
    start: Scorer | None,
    vectors: str | os.PathLike[str] | None,
    options: ReadOptions | None,
    follows_encoder: bool,
) -> CoherenceTask:
    if recipe.reader_only and not (start and (start.model.reader or recipe.model.language_model)):
        raise InputError(
            "the recipe trains only a reader, beside a finished head. Add --model accurate, and name a language_model."
        )
    corpora = load_corpora(inputs, recipe, options)
    acts: list[str] = []
    if recipe.reader_only and start:
        acts = start.model.config.act_labels
    elif recipe.acts:
        acts = sorted(set().union(*(corpus.acts for corpus in corpora)))
        if not acts and recipe.model.head == "paper":
            logger.warning("The dialogues have no act labels, so this trains S-DiCoh: the coherence loss alone.")
    if start:
        scorer = Scorer(continue_model(start.model, start.tokenizer, recipe, acts), start.tokenizer)
    else:
        scorer = Scorer(*create_model(recipe, acts, vectors, follows_encoder=follows_encoder))
    if scorer.model.reader and not scorer.model.reader.count:
        check_ratings_for_new_reader(corpora)
    return CoherenceTask(scorer, corpora, recipe)
