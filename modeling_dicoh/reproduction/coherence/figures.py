"""Draws the paper's two figures: accuracy across perturbations, and attention."""

import logging
from importlib.util import find_spec
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dataset_scripts.atomic import open_text, stage_output
from dataset_scripts.dialogue import Dialogue
from dataset_scripts.messages import Turn
from dataset_scripts.perturbed.perturbations import PERTURBATIONS

from ...curation.html_report import render_side_by_side
from ...model.folder import RECORD_FILE
from ...scoring.scorer import Scorer
from .plan import TITLES, Cell
from .run import locate_model
from .tables import COLUMNS, CROSS_TESTED, Results

logger = logging.getLogger(__name__)
MATRIX_FILE = "across-perturbations.png"
ATTENTION_FILE = "attention.html"
DARK_ABOVE = 78  # Above this accuracy, a square is too dark for black text.
EXAMPLE = (
    "Excuse me, does this bus go to the harbour?",
    "No, you need the number twelve. It stops across the street.",
    "How often does it run?",
    "Every ten minutes. Please have your ticket ready.",
    "I will. Thank you for your help.",
)


def draw_matrix(folder: Path) -> None:
    """Draw accuracy by the perturbation trained on and the one tested on, for the models that have every result."""
    matrices = _collect_matrices(Results(folder))
    if not matrices:
        return
    if not find_spec("matplotlib"):
        logger.warning('%s needs Matplotlib. Run pip install ".[plot]" in the clone, then this again.', MATRIX_FILE)
        return
    from matplotlib.figure import Figure

    figure = Figure(figsize=(3.8 * len(matrices), 3.6), layout="constrained")
    (panels,) = figure.subplots(1, len(matrices), squeeze=False)
    for axes, (model, matrix) in zip(panels, matrices.items(), strict=True):
        _draw_panel(axes, TITLES[model], matrix)
    with stage_output(folder / MATRIX_FILE) as path:
        figure.savefig(path, dpi=110)


def _collect_matrices(results: Results) -> dict[str, NDArray]:
    matrices = {}
    for model in CROSS_TESTED:
        rows = []
        for trained_on in PERTURBATIONS:
            figures = results.select("dailydialog", model, trained_on)
            if all(figures):
                rows.append([fmean(by_seed.values()) for by_seed in figures])
        if len(rows) == len(PERTURBATIONS):
            matrices[model] = np.array(rows)
    return matrices


def _draw_panel(axes: Any, title: str, matrix: NDArray) -> None:
    axes.imshow(matrix, cmap="Blues", vmin=50, vmax=100)
    for (row, column), accuracy in np.ndenumerate(matrix):
        colour = "white" if accuracy > DARK_ABOVE else "black"
        axes.text(column, row, f"{accuracy:.1f}", ha="center", va="center", color=colour)
    axes.set(title=f"{title}, accuracy (%)", xlabel="Tested on", ylabel="Trained on")
    axes.set(xticks=range(len(COLUMNS)), yticks=range(len(COLUMNS)), xticklabels=COLUMNS, yticklabels=COLUMNS)


def draw_attention(folder: Path) -> None:
    """Write a page with the attention of S-DiCoh and M-DiCoh on one dialogue, if the folder holds both networks."""
    paths = {}
    for model in ("s-dicoh", "m-dicoh"):
        path = locate_model(folder, Cell("dailydialog", model, "uo", 0))
        if not (path / RECORD_FILE).exists():
            return
        paths[TITLES[model]] = path
    scorers = {title: Scorer.from_pretrained(path, device="cpu") for title, path in paths.items()}
    turns = tuple(Turn(text, "AB"[place % 2]) for place, text in enumerate(EXAMPLE))
    with open_text(folder / ATTENTION_FILE) as stream:
        stream.write(render_side_by_side(scorers, Dialogue(0, turns), "one dialogue, by models trained on UO"))
