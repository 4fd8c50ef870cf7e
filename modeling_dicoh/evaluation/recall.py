"""Recall_m@i: how often the true response is among the best i of m candidates. And the TF-IDF baseline."""

from collections.abc import Hashable, Sequence

import numpy as np
from numpy.typing import NDArray

from dataset_scripts.errors import InputError

from ..reply_models.preprocessing import EncodedExchange

CANDIDATES = 10
RANKS = (1, 2, 5)


def draw_candidates(responses: Sequence[Hashable], count: int = CANDIDATES, seed: int = 0) -> NDArray:
    """For each response, its own index and those of ``count - 1`` others at random, no two of the same text."""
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
    return np.array(rows)  # (pairs, count)


def recall_credits(scores: NDArray, rank: int) -> NDArray:
    """For each row, whether its first score is among the ``rank`` highest. A tie gets its chance under a random order.

    Example:
        >>> recall_credits(np.array([[3, 1, 2], [1, 3, 2], [0, 0, -1]]), rank=1).tolist()
        [1.0, 0.0, 0.5]
    """
    better, equal = (scores > scores[:, :1]).sum(axis=1), (scores == scores[:, :1]).sum(axis=1)
    return np.clip((rank - better) / equal, 0, 1)


def tfidf_scores(training: Sequence[EncodedExchange], pairs: Sequence[EncodedExchange], candidates: NDArray) -> NDArray:
    """The cosine of each context with its candidates. Document frequencies are those of the training responses."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    vectorizer = TfidfVectorizer(analyzer=list).fit(pair.response for pair in training)
    contexts = vectorizer.transform(pair.context for pair in pairs)
    responses = vectorizer.transform(pair.response for pair in pairs)
    return np.hstack([np.asarray(contexts.multiply(responses[own]).sum(axis=1)) for own in candidates.T])
