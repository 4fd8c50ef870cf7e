"""Training the network of a cell."""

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
from ...training.coherence.corpus import Corpus, build_corpus, build_corpus_from_pairs
from ...training.coherence.starting_point import create_model
from ...training.coherence.task import CoherenceTask
from ...training.fit import Run, fit
from ...training.recipe import Recipe
from ...training.recipe_files import load_recipe
from ..data_folder import SPLIT_RULE
from .acts import act_f1, model_acts
from .pairs import MIN_UTTERANCES, PUBLISHED, CorpusPairs
from .plan import ALL, Cell, CoherenceSettings


class ActObjective(nn.Module):
    """S-DAP's loss: the mean of the act losses of a pair's two dialogues."""

    def __init__(self, model: DiCohForCoherence) -> None:
        super().__init__()
        self.model = model

    def forward(self, batch: TrainingBatch) -> Tensor:
        logits = self.model.predict_acts(self.model.encoder(batch.dialogues), batch.dialogues)
        assert logits is not None
        return act_loss(logits, batch.acts, batch.dialogues.dialogue_lengths)[batch.pairs].mean()


class ActTask(CoherenceTask):
    def __init__(self, scorer: Scorer, corpora: Sequence[Corpus], recipe: Recipe) -> None:
        super().__init__(scorer, corpora, recipe)
        self.objective = ActObjective(self.model)

    def validate(self, accelerator: Accelerator) -> dict[str, Any]:
        (corpus,), (kind,) = self.corpora, self.recipe.perturbations
        f1 = act_f1(partial(model_acts, self.scorer), corpus.validation[kind])
        return {"accuracy": f1, "validation": {corpus.name: {"f1": f1}}}


def recipe_of(cell: Cell, settings: CoherenceSettings) -> tuple[str, Recipe]:
    is_switchboard = cell.corpus == "switchboard"
    changes: dict[str, Any]
    if cell.model == "turn-head":
        name, by_corpus = "turn", settings.turn
        changes = {"whole_turns": is_switchboard, "min_utterances": MIN_UTTERANCES, "merged_turns": 0}
    else:
        name, by_corpus = cell.model.replace("s-dap", "m-dicoh") + "-switchboard" * is_switchboard, settings.paper
        changes = {"perturbations": [cell.trained_on], "corpus_passes": {cell.corpus: settings.passes}}
        if cell.trained_on == ALL:  # One of each kind, so that a batch and an epoch stay the same size.
            changes |= {"perturbations": list(PERTURBATIONS), "perturbations_per_epoch": 1}
    own = next((own for corpus, own in by_corpus.items() if corpus == cell.corpus), {})
    recipe = load_recipe(name, **(changes | own | {"seed": cell.seed, "split_rule": SPLIT_RULE}))
    if not isinstance(recipe, Recipe):
        raise InputError(f"the settings give {cell.model} a head that scores no dialogues. Leave out its head.")
    return name, recipe


def train_network(
    cell: Cell, pairs: CorpusPairs, settings: CoherenceSettings, folder: Path, device: torch.device
) -> Scorer:
    """The paper's networks train on the baselines' pairs. The turn head cuts the same dialogues up its own way."""
    name, recipe = recipe_of(cell, settings)
    if cell.model == "turn-head":
        corpus = build_corpus(cell.corpus, pairs.dialogues, recipe)
    else:
        train, validation = (
            {str(kind): pairs.groups(split, kind, PUBLISHED) for kind in recipe.perturbations}
            for split in ("train", "validation")
        )
        corpus = build_corpus_from_pairs(cell.corpus, train, validation, recipe)
        corpus.fingerprint = fingerprint_corpus(pairs.dialogues)
    scorer = Scorer(*create_model(recipe, sorted(corpus.acts) if recipe.acts else [], None))
    task = (ActTask if cell.model == "s-dap" else CoherenceTask)(scorer, [corpus], recipe)
    fit(task, Run(folder, name, device, settings.precision))
    return scorer
