"""The paper's two figures: accuracy across perturbations, and attention."""

import logging
from importlib.util import find_spec
from pathlib import Path
from statistics import fmean

import numpy as np

from dataset_scripts.atomic import open_text, stage_output
from dataset_scripts.dialogue import Dialogue
from dataset_scripts.messages import Turn
from dataset_scripts.perturbed.perturbations import PERTURBATIONS

from ...curation.html_report import render_side_by_side
from ...model.folder import RECORD_FILE
from ...scoring.scorer import Scorer
from .plan import TITLES, Cell
from .run import model_folder
from .tables import ACROSS, COLUMNS, Results

logger = logging.getLogger(__name__)
MATRIX_FILE, ATTENTION_FILE = "across-perturbations.png", "attention.html"
EXAMPLE = (
    "Excuse me, does this bus go to the harbour?",
    "No, you need the number twelve. It stops across the street.",
    "How often does it run?",
    "Every ten minutes. Please have your ticket ready.",
    "I will. Thank you for your help.",
)


def draw_matrix(folder: Path) -> None:
    results = Results(folder)
    rows = {model: [results.row("dailydialog", model, kind) for kind in PERTURBATIONS] for model in ACROSS}
    complete = {model: own for model, own in rows.items() if all(map(all, own))}
    if not complete:
        return
    if not find_spec("matplotlib"):
        logger.warning('%s needs Matplotlib. Run pip install ".[plot]" in the clone, then this again.', MATRIX_FILE)
        return
    from matplotlib.figure import Figure

    figure = Figure(figsize=(3.8 * len(complete), 3.6), layout="constrained")
    for axes, (model, own) in zip(figure.subplots(1, len(complete), squeeze=False)[0], complete.items(), strict=True):
        matrix = np.array([[fmean(seeds.values()) for seeds in row] for row in own])
        axes.imshow(matrix, cmap="Blues", vmin=50, vmax=100)
        for (row, column), value in np.ndenumerate(matrix):
            axes.text(column, row, f"{value:.1f}", ha="center", va="center", color="white" if value > 78 else "black")
        axes.set(title=f"{TITLES[model]}, accuracy (%)", xlabel="Tested on", ylabel="Trained on")
        axes.set(xticks=range(len(COLUMNS)), yticks=range(len(COLUMNS)), xticklabels=COLUMNS, yticklabels=COLUMNS)
    with stage_output(folder / MATRIX_FILE) as path:
        figure.savefig(path, dpi=110)


def draw_attention(folder: Path) -> None:
    trained = {TITLES[own]: model_folder(folder, Cell("dailydialog", own, "uo", 0)) for own in ("s-dicoh", "m-dicoh")}
    if all((path / RECORD_FILE).exists() for path in trained.values()):
        scorers = {title: Scorer.from_pretrained(path, device="cpu") for title, path in trained.items()}
        turns = tuple(Turn(text, "AB"[place % 2]) for place, text in enumerate(EXAMPLE))
        with open_text(folder / ATTENTION_FILE) as stream:
            stream.write(render_side_by_side(scorers, Dialogue(0, turns), "one dialogue, by models trained on UO"))
