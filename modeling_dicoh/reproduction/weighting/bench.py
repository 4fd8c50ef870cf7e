"""Holds what the weighting experiments share: the vocabulary, the training and test exchanges, and the weighers."""

from collections.abc import Sequence
from functools import cached_property
from itertools import compress
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from dataset_scripts.atomic import stage_output
from dataset_scripts.dialogue import Dialogue
from dataset_scripts.errors import InputError

from ...curation.weighing import weigh_turns
from ...reply_models.entities import tag_entities
from ...reply_models.exchanges import Exchange
from ...reply_models.preprocessing import EncodedExchange, Preprocessor
from ...reply_models.scorer import PairScorer
from ...scoring.scorer import Scorer
from ...storage.shipped import CHECKPOINTS
from ...training.fit import Run, fit
from ...training.provenance import describe_use
from ...training.recipe import ReplyRecipe
from ...training.recipe_files import load_recipe
from ...training.reply_models.corpus import (
    ExchangeCorpus,
    build_exchange_corpus,
    list_unwanted_tokens,
    select_good_exchanges,
)
from ...training.reply_models.starting_point import Vocabulary, build_vocabulary, create_pair_scorer
from ...training.reply_models.tasks import RetrievalTask, WeightingTask
from ..data_folder import SPLIT_RULE
from ..stored_parses import StoredParses
from .films import Films, Swapped, list_exchanges, sample_exchanges, swap_responses
from .plan import WeightingSettings
from .run_together import RunTogether, run_together


def save_array(path: Path, values: NDArray) -> None:
    """Write an array so that a kill leaves either the whole file or none."""
    with stage_output(path) as staged:
        np.save(staged, values, allow_pickle=False)


class Bench:
    """Makes each corpus, model and set of weights when an experiment first needs it.

    Args:
        data: The data folder, laid out as in ``docs/data.md``.
        folder: The folder of results, which also keeps the models, the weights and the entity tags.
        settings: The recipe and the sizes. They cannot change the rule for splits.
        device: Where to train and to weigh.
    """

    def __init__(self, data: Path, folder: Path, settings: WeightingSettings, device: torch.device) -> None:
        changes = settings.changes | {"split_rule": SPLIT_RULE}
        recipe = load_recipe(settings.recipe, **changes)
        if not isinstance(recipe, ReplyRecipe) or recipe.model.head != "dual-encoder":
            raise InputError(f"recipe {settings.recipe} trains no Dual Encoder. Name one that does.")
        self.films = Films(data)
        self.folder = folder
        self.settings = settings
        self.recipe = recipe
        self.device = device
        self.tagger = StoredParses(tag_entities, folder / "entities.jsonl")
        self._encoded: dict[str, list[EncodedExchange]] = {}

    @cached_property
    def vocabulary(self) -> Vocabulary:
        """The words of every part that some model is trained on."""
        films = self.films
        dialogues = [*films.subtitles, *films.cornell["weigher"], *films.cornell["controlled"], *films.plays["weigher"]]
        utterances = []
        for dialogue in dialogues:
            utterances += [turn.text for turn in dialogue.utterances]
        return build_vocabulary(utterances, self.recipe, None, self.tagger)

    @cached_property
    def preprocessor(self) -> Preprocessor:
        return create_pair_scorer(self.recipe, self.vocabulary, self.tagger).preprocessor

    @cached_property
    def validation(self) -> list[EncodedExchange]:
        """The exchanges that choose each Dual Encoder's best epoch."""
        return self._sample_validation(list_exchanges(self.films.cornell["validation"]))

    @cached_property
    def tests(self) -> dict[str, list[EncodedExchange]]:
        """The exchanges of each test set, by its name."""
        tests = {}
        for name, parts in (("cornell", self.films.cornell), ("plays", self.films.plays)):
            exchanges = sample_exchanges(list_exchanges(parts["test"]), self.settings.test_pairs)
            tests[name] = self.preprocessor.encode(exchanges)
        return tests

    @cached_property
    def high_quality(self) -> ExchangeCorpus:
        """The exchanges that pass the paper's heuristics, which a weighting model takes as good examples."""
        cornell = self.films.cornell["weigher"]
        plays = self.films.plays["weigher"]
        train = self.preprocessor.encode(select_good_exchanges(cornell + plays, self.preprocessor))
        validation = self._sample_validation(select_good_exchanges(self.films.cornell["validation"], self.preprocessor))
        uses = [
            describe_use("cornell", None, [dialogue.utterances for dialogue in cornell]),
            describe_use("plays", None, [dialogue.utterances for dialogue in plays]),
        ]
        return ExchangeCorpus(train, validation, uses)

    @cached_property
    def swapped(self) -> Swapped:
        """The training exchanges of the controlled test, whose noise is known."""
        return swap_responses(list_exchanges(self.films.cornell["controlled"]))

    @cached_property
    def run_together(self) -> RunTogether:
        """The same films as sentences without speakers, whose turn boundaries are known."""
        return run_together(self.films.cornell["controlled"])

    def encode_noisy(self, corpus: str) -> list[EncodedExchange]:
        """Return the exchanges of a corpus that are weighed and trained on."""
        if corpus not in self._encoded:
            self._encoded[corpus] = self.preprocessor.encode(self._list_noisy(corpus))
        return self._encoded[corpus]

    def train_dual_encoder(self, name: str, exchanges: Sequence[EncodedExchange], seed: int) -> PairScorer:
        """Train a Dual Encoder in the folder ``models/<name>``, or go on with the run that is there."""
        recipe = self.recipe.model_copy(update={"seed": seed})
        scorer = create_pair_scorer(recipe, self.vocabulary, self.tagger)
        return self._fit(RetrievalTask(scorer, recipe, ExchangeCorpus(exchanges, self.validation)), name)

    def weigh(self, weigher: str, corpus: str, exchanges: Sequence[Exchange]) -> NDArray:
        """Return a weight for each of any exchanges.

        Args:
            weigher: ``weighting-model`` or ``default-checkpoint``.
            corpus: The experiment. Each has a weighting model, which is trained on its kind of noise.
            exchanges: The exchanges to weigh.
        """
        if weigher == "weighting-model":
            scorer = self._train_weighting_model(corpus)
            return scorer.logits(self.preprocessor.encode(exchanges)).sigmoid().numpy()
        dialogues = [Dialogue(0, (*exchange.context, exchange.response[0])) for exchange in exchanges]
        results = Scorer.from_pretrained(CHECKPOINTS / "dailydialog", device=self.device).stream(dialogues)
        weights = []
        for dialogue, result in zip(dialogues, results, strict=True):
            weights.append(weigh_turns(dialogue, result)[-1])
        return np.array(weights)

    def load_or_weigh(self, weigher: str, corpus: str) -> NDArray:
        """Return the weight of each of a corpus's noisy exchanges. A model's weights are computed once for all runs.

        Args:
            weigher: ``equal``, ``true-labels``, or one that :meth:`weigh` takes.
            corpus: ``subtitles``, ``swapped`` or ``run-together``.
        """
        if weigher == "true-labels":
            return np.array(self.swapped.is_true, dtype=float)
        exchanges = self._list_noisy(corpus)
        if weigher == "equal":
            return np.ones(len(exchanges))
        path = self.folder / "weights" / f"{corpus}-{weigher}.npy"
        if not path.exists():
            save_array(path, self.weigh(weigher, corpus, exchanges))
        return np.load(path, allow_pickle=False)

    def _list_noisy(self, corpus: str) -> list[Exchange]:
        if corpus == "swapped":
            return self.swapped.exchanges
        if corpus == "run-together":
            return self.run_together.exchanges
        return list_exchanges(self.films.subtitles)

    def _sample_validation(self, exchanges: Sequence[Exchange]) -> list[EncodedExchange]:
        return self.preprocessor.encode(sample_exchanges(exchanges, self.settings.test_pairs // 2))

    def _train_weighting_model(self, corpus: str) -> PairScorer:
        changes = {
            "model": self.recipe.model.model_copy(update={"head": "weighting"}),
            "epochs": self.settings.weigher_epochs,
            "pairs_per_batch": self.settings.weigher_pairs_per_batch,
        }
        recipe = self.recipe.model_copy(update=changes)
        if corpus == "run-together":
            good, noisy = self._build_run_together_examples()
        else:
            good, noisy = self.high_quality, self._build_bad_examples(corpus, recipe)
        scorer = create_pair_scorer(recipe, self.vocabulary, self.tagger)
        return self._fit(WeightingTask(scorer, recipe, good, noisy), f"{corpus}-weigher")

    def _build_run_together_examples(self) -> tuple[ExchangeCorpus, ExchangeCorpus]:
        """Return good and noisy exchanges that are cut alike from one text, which is the weigher's films."""
        train = run_together(self.films.cornell["weigher"])
        validation = run_together(self.films.cornell["validation"])
        good = ExchangeCorpus(
            self.preprocessor.encode(self._select_generic_replies(train)),
            self._sample_validation(self._select_generic_replies(validation)),
        )
        noisy = ExchangeCorpus(self.preprocessor.encode(train.exchanges), self._sample_validation(validation.exchanges))
        return good, noisy

    def _select_generic_replies(self, text: RunTogether) -> list[Exchange]:
        """Apply the paper's heuristics. Each of Cornell's conversations is between two people."""
        replies = list(compress(text.exchanges, text.is_reply))
        tokens = self.preprocessor.tokens(reply.response[0].text for reply in replies)
        unwanted = list_unwanted_tokens(self.preprocessor)
        return [reply for reply in replies if unwanted.isdisjoint(tokens[reply.response[0].text])]

    def _build_bad_examples(self, corpus: str, recipe: ReplyRecipe) -> ExchangeCorpus:
        """Return the noisy exchanges that a weighting model learns to tell from the high-quality ones."""
        if corpus == "subtitles":
            return build_exchange_corpus({corpus: self.films.subtitles}, self.preprocessor, recipe, heuristics=False)
        # These are other films with the same kind of noise, so the model never sees the swaps that it must find.
        train = swap_responses(list_exchanges(self.films.cornell["weigher"])).exchanges
        validation = swap_responses(list_exchanges(self.films.cornell["validation"])).exchanges
        return ExchangeCorpus(self.preprocessor.encode(train), self._sample_validation(validation))

    def _fit(self, task: RetrievalTask | WeightingTask, name: str) -> PairScorer:
        fit(task, Run(self.folder / "models" / name, self.settings.recipe, self.device, self.settings.precision))
        return task.scorer
