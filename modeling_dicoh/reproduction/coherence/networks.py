"""Trains the network of a cell."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import torch
from accelerate import Accelerator
from torch import Tensor, nn

from dataset_scripts.corpora import fingerprint_corpus
from dataset_scripts.errors import InputError
from dataset_scripts.perturbed.perturbations import PERTURBATIONS

from ...model import DiCohForCoherence
from ...model.paper_head import act_loss
from ...scoring.scorer import Scorer
from ...training.coherence.batches import TrainingBatch
from ...training.coherence.corpus import Corpus, PairsByKind, build_corpus, build_corpus_from_pairs
from ...training.coherence.starting_point import create_model
from ...training.coherence.task import CoherenceTask
from ...training.fit import Run, fit
from ...training.recipe import Recipe
from ...training.recipe_files import load_recipe
from ..data_folder import SPLIT_RULE
from .acts import measure_act_f1, predict_acts
from .pairs import MIN_UTTERANCES, CorpusPairs
from .plan import ALL, Cell, CoherenceSettings


class ActObjective(nn.Module):
    """Computes S-DAP's loss: the mean of the act losses of a pair's two dialogues."""

    def __init__(self, model: DiCohForCoherence) -> None:
        super().__init__()
        self.model = model

    def forward(self, batch: TrainingBatch) -> Tensor:
        logits = self.model.predict_acts(self.model.encoder(batch.dialogues), batch.dialogues)
        assert logits is not None
        return act_loss(logits, batch.acts, batch.dialogues.dialogue_lengths)[batch.pairs].mean()


class ActTask(CoherenceTask):
    """Trains S-DAP, which learns acts alone. Its best epoch is the one with the best F1."""

    def __init__(self, scorer: Scorer, corpora: Sequence[Corpus], recipe: Recipe) -> None:
        super().__init__(scorer, corpora, recipe)
        self.objective = ActObjective(self.model)

    def validate(self, accelerator: Accelerator) -> dict[str, Any]:
        (corpus,) = self.corpora
        (kind,) = self.recipe.perturbations
        f1 = measure_act_f1(partial(predict_acts, self.scorer), corpus.validation[kind])
        return {"accuracy": f1, "validation": {corpus.name: {"f1": f1}}}


def load_cell_recipe(cell: Cell, settings: CoherenceSettings) -> tuple[str, Recipe]:
    """Return the name of the shipped recipe that a cell starts from, and that recipe as the cell changes it.

    The user's settings go on top of the protocol's, but cannot change the seed or the rule for splits.
    """
    if cell.model == "turn-head":
        name, changes = _choose_turn_recipe(cell)
        changes_by_corpus = settings.turn
    else:
        name, changes = _choose_paper_recipe(cell, settings.passes)
        changes_by_corpus = settings.paper
    for corpus, user_changes in changes_by_corpus.items():
        if corpus == cell.corpus:
            changes |= user_changes
    changes |= {"seed": cell.seed, "split_rule": SPLIT_RULE}

    recipe = load_recipe(name, **changes)
    if not isinstance(recipe, Recipe):
        raise InputError(f"the settings give {cell.model} a head that scores no dialogues. Leave out its head.")
    return name, recipe


def _choose_turn_recipe(cell: Cell) -> tuple[str, dict[str, Any]]:
    return "swaps", {"whole_turns": cell.corpus == "switchboard", "min_utterances": MIN_UTTERANCES, "merged_turns": 0}


def _choose_paper_recipe(cell: Cell, passes: float) -> tuple[str, dict[str, Any]]:
    name = cell.model
    if name == "s-dap":  # It is M-DiCoh's network with another loss.
        name = "m-dicoh"
    if cell.corpus == "switchboard":
        name += "-switchboard"
    changes: dict[str, Any] = {"perturbations": [cell.trained_on], "corpus_passes": {cell.corpus: passes}}
    if cell.trained_on == ALL:  # One of each kind, so that a batch and an epoch stay the same size.
        changes |= {"perturbations": list(PERTURBATIONS), "perturbations_per_epoch": 1}
    return name, changes


def train_network(
    cell: Cell, pairs: CorpusPairs, settings: CoherenceSettings, folder: Path, device: torch.device
) -> Scorer:
    """Train a cell's network, or go on with the run that ``folder`` holds, and return a scorer for it.

    Args:
        cell: Which network to train, on what, and with which seed.
        pairs: The cell's corpus.
        settings: The changes to the published protocol.
        folder: Where the state of the run and then the checkpoint are saved.
        device: Where to train.
    """
    name, recipe = load_cell_recipe(cell, settings)
    corpus = _build_cell_corpus(cell, pairs, recipe)
    acts = sorted(corpus.acts) if recipe.acts else []
    scorer = Scorer(*create_model(recipe, acts, None))
    task_class = ActTask if cell.model == "s-dap" else CoherenceTask
    fit(task_class(scorer, [corpus], recipe), Run(folder, name, device, settings.precision))
    return scorer


def _build_cell_corpus(cell: Cell, pairs: CorpusPairs, recipe: Recipe) -> Corpus:
    """Give the paper's networks the same pairs as the baselines. The turn head perturbs the dialogues as it trains."""
    if cell.model == "turn-head":
        return build_corpus(cell.corpus, pairs.dialogues, recipe)
    train: PairsByKind = {kind: pairs.load_groups("train", kind) for kind in recipe.perturbations}
    validation: PairsByKind = {kind: pairs.load_groups("validation", kind) for kind in recipe.perturbations}
    corpus = build_corpus_from_pairs(cell.corpus, train, validation, recipe)
    corpus.fingerprint = fingerprint_corpus(pairs.dialogues)
    return corpus
