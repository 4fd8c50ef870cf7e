"""The coherence experiments, a cell at a time. A second run skips the cells that are done."""

import logging
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import torch
from numpy.typing import NDArray

from dataset_scripts.perturbed.pairs import PairGroup
from dataset_scripts.perturbed.perturbations import PERTURBATIONS

from ...evaluation.accuracy import rank_pair_groups
from ...training.coherence.starting_point import load_word_vectors
from ..data_folder import data_file
from ..journal import Journal, check_settings
from ..stored_parses import StoredParses
from .acts import ActPredictor, act_f1, model_acts, svm_bow
from .baselines import CoSim, Features, SvmRanker, act_bigrams, random_credits, ranker_credits
from .entity_grid import eagrid_features, entity_roles, parser
from .networks import recipe_of, train_network
from .pairs import FILES, MIN_UTTERANCES, PUBLISHED, CorpusPairs
from .plan import ACT_MODELS, ACTS_FILE, ALL, BASELINES, CORPORA, RESULTS_FILE, Cell, CoherenceSettings

logger = logging.getLogger(__name__)
STOP_WORDS_FILE = "smart_stopwords.txt"
Row = dict[str, Any]


def model_folder(folder: Path, cell: Cell) -> Path:
    return folder / "models" / cell.name


class Experiments:
    """Each method gives the rows of one kind of cell: accuracies, or an act F1."""

    def __init__(self, data: Path, folder: Path, settings: CoherenceSettings, device: torch.device) -> None:
        self.data, self.folder, self.settings, self.device = data, folder, settings, device
        self.pairs = {name: CorpusPairs(data, name) for name in CORPORA}

    @cached_property
    def cosim(self) -> CoSim:
        tokenizer, vectors = load_word_vectors(None)
        stop_words = data_file(self.data, STOP_WORDS_FILE).read_text("utf-8-sig", "replace").split()
        return CoSim(tokenizer, vectors.numpy(), stop_words)

    def _eagrid(self, pairs: CorpusPairs) -> Features:
        parses = StoredParses(entity_roles, self.folder / f"entity-roles-{pairs.name}.jsonl")
        parses([turn.text for own in pairs.dialogues if len(own.turns) >= MIN_UTTERANCES for turn in own.turns])
        return partial(eagrid_features, parses.parsed)

    def _tested(self, cell: Cell, variant: str, judge: Callable[[list[PairGroup]], list[NDArray]]) -> Iterator[Row]:
        pairs = self.pairs[cell.corpus]
        for kind in cell.tests:
            yield from pairs.accuracies(kind, variant, judge(pairs.groups("test", kind, variant)))

    def _to_fit(self, cell: Cell, variant: str) -> tuple[list[PairGroup], list[PairGroup]]:
        groups = self.pairs[cell.corpus].groups
        return groups("train", cell.trained_on, variant), groups("validation", cell.trained_on, variant)

    def _acts(self, cell: Cell, predict: ActPredictor) -> Row:
        f1 = act_f1(predict, self.pairs[cell.corpus].groups("test", cell.trained_on, PUBLISHED))
        return {"model": cell.model.replace("m-dicoh", "m-dap"), "f1": f1}

    def baseline(self, cell: Cell) -> Iterator[Row]:
        pairs = self.pairs[cell.corpus]
        for number, variant in enumerate(pairs.variants):
            if cell.model == "random":
                for kind in cell.tests:
                    seed = (cell.seed, number, PERTURBATIONS.index(kind))
                    yield from pairs.accuracies(
                        kind, variant, random_credits(pairs.groups("test", kind, variant), seed)
                    )
            elif cell.model == "cosim":
                yield from self._tested(cell, variant, partial(ranker_credits, self.cosim))
            else:
                features = self._eagrid(pairs) if cell.model == "eagrid" else act_bigrams
                ranker = SvmRanker(features, *self._to_fit(cell, variant), cell.seed)
                yield from self._tested(cell, variant, partial(ranker_credits, ranker))

    def bag_of_words(self, cell: Cell) -> Iterator[Row]:
        yield self._acts(cell, svm_bow(load_word_vectors(None)[0], *self._to_fit(cell, PUBLISHED), cell.seed))

    def network(self, cell: Cell) -> Iterator[Row]:
        pairs = self.pairs[cell.corpus]
        scorer = train_network(cell, pairs, self.settings, model_folder(self.folder, cell), self.device)
        epochs = {"epochs": recipe_of(cell, self.settings)[1].epochs}
        if cell.corpus == "dailydialog" and cell.model in ("m-dicoh", "s-dap") and cell.trained_on != ALL:
            yield self._acts(cell, partial(model_acts, scorer)) | epochs
        for variant in pairs.variants if cell.model != "s-dap" else ():
            yield from (row | epochs for row in self._tested(cell, variant, partial(rank_pair_groups, scorer)))

    def of(self, cell: Cell) -> Iterator[Row]:
        if cell.model in BASELINES:
            return self.baseline(cell)
        return self.bag_of_words(cell) if cell.model == "svm-bow" else self.network(cell)


def _check_needs(cells: Sequence[Cell], data: Path, settings: CoherenceSettings) -> None:
    """Say what is missing now, and not after hours of training."""
    for cell in cells:
        data_file(data, FILES[cell.corpus])
        if cell.model == "cosim":
            data_file(data, STOP_WORDS_FILE)
        elif cell.model == "eagrid":
            parser()
        elif cell.model not in (*BASELINES, "svm-bow"):
            recipe_of(cell, settings)


def reproduce_coherence(
    data: Path, folder: Path, settings: CoherenceSettings, cells: Sequence[Cell], device: torch.device
) -> None:
    def is_done(cell: Cell) -> bool:
        return cell in map(Cell.of, Journal(folder / (ACTS_FILE if cell.model in ACT_MODELS else RESULTS_FILE)).rows)

    cells = [cell for cell in cells if not is_done(cell)]
    _check_needs(cells, data, settings)
    check_settings(folder, "coherence", settings.model_dump(mode="json"))
    experiments = Experiments(data, folder, settings, device)
    for number, cell in enumerate(cells, start=1):
        if is_done(cell):  # By another process, in the meantime.
            continue
        logger.info("Cell %d of %d: %s", number, len(cells), cell.name)
        start = time.monotonic()
        rows = [cell._asdict() | row for row in experiments.of(cell)]
        rows = [row | {"seconds": round(time.monotonic() - start)} for row in rows]
        # The acts go first, so that a kill between the two leaves the cell to be done again.
        acts = Journal(folder / ACTS_FILE)
        if new := [row for row in rows if "f1" in row and Cell.of(row) not in map(Cell.of, acts.rows)]:
            acts.extend(new)
        Journal(folder / RESULTS_FILE).extend(row for row in rows if "accuracy" in row)
        if cell.seed or cell.model == "s-dap":  # Each holds a copy of the word vectors.
            shutil.rmtree(model_folder(folder, cell), ignore_errors=True)
