"""Measures a model on replies that were rated one by one: how well it ranks them, and what each threshold catches."""

import logging
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dataset_scripts.dialogue import Dialogue, texts
from dataset_scripts.messages import find_empty_replies
from dataset_scripts.ratings import DOUBTFUL
from dataset_scripts.sheets import is_from_sheet, weigh_sample

from ..intervals import cluster_estimate, spearman
from ..scoring.scorer import Scorer
from .measurement import Measurement
from .rules import score_by_rules

logger = logging.getLogger(__name__)
TASK = "rated-replies"
OTHER_THRESHOLDS = (0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7)


class RatedReplies(NamedTuple):
    """The rated replies of some dialogues. Each array has one entry for each."""

    ratings: NDArray
    scores: NDArray  # Zero for an empty reply.
    rules: NDArray  # The score by the three rules.
    lengths: NDArray  # In words.
    has_right_reason: NDArray  # For a break, 1 if its reason is among the labelled ones and 0 if not. Otherwise NaN.
    dialogues: NDArray  # The index of its dialogue.
    weights: NDArray  # How much it counts. One, unless it is from a rating sheet.
    left_out: int  # The number of rated turns that are no replies, such as openings and tool calls.


def collect_rated_replies(scorer: Scorer, dialogues: Sequence[Dialogue]) -> RatedReplies:
    """Score dialogues that went through ``attach_ratings``, and line up each rated reply with its scores."""
    rows, left_out = [], 0
    for index, (dialogue, result) in enumerate(zip(dialogues, scorer.stream(dialogues), strict=True)):
        places = dialogue.spoken_places()
        rules = dict(zip(places, score_by_rules(texts(dialogue.utterances)), strict=True))
        replies = {*places[1:], *find_empty_replies(dialogue.turns, places)}
        reasons = {found["turn"]: found["reason"] for found in result.breaks or ()}
        for place, (turn, score) in enumerate(zip(dialogue.turns, result.turn_scores or (), strict=True)):
            if turn.rating is None:
                continue
            if place not in replies:
                left_out += 1
                continue
            has_reasons = score is not None and turn.reasons and reasons.get(place)
            is_right = reasons[place] in turn.reasons if has_reasons else math.nan
            rows.append((turn.rating, score or 0.0, rules.get(place, 0.0), len(turn.text.split()), is_right, index))
    ratings, scores, by_rules, lengths, has_right_reason, indices = np.array(rows, dtype=float).reshape(-1, 6).T
    weights = np.array(weigh_sample(dialogues))[indices.astype(int)]
    return RatedReplies(ratings, scores, by_rules, lengths, has_right_reason, indices, weights, left_out)


def compute_auc(scores: NDArray, ratings: NDArray, weights: NDArray | float = 1.0) -> float:
    """Return the chance that a sound reply scores above a broken one, or NaN without both."""
    sound, broken = weights * (ratings > DOUBTFUL), weights * (ratings < DOUBTFUL)
    if not (sound.any() and broken.any()):
        return math.nan
    below, tied = _sum_below_and_tied(scores, broken)
    return float(sound @ (below + tied / 2) / (sound.sum() * broken.sum()))


def _sum_below_and_tied(scores: NDArray, weights: NDArray) -> tuple[NDArray, NDArray]:
    """Return for each score the sum of the weights of all lower ones, and that of all equal ones."""
    _, ranks = np.unique(scores, return_inverse=True)
    sums = np.bincount(ranks, weights)
    return (np.cumsum(sums) - sums)[ranks], sums[ranks]


def compute_precision(flags: NDArray, ratings: NDArray, weights: NDArray) -> float:
    """Return the percentage of the flagged replies that are not sound. A flag may be a share, for a tie."""
    return _take_percentage((flags * weights)[ratings <= DOUBTFUL].sum(), flags @ weights)


def compute_recall(flags: NDArray, ratings: NDArray, weights: NDArray) -> float:
    """Return the percentage of the broken replies that are flagged."""
    return _take_percentage((flags * weights)[ratings < DOUBTFUL].sum(), weights[ratings < DOUBTFUL].sum())


def _take_percentage(part: float, whole: float) -> float:
    return float(100 * part / whole) if whole else math.nan


def _flag_lowest(scores: NDArray, count: float, weights: NDArray) -> NDArray:
    """Flag the ``count`` lowest scores. Those that tie at the border share the flags that are left."""
    below, tied = _sum_below_and_tied(scores, weights)
    return np.clip((count - below) / tied, 0, 1)


def _compute_spearman(scores: NDArray, ratings: NDArray, weights: NDArray) -> float:
    return spearman(scores, ratings)


def measure_turn_ratings(scorer: Scorer, name: str, split: str, dialogues: Sequence[Dialogue]) -> Iterator[Measurement]:
    """Yield the AUC, the correlation, and precision and recall by threshold, each beside the rules and the length."""
    replies = collect_rated_replies(scorer, dialogues)
    if replies.left_out:
        logger.warning("%s: left out %s rated turns that are no replies, such as openings.", name, replies.left_out)
    if not len(replies.ratings):
        logger.warning("%s: no reply is rated in split %r. Rate more, or try --split all.", name, split)
        return
    clusters = np.split(np.arange(len(replies.ratings)), np.flatnonzero(np.diff(replies.dialogues)) + 1)

    def measure(metric: str, statistic: Callable[..., float], *columns: NDArray) -> Measurement:
        """``columns`` are the model's values, the rules' and the length's."""
        estimate = cluster_estimate(statistic, [columns[0], replies.ratings, replies.weights], clusters)
        rules, length = (_replace_nan(statistic(column, replies.ratings, replies.weights)) for column in columns[1:])
        count = len(replies.ratings)
        return Measurement(name, split, metric, TASK, count, *estimate, length_baseline=length, rules_baseline=rules)

    yield measure("auc", compute_auc, replies.scores, replies.rules, replies.lengths)
    if not any(map(is_from_sheet, dialogues)):  # It takes no weights.
        yield measure("spearman", _compute_spearman, replies.scores, replies.rules, replies.lengths)

    stored = scorer.model.config.threshold
    for threshold in (stored, *(other for other in OTHER_THRESHOLDS if other != stored)):
        flags = (replies.scores < threshold).astype(float)
        # A baseline has no threshold of its own, so it flags as many replies as the model does.
        flagged = flags @ replies.weights
        baselines = [_flag_lowest(column, flagged, replies.weights) for column in (replies.rules, replies.lengths)]
        mark = partial(replace, threshold=threshold, variant="all" if threshold == stored else "other-threshold")
        yield mark(measure("precision", compute_precision, flags, *baselines))
        yield mark(measure("breaks-caught", compute_recall, flags, *baselines))

    is_caught = ~np.isnan(replies.has_right_reason) & (replies.ratings < DOUBTFUL)
    if is_caught.any():
        columns = [replies.has_right_reason, replies.ratings, replies.weights]
        estimate = cluster_estimate(_average_reasons, columns, clusters)
        yield Measurement(name, split, "right-reason", TASK, int(is_caught.sum()), *estimate, threshold=stored)


def _average_reasons(has_right_reason: NDArray, ratings: NDArray, weights: NDArray) -> float:
    is_caught = ~np.isnan(has_right_reason) & (ratings < DOUBTFUL)
    return _take_percentage(has_right_reason[is_caught] @ weights[is_caught], weights[is_caught].sum())


def _replace_nan(value: float) -> float | None:
    return None if math.isnan(value) else value
