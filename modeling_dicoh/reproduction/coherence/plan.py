"""Lists the cells of the coherence experiments, their settings, and the published figures.

It imports no torch, so that a mistake in the command is reported at once.
"""

from collections.abc import Collection, Iterator
from itertools import product
from typing import Any, Literal, NamedTuple

from pydantic import PositiveFloat

from dataset_scripts.perturbed.perturbations import PERTURBATIONS

from ...training.recipe import Settings
from ..journal import Row

RESULTS_FILE = "results.jsonl"
ACTS_FILE = "acts.jsonl"
ALL = "all"  # In place of a perturbation, for a model that is trained on all four at once.

# The variants of a test.
AS_PUBLISHED = "published"
NO_OVERLAP = "no-overlap"  # DailyDialog, without the test dialogues that overlap its training split.
SINGLE_UTTERANCES = "utterances"  # Switchboard, with single utterances moved where the paper moves whole turns.

CORPORA = {"dailydialog": "DailyDialog", "switchboard": "Switchboard"}
BASELINES = {"random": "Random", "cosim": "CoSim", "aseq": "ASeq", "eagrid": "EAGrid"}
NETWORKS = {"s-dicoh": "S-DiCoh", "m-dicoh": "M-DiCoh", "turn-head": "Turn head"}
ACT_MODELS = {"svm-bow": "SVM-BoW", "s-dap": "S-DAP", "m-dap": "M-DAP"}
TITLES = BASELINES | NETWORKS | ACT_MODELS
# What each model can be trained on. None stands for a model that needs no training.
TRAINED_ON: dict[str, tuple[str | None, ...]] = dict.fromkeys(TITLES, PERTURBATIONS) | {
    "random": (None,),
    "cosim": (None,),
    "m-dicoh": (*PERTURBATIONS, ALL),
    "turn-head": (ALL,),
    "m-dap": (),  # It is M-DiCoh's act head, and is measured with it.
}

# Mesgar, Bücker and Gurevych (2020), for UO, UI, UR and EUO.
PUBLISHED_FIGURES = {
    "dailydialog": {
        "random": (50.10, 49.97, 49.97, 49.92),
        "cosim": (57.20, 50.88, 65.18, 66.86),
        "aseq": (68.21, 57.41, 61.89, 62.73),
        "eagrid": (71.72, 60.93, 68.49, 67.18),
        "s-dicoh": (94.23, 83.33, 81.89, 86.38),
        "m-dicoh": (95.92, 88.20, 83.02, 88.55),
        "svm-bow": (76.11, 75.52, 74.49, 75.73),
        "s-dap": (78.10, 79.15, 77.99, 78.81),
        "m-dap": (77.32, 78.49, 77.52, 78.51),
    },
    "switchboard": {
        "random": (49.98, 50.02, 49.99, 50.13),
        "cosim": (82.84, 55.63, 50.87, 74.48),
        "aseq": (99.70, 73.94, 63.48, 99.20),
        "eagrid": (99.65, 73.70, 75.61, 99.83),
        "s-dicoh": (95.51, 80.60, 53.61, 88.83),
        "m-dicoh": (99.41, 85.04, 58.67, 97.08),
    },
}

RecipeChanges = dict[Literal["dailydialog", "switchboard"], dict[str, Any]]


class CoherenceSettings(Settings):
    """What ``--settings`` can change. The defaults are the published protocol.

    Attributes:
        precision: The precision in which the networks are trained.
        passes: How often an epoch of the paper's networks goes over the training dialogues. A pass takes 4 of each
            dialogue's 20 perturbations, so five passes make an epoch as long as the paper's.
        paper: For each corpus, changes to the recipes of the paper's networks.
        turn: For each corpus, changes to the recipe of the turn head.
    """

    precision: Literal["fp32", "fp16", "bf16"] = "fp32"
    passes: PositiveFloat = 5.0
    paper: RecipeChanges = {}  # noqa: RUF012
    turn: RecipeChanges = {}  # noqa: RUF012


class Cell(NamedTuple):
    """One unit of work: a model that is trained once and then put to all of its tests."""

    corpus: str
    model: str
    trained_on: str | None
    seed: int

    @property
    def name(self) -> str:
        return "-".join(str(part) for part in self if part is not None)

    @property
    def tested_on(self) -> tuple[str, ...]:
        """The perturbations to test on. The paper tests across perturbations on DailyDialog only."""
        if self.corpus == "switchboard" and self.trained_on in PERTURBATIONS:
            return (str(self.trained_on),)
        return PERTURBATIONS

    @property
    def can_measure_acts(self) -> bool:
        """Whether the paper measures act prediction after training on these pairs."""
        return self.corpus == "dailydialog" and self.trained_on != ALL

    @classmethod
    def from_row(cls, row: Row) -> "Cell":
        """Return the cell that a stored result belongs to."""
        return cls(row["corpus"], row["model"], row["trained_on"], row["seed"])


def plan_cells(
    corpora: Collection[str], models: Collection[str], trained_on: Collection[str], seeds: int
) -> Iterator[Cell]:
    """Yield the chosen cells. Every model gets its first seed before any gets a second, and cheap models come first.

    Args:
        corpora: Keys of ``CORPORA``.
        models: Keys of ``TITLES``.
        trained_on: Perturbations, or ``all``. It does not restrict the models that need no training.
        seeds: How many seeds each model gets.
    """
    for seed, model, corpus in product(range(seeds), TITLES, corpora):
        for kind in TRAINED_ON[model]:
            cell = Cell(corpus, model, kind, seed)
            if _is_chosen(cell, models, trained_on):
                yield cell


def _is_chosen(cell: Cell, models: Collection[str], trained_on: Collection[str]) -> bool:
    if cell.trained_on is not None and cell.trained_on not in trained_on:
        return False
    if cell.model in ACT_MODELS and not cell.can_measure_acts:
        return False
    gives_m_dap = cell.model == "m-dicoh" and cell.can_measure_acts
    return cell.model in models or (gives_m_dap and "m-dap" in models)
