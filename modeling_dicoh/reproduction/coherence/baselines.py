"""The rankers that the DiCoh paper compares with. Each gives a dialogue a number; higher is more coherent."""

import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import pairwise
from statistics import fmean

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix, vstack
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction import DictVectorizer
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC
from transformers import PreTrainedTokenizerFast

from dataset_scripts.perturbed.pairs import PairGroup
from dataset_scripts.perturbed.perturbations import Turns

from ...evaluation.accuracy import pair_credit
from ...tokenization.lexicon import Lexicon

Ranker = Callable[[Sequence[Turns]], NDArray]
Features = Callable[[Turns], Mapping[str, float]]
ROUNDING = 1e-9  # The same terms, summed in another order, are a tie.
SVM_COSTS = (0.01, 1.0, 100.0)


def _dialogues(groups: Sequence[PairGroup]) -> list[Turns]:
    return [turns for group in groups for turns in (group.original, *group.perturbed)]


def _rows(groups: Sequence[PairGroup]) -> list[NDArray]:
    """The places in ``_dialogues`` of each group's original and then its perturbations."""
    ends = np.cumsum([1 + len(group.perturbed) for group in groups])
    return np.split(np.arange(ends[-1]), ends[:-1])


def _credits(scores: NDArray, groups: Sequence[PairGroup]) -> list[NDArray]:
    return [pair_credit(scores[rows[0]], scores[rows[1:]], ROUNDING) for rows in _rows(groups)]


def ranker_credits(ranker: Ranker, groups: Sequence[PairGroup]) -> list[NDArray]:
    """For each original, the credit for each of its perturbations."""
    return _credits(ranker(_dialogues(groups)), groups)


def random_credits(groups: Sequence[PairGroup], seed: Sequence[int]) -> list[NDArray]:
    """A coin for each pair."""
    rng = np.random.default_rng(seed)
    return [rng.integers(2, size=len(group.perturbed)).astype(float) for group in groups]


class CoSim:
    """The mean cosine of adjacent utterances, each the mean vector of its words outside a stop list."""

    def __init__(self, tokenizer: PreTrainedTokenizerFast, vectors: NDArray, stop_words: Iterable[str]) -> None:
        self._lexicon = Lexicon(tokenizer)
        self._vectors = vectors.astype(np.float64)
        # Through the tokenizer, so that "don't" on the list stops both "do" and "n't".
        self._vectors[[token for own in self._lexicon.encode(stop_words) for token in own]] = 0
        self._vectors[[index for token, index in tokenizer.get_vocab().items() if not any(map(str.isalnum, token))]] = 0

    def __call__(self, dialogues: Sequence[Turns]) -> NDArray:
        texts = dict.fromkeys(turn.text for turns in dialogues for turn in turns)
        units = normalize([self._vectors[list(tokens)].sum(axis=0) for tokens in self._lexicon.encode(texts)])
        row_of = {text: row for row, text in enumerate(texts)}
        each = (units[[row_of[turn.text] for turn in turns]] for turns in dialogues)
        return np.array([np.vecdot(own[:-1], own[1:]).mean() for own in each])


def act_bigrams(turns: Turns) -> dict[str, float]:
    """ASeq's features: the share of each pair of adjacent gold acts. Having no act counts as one more."""
    counts = Counter(pairwise([turn.act for turn in turns]))
    return {f"{first} > {second}": count / (len(turns) - 1) for (first, second), count in counts.items()}


class SvmRanker:
    """A linear SVM, trained on the difference between the features of a pair. Validation chooses its cost."""

    def __init__(
        self, features: Features, train: Sequence[PairGroup], validation: Sequence[PairGroup], seed: int = 0
    ) -> None:
        self._features, self._vectorizer = features, DictVectorizer()
        table = self._vectorizer.fit_transform(map(features, _dialogues(train)))
        rows = _rows(train)
        originals = np.concatenate([own[:1].repeat(len(own) - 1) for own in rows])
        differences = table[originals] - table[np.concatenate([own[1:] for own in rows])]
        mirrored = vstack([differences, -differences], format="csr")
        # liblinear takes only 32-bit indices, and the vectorizer makes 64-bit ones.
        mirrored = csr_matrix((mirrored.data, mirrored.indices, mirrored.indptr), shape=mirrored.shape)
        labels = np.repeat([1, -1], len(originals))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # Validation judges a fit that stopped early.
            fits = [
                LinearSVC(C=cost, fit_intercept=False, dual=False, random_state=seed).fit(mirrored, labels).coef_[0]
                for cost in SVM_COSTS
            ]
        held_out = self._table(_dialogues(validation))
        self.weights = max(fits, key=lambda weights: fmean(map(np.mean, _credits(held_out @ weights, validation))))

    def _table(self, dialogues: Sequence[Turns]) -> csr_matrix:
        return self._vectorizer.transform(map(self._features, dialogues))

    def __call__(self, dialogues: Sequence[Turns]) -> NDArray:
        return self._table(dialogues) @ self.weights
