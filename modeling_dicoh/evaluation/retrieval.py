"""Evaluates a Dual Encoder or a weighting model as a ranker of responses, beside TF-IDF."""

from collections.abc import Iterable, Iterator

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
    """Measure Recall_10 on each input in turn.

    Args:
        scorer: The model to evaluate.
        inputs: The dialogues or exchanges to evaluate on.
        protocol: The split to use, and the seed for drawing the candidates.
        options: How to read the inputs.
    """
    history = TrainingHistory(scorer.model)
    for name, records in history.group_as_in_training(read_corpora(inputs, options)).items():
        dialogues = list(rejoin_dialogues(records))
        split, chosen = history.select(name, dialogues, protocol.split, protocol.split_rule)
        unencoded = []
        for dialogue in chosen:
            unencoded += cut_weighted_exchanges(dialogue)
        exchanges = scorer.preprocessor.encode(unencoded)
        try:
            candidates = draw_candidates([exchange.response for exchange in exchanges], seed=protocol.seed)
        except InputError as error:
            raise error.at(f"{name}, split {split!r}") from None
        scores_by_variant = {
            "all": scorer.candidate_scores(exchanges, candidates),
            "tf-idf": tfidf_scores(exchanges, exchanges, candidates),
        }
        for variant, scores in scores_by_variant.items():
            for rank in RANKS:
                estimate = mean_estimate(recall_credits(scores, rank))
                yield Measurement(name, split, "recall", f"{CANDIDATES}@{rank}", len(exchanges), *estimate, variant)
