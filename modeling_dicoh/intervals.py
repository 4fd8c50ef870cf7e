"""Computes bootstrap intervals. They are seeded, so that a command prints the same interval every time."""

import warnings
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import stats

RESAMPLES = 2000
MAX_VALUES_AT_ONCE = 4_000_000


class Estimate(NamedTuple):
    """A value and its 95% interval. A single observation has no interval."""

    value: float | None
    low: float | None = None
    high: float | None = None


def _bootstrap(samples: Sequence[ArrayLike], statistic: Callable[..., NDArray | float], vectorized: bool) -> Estimate:
    """Estimate a statistic of one or more samples, with a percentile interval.

    Args:
        samples: The statistic's arguments. Each is resampled independently.
        statistic: The function to estimate.
        vectorized: Whether the statistic takes an ``axis``, and so computes many resamples at once.
    """
    arrays = [np.asarray(sample) for sample in samples]
    value = float(statistic(*arrays, axis=-1) if vectorized else statistic(*arrays))
    if np.isnan(value):
        return Estimate(None)
    if min(map(len, arrays)) < 2:
        return Estimate(value)
    result = stats.bootstrap(
        arrays,
        statistic,
        n_resamples=RESAMPLES,
        batch=max(1, MAX_VALUES_AT_ONCE // sum(map(len, arrays))),
        vectorized=vectorized,
        method="percentile",
        rng=np.random.default_rng(0),
    )
    low, high = np.nanpercentile(result.bootstrap_distribution, [2.5, 97.5])
    return Estimate(value, float(low), float(high))


def mean_estimate(values: ArrayLike) -> Estimate:
    """Estimate the mean of a sample."""
    return _bootstrap([values], np.mean, vectorized=True)


def difference_estimate(first: ArrayLike, second: ArrayLike) -> Estimate:
    """Estimate the difference between the means of two independent samples."""
    return _bootstrap([first, second], lambda a, b, axis: a.mean(axis) - b.mean(axis), vectorized=True)


def spearman(scores: ArrayLike, ratings: ArrayLike) -> float:
    """Return Spearman's rank correlation, or NaN if either side is constant."""
    if np.ptp(scores) == 0 or np.ptp(ratings) == 0:
        return float("nan")
    return float(np.corrcoef(stats.rankdata(scores), stats.rankdata(ratings))[0, 1])


def cluster_estimate(
    statistic: Callable[..., float], columns: Sequence[ArrayLike], clusters: Sequence[Sequence[int] | NDArray]
) -> Estimate:
    """Estimate a statistic of items that come in groups.

    Args:
        statistic: The function to estimate. It returns NaN where it is undefined.
        columns: Its arguments, each with one value for each item.
        clusters: Groups of item indices. Each is resampled whole, because replies to one context are not independent.
    """
    arrays = [np.asarray(column, dtype=float) for column in columns]
    members = [np.asarray(cluster) for cluster in clusters]

    def compute(drawn_clusters: NDArray) -> float:
        items = np.concatenate([members[index] for index in drawn_clusters])
        return statistic(*(array[items] for array in arrays))

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", stats.DegenerateDataWarning)  # A resample of a tiny set may be constant.
        return _bootstrap([np.arange(len(members))], compute, vectorized=False)
