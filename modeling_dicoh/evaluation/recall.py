"""Measures Recall_m@i, which is how often the true response is among the best i of m candidates."""

from collections.abc import Hashable, Sequence

import numpy as np
from numpy.typing import NDArray

from dataset_scripts.errors import InputError

from ..reply_models.preprocessing import EncodedExchange

CANDIDATES = 10
RANKS = (1, 2, 5)


def draw_candidates(responses: Sequence[Hashable], count: int = CANDIDATES, seed: int = 0) -> NDArray:
    """Draw the candidates for each context: its true response first, then others at random, no two alike.

    Args:
        responses: The true response to each context.
        count: The number of candidates for each context.
        seed: The seed of the draw.

    Returns:
        A row of indices into ``responses`` for each context.
    """
    if len(set(responses)) < count:
        raise InputError(f"too few different responses to choose among {count}. Give more dialogues.")
    rng = np.random.default_rng(seed)
    rows = []
    for index, response in enumerate(responses):
        chosen = {response: index}
        while len(chosen) < count:
            for other in rng.integers(len(responses), size=count - len(chosen)).tolist():
                chosen.setdefault(responses[other], other)
        rows.append(list(chosen.values()))
    return np.array(rows)  # (exchanges, count)


def recall_credits(scores: NDArray, rank: int) -> NDArray:
    """Return one for each row whose first score is among its ``rank`` highest, and zero for the others.

    A tie gets the probability that it would be among them if ties were broken at random.

    Example:
        >>> recall_credits(np.array([[3, 1, 2], [1, 3, 2], [0, 0, -1]]), rank=1).tolist()
        [1.0, 0.0, 0.5]
    """
    true_scores = scores[:, :1]
    better = (scores > true_scores).sum(axis=1)
    equal = (scores == true_scores).sum(axis=1)
    return np.clip((rank - better) / equal, 0, 1)


def tfidf_scores(
    training: Sequence[EncodedExchange], exchanges: Sequence[EncodedExchange], candidates: NDArray
) -> NDArray:
    """Return the baseline's scores: the TF-IDF cosine of each context with each of its candidates.

    Args:
        training: The exchanges whose responses give the document frequencies.
        exchanges: The exchanges to score.
        candidates: A row of indices into ``exchanges`` for each context, from :func:`draw_candidates`.
    """
    from sklearn.feature_extraction.text import TfidfVectorizer

    vectorizer = TfidfVectorizer(analyzer=list).fit(exchange.response for exchange in training)
    contexts = vectorizer.transform(exchange.context for exchange in exchanges)
    responses = vectorizer.transform(exchange.response for exchange in exchanges)
    columns = []
    for indices in candidates.T:
        cosines = contexts.multiply(responses[indices]).sum(axis=1)
        columns.append(np.asarray(cosines))
    return np.hstack(columns)  # (exchanges, candidates)
