"""What the weighting experiments share: the vocabulary, the training and test pairs, and the weighers."""

from collections.abc import Callable, Sequence
from functools import cached_property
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
from ...training.fit import Run, fit
from ...training.provenance import describe_use
from ...training.recipe import ReplyRecipe
from ...training.recipe_files import load_recipe
from ...training.reply_models.corpus import ExchangeCorpus, build_exchange_corpus, select_good_exchanges
from ...training.reply_models.starting_point import Vocabulary, build_vocabulary, create_pair_scorer
from ...training.reply_models.tasks import RetrievalTask, WeightingTask
from ..data_folder import SPLIT_RULE
from ..stored_parses import StoredParses
from .films import Films, pairs_of, sample, with_swaps
from .plan import WeightingSettings


def stored(path: Path, compute: Callable[[], NDArray]) -> NDArray:
    """An array that is computed once for all runs."""
    if not path.exists():
        values = compute()
        with stage_output(path) as partial:
            np.save(partial, values, allow_pickle=False)
    return np.load(path, allow_pickle=False)


class Bench:
    """Makes each thing when an experiment first needs it."""

    def __init__(self, data: Path, folder: Path, settings: WeightingSettings, device: torch.device) -> None:
        recipe = load_recipe(settings.recipe, **({"split_rule": SPLIT_RULE} | settings.changes))
        if not isinstance(recipe, ReplyRecipe) or recipe.model.head != "dual-encoder":
            raise InputError(f"recipe {settings.recipe} trains no Dual Encoder. Name one that does.")
        self.films, self.folder, self.settings, self.recipe, self.device = Films(data), folder, settings, recipe, device
        self.tagger = StoredParses(tag_entities, folder / "entities.jsonl")

    @cached_property
    def vocabulary(self) -> Vocabulary:
        films = self.films
        dialogues = [*films.subtitles, *films.cornell["weigher"], *films.cornell["controlled"], *films.plays["weigher"]]
        return build_vocabulary(
            (turn.text for own in dialogues for turn in own.utterances), self.recipe, None, self.tagger
        )

    @cached_property
    def preprocessor(self) -> Preprocessor:
        return create_pair_scorer(self.recipe, self.vocabulary, self.tagger).preprocessor

    def _held_out(self, pairs: Sequence[Exchange]) -> list[EncodedExchange]:
        return self.preprocessor.encode(sample(pairs, self.settings.test_pairs // 2))

    @cached_property
    def validation(self) -> list[EncodedExchange]:
        return self._held_out(pairs_of(self.films.cornell["validation"]))

    @cached_property
    def tests(self) -> dict[str, list[EncodedExchange]]:
        return {
            name: self.preprocessor.encode(sample(pairs_of(parts["test"]), self.settings.test_pairs))
            for name, parts in (("cornell", self.films.cornell), ("plays", self.films.plays))
        }

    @cached_property
    def high_quality(self) -> ExchangeCorpus:
        cornell, plays = self.films.cornell["weigher"], self.films.plays["weigher"]
        return ExchangeCorpus(
            self.preprocessor.encode(select_good_exchanges(cornell + plays, self.preprocessor)),
            self._held_out(select_good_exchanges(self.films.cornell["validation"], self.preprocessor)),
            [
                describe_use("cornell", None, [dialogue.utterances for dialogue in cornell]),
                describe_use("plays", None, [dialogue.utterances for dialogue in plays]),
            ],
        )

    @cached_property
    def swapped(self) -> tuple[list[Exchange], list[bool]]:
        return with_swaps(pairs_of(self.films.cornell["controlled"]))

    @cached_property
    def noisy(self) -> dict[str, list[EncodedExchange]]:
        """The pairs that are weighed and trained on, by experiment."""
        pairs = {"subtitles": pairs_of(self.films.subtitles), "swapped": self.swapped[0]}
        return {name: self.preprocessor.encode(own) for name, own in pairs.items()}

    def _fit(self, task: RetrievalTask | WeightingTask, name: str) -> PairScorer:
        fit(task, Run(self.folder / "models" / name, self.settings.recipe, self.device, self.settings.precision))
        return task.scorer

    def weighting_model(self, corpus: str) -> PairScorer:
        """For the swaps, its noisy corpus is other films with the same kind of noise."""
        changes = {
            "model": self.recipe.model.model_copy(update={"head": "weighting"}),
            "epochs": self.settings.weigher_epochs,
            "pairs_per_batch": self.settings.weigher_pairs_per_batch,
        }
        recipe, cornell = self.recipe.model_copy(update=changes), self.films.cornell
        if corpus == "subtitles":
            noisy = build_exchange_corpus({corpus: self.films.subtitles}, self.preprocessor, recipe, heuristics=False)
        else:
            train, validation = (with_swaps(pairs_of(cornell[part]))[0] for part in ("weigher", "validation"))
            noisy = ExchangeCorpus(self.preprocessor.encode(train), self._held_out(validation))
        scorer = create_pair_scorer(recipe, self.vocabulary, self.tagger)
        return self._fit(WeightingTask(scorer, recipe, self.high_quality, noisy), f"{corpus}-weigher")

    def dual_encoder(self, name: str, pairs: Sequence[EncodedExchange], seed: int) -> PairScorer:
        recipe = self.recipe.model_copy(update={"seed": seed})
        scorer = create_pair_scorer(recipe, self.vocabulary, self.tagger)
        return self._fit(RetrievalTask(scorer, recipe, ExchangeCorpus(pairs, self.validation)), name)

    def weigh(self, weigher: str, corpus: str, pairs: Sequence[Exchange]) -> NDArray:
        """The weights that the default checkpoint, or the weighting model of a corpus, gives to any pairs."""
        if weigher == "weighting-model":
            return self.weighting_model(corpus).logits(self.preprocessor.encode(pairs)).sigmoid().numpy()
        dialogues = [Dialogue(0, (*pair.context, pair.response[0])) for pair in pairs]
        results = Scorer.from_pretrained(device=self.device).stream(dialogues)
        return np.array([weigh_turns(own, result)[-1] for own, result in zip(dialogues, results, strict=True)])

    def weights(self, model: str, corpus: str) -> NDArray:
        """The weight of each of a corpus's noisy pairs."""
        if model == "true-labels":
            return np.array(self.swapped[1], dtype=float)
        pairs = self.swapped[0] if corpus == "swapped" else pairs_of(self.films.subtitles)
        if model == "equal":
            return np.ones(len(pairs))
        return stored(self.folder / "weights" / f"{corpus}-{model}.npy", lambda: self.weigh(model, corpus, pairs))
