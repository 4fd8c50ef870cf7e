"""Defines the rankers that the DiCoh paper compares with. Each gives a more coherent dialogue a higher number."""

import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain, pairwise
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


def _list_dialogues(groups: Sequence[PairGroup]) -> list[Turns]:
    """Return each original, followed by its perturbations."""
    dialogues = []
    for group in groups:
        dialogues += [group.original, *group.perturbed]
    return dialogues


def _locate_groups(groups: Sequence[PairGroup]) -> list[NDArray]:
    """Return the indices of each group's dialogues in ``_list_dialogues(groups)``."""
    ends = np.cumsum([1 + len(group.perturbed) for group in groups])
    return np.split(np.arange(ends[-1]), ends[:-1])


def _credit_scores(scores: NDArray, groups: Sequence[PairGroup]) -> list[NDArray]:
    return [pair_credit(scores[rows[0]], scores[rows[1:]], ROUNDING) for rows in _locate_groups(groups)]


def credit_ranker(ranker: Ranker, groups: Sequence[PairGroup]) -> list[NDArray]:
    """Return an array for each original: 1 for each perturbation that it beats, 0.5 for a tie, and otherwise 0."""
    return _credit_scores(ranker(_list_dialogues(groups)), groups)


def draw_random_credits(groups: Sequence[PairGroup], seed: Sequence[int]) -> list[NDArray]:
    """Toss a coin for each pair, and return the credits in the form of :func:`credit_ranker`."""
    rng = np.random.default_rng(seed)
    return [rng.integers(2, size=len(group.perturbed)).astype(float) for group in groups]


class CoSim:
    """Ranks a dialogue by the mean cosine of its adjacent utterances, each taken as the mean of its word vectors.

    Args:
        tokenizer: The tokenizer that belongs to the vectors.
        vectors: A row for each token.
        stop_words: The words to leave out. Punctuation is left out too.
    """

    def __init__(self, tokenizer: PreTrainedTokenizerFast, vectors: NDArray, stop_words: Iterable[str]) -> None:
        self._lexicon = Lexicon(tokenizer)
        # The list goes through the tokenizer, so that "don't" stops both "do" and "n't".
        stopped = list(chain.from_iterable(self._lexicon.encode(stop_words)))
        for token, index in tokenizer.get_vocab().items():
            if not any(map(str.isalnum, token)):
                stopped.append(index)
        self._vectors = vectors.astype(np.float64)
        self._vectors[stopped] = 0

    def __call__(self, dialogues: Sequence[Turns]) -> NDArray:
        texts = dict.fromkeys(turn.text for turn in chain.from_iterable(dialogues))
        sums = [self._vectors[list(tokens)].sum(axis=0) for tokens in self._lexicon.encode(texts)]
        unit_vectors = dict(zip(texts, normalize(sums), strict=True))
        scores = []
        for turns in dialogues:
            vectors = np.array([unit_vectors[turn.text] for turn in turns])
            scores.append(np.vecdot(vectors[:-1], vectors[1:]).mean())
        return np.array(scores)


def count_act_bigrams(turns: Turns) -> dict[str, float]:
    """Return ASeq's features: each bigram of gold acts, as a share of all. A missing act is a class too."""
    counts = Counter(pairwise(turn.act for turn in turns))
    return {f"{first} > {second}": count / (len(turns) - 1) for (first, second), count in counts.items()}


class SvmRanker:
    """Ranks dialogues with a linear SVM that is trained on the difference between the two sides of each pair.

    Args:
        features: Returns the named features of a dialogue.
        train: The pairs to learn from.
        validation: The pairs that choose the SVM's cost.
        seed: The seed of the solver.
    """

    def __init__(
        self, features: Features, train: Sequence[PairGroup], validation: Sequence[PairGroup], seed: int = 0
    ) -> None:
        self._features = features
        self._vectorizer = DictVectorizer()
        table = self._vectorizer.fit_transform(map(features, _list_dialogues(train)))
        differences, labels = _subtract_pairs(table, train)
        candidates = [_fit_weights(differences, labels, cost, seed) for cost in SVM_COSTS]
        held_out = self._vectorize(_list_dialogues(validation))

        def validate(weights: NDArray) -> float:
            return fmean(credits.mean() for credits in _credit_scores(held_out @ weights, validation))

        self.weights = max(candidates, key=validate)

    def _vectorize(self, dialogues: Sequence[Turns]) -> csr_matrix:
        return self._vectorizer.transform(map(self._features, dialogues))

    def __call__(self, dialogues: Sequence[Turns]) -> NDArray:
        return self._vectorize(dialogues) @ self.weights


def _subtract_pairs(table: csr_matrix, groups: Sequence[PairGroup]) -> tuple[csr_matrix, NDArray]:
    """Return each original's features minus its perturbation's with label 1, then the reverse with label -1."""
    original_rows, perturbed_rows = [], []
    for original, *perturbed in _locate_groups(groups):
        original_rows += [original] * len(perturbed)
        perturbed_rows += perturbed
    differences = table[original_rows] - table[perturbed_rows]
    mirrored = vstack([differences, -differences], format="csr")
    # liblinear takes only 32-bit indices, and the vectorizer makes 64-bit ones.
    mirrored = csr_matrix((mirrored.data, mirrored.indices, mirrored.indptr), shape=mirrored.shape)
    return mirrored, np.repeat([1, -1], len(original_rows))


def _fit_weights(differences: csr_matrix, labels: NDArray, cost: float, seed: int) -> NDArray:
    svm = LinearSVC(C=cost, fit_intercept=False, dual=False, random_state=seed)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # Validation judges a fit that stopped early.
        svm.fit(differences, labels)
    return svm.coef_[0]
