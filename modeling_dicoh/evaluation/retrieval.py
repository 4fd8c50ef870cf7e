"""Evaluating a Dual Encoder or a weighting model as a ranker of responses, beside TF-IDF."""

from collections.abc import Iterable, Iterator

from dataset_scripts.corpora import read_corpora
from dataset_scripts.errors import InputError
from dataset_scripts.inputs import Input
from dataset_scripts.options import ReadOptions
from dataset_scripts.splits import assign_splits

from ..intervals import mean_estimate
from ..reply_models.scorer import PairScorer
from ..reply_models.stored_weights import cut_weighted_exchanges, rejoin_dialogues
from .measurement import Measurement
from .recall import CANDIDATES, RANKS, draw_candidates, recall_credits, tfidf_scores
from .run import Protocol, split_to_measure


def evaluate_retrieval(
    scorer: PairScorer, inputs: Iterable[Input], protocol: Protocol, options: ReadOptions | None = None
) -> Iterator[Measurement]:
    for name, records in read_corpora(inputs, options).items():
        dialogues = list(rejoin_dialogues(records))
        splits = assign_splits(dialogues)
        split = protocol.split or split_to_measure(scorer.model, name, dialogues, splits)
        chosen = dialogues if split == "all" else splits[split]
        pairs = scorer.preprocessor.encode([pair for dialogue in chosen for pair in cut_weighted_exchanges(dialogue)])
        try:
            candidates = draw_candidates([pair.response for pair in pairs], seed=protocol.seed)
        except InputError as error:
            raise error.at(f"{name}, split {split!r}") from None
        for variant, scores in (
            ("all", scorer.candidate_scores(pairs, candidates)),
            ("tf-idf", tfidf_scores(pairs, pairs, candidates)),
        ):
            for rank in RANKS:
                estimate = mean_estimate(recall_credits(scores, rank))
                yield Measurement(name, split, "recall", f"{CANDIDATES}@{rank}", len(pairs), *estimate, variant)
