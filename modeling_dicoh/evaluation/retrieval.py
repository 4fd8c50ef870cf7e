"""Evaluates a Dual Encoder or a weighting model as a ranker of responses, beside TF-IDF."""

from collections.abc import Iterable, Iterator
from itertools import chain

from dataset_scripts.corpora import read_corpora
from dataset_scripts.errors import InputError
from dataset_scripts.inputs import Input
from dataset_scripts.options import ReadOptions

from ..intervals import mean_estimate
from ..reply_models.scorer import PairScorer
from ..reply_models.stored_weights import cut_weighted_exchanges, rejoin_dialogues
from .held_out import TrainingHistory
from .measurement import Measurement
from .recall import CANDIDATES, RANKS, draw_candidates, recall_credits, tfidf_scores
from .run import Protocol


def evaluate_retrieval(
    scorer: PairScorer, inputs: Iterable[Input], protocol: Protocol, options: ReadOptions | None = None
) -> Iterator[Measurement]:
    """Measure Recall_10 on each input in turn."""
    history = TrainingHistory(scorer.model)
    for name, records in history.group_as_in_training(read_corpora(inputs, options)).items():
        split, chosen = history.select(name, list(rejoin_dialogues(records)), protocol.split, protocol.split_rule)
        exchanges = scorer.preprocessor.encode(list(chain.from_iterable(map(cut_weighted_exchanges, chosen))))
        try:
            candidates = draw_candidates([exchange.response for exchange in exchanges], seed=protocol.seed)
        except InputError as error:
            raise error.at(f"{name}, split {split!r}") from None
        for variant, scores in (
            ("all", scorer.candidate_scores(exchanges, candidates)),
            ("tf-idf", tfidf_scores(exchanges, exchanges, candidates)),
        ):
            for rank in RANKS:
                estimate = mean_estimate(recall_credits(scores, rank))
                yield Measurement(name, split, "recall", f"{CANDIDATES}@{rank}", len(exchanges), *estimate, variant)
