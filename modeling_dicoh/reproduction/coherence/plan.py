"""The cells of the coherence experiments, their settings, and the published figures. Imports no torch."""

from collections.abc import Collection, Iterator
from typing import Any, Literal, NamedTuple

from pydantic import PositiveFloat

from dataset_scripts.perturbed.perturbations import PERTURBATIONS

from ...training.recipe import Settings

RESULTS_FILE, ACTS_FILE = "results.jsonl", "acts.jsonl"
ALL = "all"
CORPORA = {"dailydialog": "DailyDialog", "switchboard": "Switchboard"}
BASELINES = {"random": "Random", "cosim": "CoSim", "aseq": "ASeq", "eagrid": "EAGrid"}
NETWORKS = {"s-dicoh": "S-DiCoh", "m-dicoh": "M-DiCoh", "turn-head": "Turn head"}
ACT_MODELS = {"svm-bow": "SVM-BoW", "s-dap": "S-DAP", "m-dap": "M-DAP"}
TITLES = BASELINES | NETWORKS | ACT_MODELS
TRAINED_ON: dict[str, tuple[str | None, ...]] = dict.fromkeys(TITLES, PERTURBATIONS) | {
    "random": (None,),
    "cosim": (None,),
    "m-dicoh": (*PERTURBATIONS, ALL),
    "turn-head": (ALL,),
    "m-dap": (),  # It is M-DiCoh's act head, and is measured with it.
}

# Mesgar, Bücker and Gurevych (2020), for UO, UI, UR and EUO.
PUBLISHED = {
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
    """The defaults are the published protocol.

    Attributes:
        passes: Over the training dialogues in an epoch of the paper's networks. A pass takes 4 of each dialogue's 20
            perturbations, so five passes make an epoch as long as the paper's.
        paper, turn: For each corpus, changes to the recipes of the paper's networks and of the turn head.
    """

    precision: Literal["fp32", "fp16", "bf16"] = "fp32"
    passes: PositiveFloat = 5.0
    paper: RecipeChanges = {}  # noqa: RUF012
    turn: RecipeChanges = {}  # noqa: RUF012


class Cell(NamedTuple):
    """One model, trained once and then put to all of its tests."""

    corpus: str
    model: str
    trained_on: str | None
    seed: int

    @property
    def name(self) -> str:
        return "-".join(str(part) for part in self if part is not None)

    @property
    def tests(self) -> tuple[str, ...]:
        """The paper tests across perturbations on DailyDialog only."""
        is_specialist = self.corpus == "switchboard" and self.trained_on in PERTURBATIONS
        return (str(self.trained_on),) if is_specialist else PERTURBATIONS

    @classmethod
    def of(cls, row: dict[str, Any]) -> "Cell":
        return cls(*(row[field] for field in cls._fields))


def cells(corpora: Collection[str], models: Collection[str], trained_on: Collection[str], seeds: int) -> Iterator[Cell]:
    """Every cell gets its first seed before any gets a second, and the cheap models come first."""
    for seed in range(seeds):
        for model in TITLES:
            for corpus in corpora:
                for kind in TRAINED_ON[model]:
                    has_acts = corpus == "dailydialog" and kind != ALL
                    is_wanted = model in models or (model == "m-dicoh" and "m-dap" in models and has_acts)
                    if is_wanted and (has_acts or model not in ACT_MODELS) and (kind is None or kind in trained_on):
                        yield Cell(corpus, model, kind, seed)
