"""Lists the cells of the weighting experiments, their settings, and the published figures.

It imports no torch, so that a mistake in the command is reported at once.
"""

from collections.abc import Collection, Iterator
from itertools import product
from typing import Any, Literal, NamedTuple

from pydantic import PositiveFloat, PositiveInt

from ...training.recipe import Settings
from .answers import plan as answers_plan
from .answers.plan import AnswerSettings

RESULTS_FILE = "results.jsonl"
SWAPS_FILE = "swaps.jsonl"
BASELINE = "equal"
WEIGHERS = ("weighting-model", "default-checkpoint")
CONTROLLED = (BASELINE, *WEIGHERS, "true-labels")
# The rows of each experiment, which is named for what it trains on.
MODELS = {
    "subtitles": ("tf-idf", BASELINE, *WEIGHERS, "high-quality", "best-half", "best-half-default"),
    "swapped": (*CONTROLLED, "no-noise"),
    "swapped-generative": CONTROLLED,
    "run-together": (BASELINE, "weighting-model", "true-turns"),
    **dict.fromkeys(answers_plan.SPLITS, tuple(answers_plan.TITLES)),
}
# The experiment on answers takes hours and needs a labeller, so it must be asked for.
DEFAULT_CORPORA = [corpus for corpus in MODELS if corpus not in answers_plan.SPLITS]
TITLES = {
    "tf-idf": "TF-IDF",
    "equal": "Equal weights",
    "weighting-model": "Weighting model",
    "default-checkpoint": "The dailydialog checkpoint",
    "high-quality": "High-quality pairs only",
    "best-half": "Best half, by the weighting model",
    "best-half-default": "Best half, by the dailydialog checkpoint",
    "true-labels": "True labels",
    "no-noise": "No swaps",
    "true-turns": "True turn boundaries only",
}
# Lison and Bibauw (2017): Recall_10@1, @2 and @5, after training on 95.5 million lines of subtitles.
PUBLISHED_FIGURES = {
    "cornell": {"tf-idf": (0.33, 0.44, 0.67), "equal": (0.44, 0.62, 0.83), "weighting-model": (0.47, 0.63, 0.85)},
    "plays": {"tf-idf": (0.33, 0.44, 0.53), "equal": (0.52, 0.67, 0.75), "weighting-model": (0.56, 0.70, 0.80)},
}


class WeightingSettings(Settings):
    """What ``--settings`` can change. Where a name says "pairs", it counts exchanges.

    Attributes:
        precision: The precision in which models are trained, in all experiments but the generative test.
        recipe: The Dual Encoder's recipe. The weighting model has the same, but for its epochs and its batch.
        changes: Changes to that recipe.
        weigher_epochs: The epochs of a weighting model.
        weigher_pairs_per_batch: The size of a weighting model's batch.
        test_pairs: The most exchanges that a test set holds. A validation set holds half as many.
        language_model: The model that the generative test tunes.
        generative_pairs: How many exchanges it is tuned on.
        generative_test_pairs: How many exchanges it is measured on.
        generative_learning_rate: Its learning rate.
        answers: The settings of the experiment on answers.
    """

    precision: Literal["fp32", "fp16", "bf16"] = "fp32"
    recipe: str = "dual-encoder"
    changes: dict[str, Any] = {"model": {"entity_tags": True}, "epochs": 2}  # noqa: RUF012
    weigher_epochs: PositiveInt = 3
    weigher_pairs_per_batch: PositiveInt = 128
    test_pairs: PositiveInt = 10_000
    language_model: str = "distilbert/distilgpt2"
    generative_pairs: PositiveInt = 800
    generative_test_pairs: PositiveInt = 400
    generative_learning_rate: PositiveFloat = 1e-4
    answers: AnswerSettings = AnswerSettings()


class Cell(NamedTuple):
    """One unit of work: a model that is trained once and then put to all of its tests."""

    corpus: str
    model: str
    seed: int

    @property
    def is_generative(self) -> bool:
        return self.corpus == "swapped-generative"

    @property
    def is_on_answers(self) -> bool:
        return self.corpus in answers_plan.SPLITS


def plan_cells(corpora: Collection[str], models: Collection[str], seeds: int) -> Iterator[Cell]:
    """Yield the chosen cells. Every model gets its first seed before any gets a second.

    Args:
        corpora: Keys of ``MODELS``.
        models: Names of rows. Each is run on those of the corpora that have it.
        seeds: How many seeds each model gets.
    """
    for seed, corpus in product(range(seeds), corpora):
        for model in MODELS[corpus]:
            cell = Cell(corpus, model, seed)
            # TF-IDF has no chance in it, and the generative test costs too much to repeat.
            runs_once = model == "tf-idf" or cell.is_generative
            if model in models and (seed == 0 or not runs_once):
                yield cell
