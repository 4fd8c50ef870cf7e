"""Runs the coherence experiments, a cell at a time. A second run skips the cells that are done."""

import logging
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path

import torch
from numpy.typing import NDArray

from dataset_scripts.perturbed.pairs import PairGroup
from dataset_scripts.perturbed.perturbations import PERTURBATIONS

from ...evaluation.accuracy import rank_pair_groups
from ...training.coherence.starting_point import load_word_vectors
from ..data_folder import require_file
from ..journal import Journal, Row, check_settings
from ..stored_parses import StoredParses
from .acts import ActPredictor, measure_act_f1, predict_acts, train_svm_bow
from .baselines import CoSim, Features, Ranker, SvmRanker, count_act_bigrams, credit_ranker, draw_random_credits
from .entity_grid import compute_eagrid_features, find_entity_roles, load_parser
from .networks import load_cell_recipe, train_network
from .pairs import FILES, MIN_UTTERANCES, CorpusPairs
from .plan import ACT_MODELS, ACTS_FILE, AS_PUBLISHED, BASELINES, CORPORA, RESULTS_FILE, Cell, CoherenceSettings

logger = logging.getLogger(__name__)
STOP_WORDS_FILE = "smart_stopwords.txt"
Judge = Callable[[list[PairGroup]], list[NDArray]]  # Returns a model's credits on the pairs of each original.


def reproduce_coherence(
    data: Path, folder: Path, settings: CoherenceSettings, cells: Sequence[Cell], device: torch.device
) -> None:
    """Run the cells that have no result yet, and store each one's results as soon as it ends.

    Args:
        data: The data folder, laid out as in ``docs/data.md``.
        folder: A new folder, or one that holds results from the same settings.
        settings: The changes to the published protocol.
        cells: The cells, in the order in which to run them.
        device: Where to train the networks.
    """
    cells = [cell for cell in cells if not _is_done(folder, cell)]
    _check_needs(cells, data, settings)
    check_settings(folder, "coherence", settings.model_dump(mode="json"))
    experiments = Experiments(data, folder, settings, device)
    for number, cell in enumerate(cells, start=1):
        if _is_done(folder, cell):  # Another process may have done it in the meantime.
            continue
        logger.info("Cell %d of %d: %s", number, len(cells), cell.name)
        start = time.monotonic()
        results = list(experiments.run(cell))
        seconds = round(time.monotonic() - start)
        _store_rows(folder, [cell._asdict() | result | {"seconds": seconds} for result in results])
        # Each checkpoint holds a copy of the word vectors, so only the first seed's coherence models are kept.
        if cell.seed > 0 or cell.model == "s-dap":
            shutil.rmtree(locate_model(folder, cell), ignore_errors=True)


def locate_model(folder: Path, cell: Cell) -> Path:
    """Return the folder of a cell's network, within the folder of results."""
    return folder / "models" / cell.name


def _is_done(folder: Path, cell: Cell) -> bool:
    name = ACTS_FILE if cell.model in ACT_MODELS else RESULTS_FILE
    return cell in map(Cell.from_row, Journal(folder / name).rows)


def _check_needs(cells: Sequence[Cell], data: Path, settings: CoherenceSettings) -> None:
    """Report a missing file, a missing parser or a wrong setting now, and not after hours of training."""
    for cell in cells:
        require_file(data, FILES[cell.corpus])
        if cell.model == "cosim":
            require_file(data, STOP_WORDS_FILE)
        elif cell.model == "eagrid":
            load_parser()
        elif cell.model not in (*BASELINES, "svm-bow"):
            load_cell_recipe(cell, settings)


def _store_rows(folder: Path, rows: Sequence[Row]) -> None:
    # The acts go first, so that a kill between the two files leaves the cell to be done again.
    acts = Journal(folder / ACTS_FILE)
    for row in rows:
        if "f1" in row and Cell.from_row(row) not in map(Cell.from_row, acts.rows):
            acts.extend([row])
    Journal(folder / RESULTS_FILE).extend(row for row in rows if "accuracy" in row)


class Experiments:
    """Trains and tests the model of any cell, and keeps the corpora that the cells share."""

    def __init__(self, data: Path, folder: Path, settings: CoherenceSettings, device: torch.device) -> None:
        self.data = data
        self.folder = folder
        self.settings = settings
        self.device = device
        self.pairs = {name: CorpusPairs(data, name) for name in CORPORA}

    def run(self, cell: Cell) -> Iterator[Row]:
        """Yield the results of a cell. Each holds either an ``accuracy`` or the ``f1`` of act prediction."""
        if cell.model == "random":
            yield from self._run_random(cell)
        elif cell.model in BASELINES:
            yield from self._run_baseline(cell)
        elif cell.model == "svm-bow":
            yield self._run_svm_bow(cell)
        else:
            yield from self._run_network(cell)

    def _run_random(self, cell: Cell) -> Iterator[Row]:
        pairs = self.pairs[cell.corpus]
        for number, variant in enumerate(pairs.variants):
            for kind in cell.tested_on:
                seed = (cell.seed, number, PERTURBATIONS.index(kind))
                credits = draw_random_credits(pairs.load_groups("test", kind, variant), seed)
                yield from pairs.measure_accuracy(kind, variant, credits)

    def _run_baseline(self, cell: Cell) -> Iterator[Row]:
        for variant in self.pairs[cell.corpus].variants:
            ranker = self._make_ranker(cell, variant)
            yield from self._test_ranking(cell, variant, partial(credit_ranker, ranker))

    def _run_svm_bow(self, cell: Cell) -> Row:
        tokenizer, _ = load_word_vectors(None)
        train, validation = self._load_training_groups(cell, AS_PUBLISHED)
        return self._test_acts(cell, train_svm_bow(tokenizer, train, validation, cell.seed))

    def _run_network(self, cell: Cell) -> Iterator[Row]:
        pairs = self.pairs[cell.corpus]
        scorer = train_network(cell, pairs, self.settings, locate_model(self.folder, cell), self.device)
        rows = []
        if cell.model in ("m-dicoh", "s-dap") and cell.can_measure_acts:
            rows.append(self._test_acts(cell, partial(predict_acts, scorer)))
        if cell.model != "s-dap":
            for variant in pairs.variants:
                rows += self._test_ranking(cell, variant, partial(rank_pair_groups, scorer))
        _, recipe = load_cell_recipe(cell, self.settings)
        for row in rows:
            yield row | {"epochs": recipe.epochs}

    def _make_ranker(self, cell: Cell, variant: str) -> Ranker:
        if cell.model == "cosim":
            return self._cosim
        features: Features = count_act_bigrams
        if cell.model == "eagrid":
            features = self._prepare_eagrid(self.pairs[cell.corpus])
        train, validation = self._load_training_groups(cell, variant)
        return SvmRanker(features, train, validation, cell.seed)

    @cached_property
    def _cosim(self) -> CoSim:
        tokenizer, vectors = load_word_vectors(None)
        stop_words = require_file(self.data, STOP_WORDS_FILE).read_text("utf-8-sig", "replace").split()
        return CoSim(tokenizer, vectors.numpy(), stop_words)

    def _prepare_eagrid(self, pairs: CorpusPairs) -> Features:
        """Parse the texts that no earlier run has parsed, and return the function that gives EAGrid's features."""
        texts = []
        for dialogue in pairs.dialogues:
            if len(dialogue.turns) >= MIN_UTTERANCES:
                texts += [turn.text for turn in dialogue.turns]
        parses = StoredParses(find_entity_roles, self.folder / f"entity-roles-{pairs.name}.jsonl")
        parses(texts)
        return partial(compute_eagrid_features, parses.parsed)

    def _load_training_groups(self, cell: Cell, variant: str) -> tuple[list[PairGroup], list[PairGroup]]:
        """Return the pairs to train on and those to validate on."""
        pairs = self.pairs[cell.corpus]
        kind = str(cell.trained_on)
        return pairs.load_groups("train", kind, variant), pairs.load_groups("validation", kind, variant)

    def _test_ranking(self, cell: Cell, variant: str, judge: Judge) -> Iterator[Row]:
        pairs = self.pairs[cell.corpus]
        for kind in cell.tested_on:
            credits = judge(pairs.load_groups("test", kind, variant))
            yield from pairs.measure_accuracy(kind, variant, credits)

    def _test_acts(self, cell: Cell, predict: ActPredictor) -> Row:
        groups = self.pairs[cell.corpus].load_groups("test", str(cell.trained_on))
        model = "m-dap" if cell.model == "m-dicoh" else cell.model  # The paper's name for M-DiCoh's act head.
        return {"model": model, "f1": measure_act_f1(predict, groups)}
