"""Measures agreement with people: rated replies, rated dialogues, and good and bad replies that people wrote."""

import logging
import math
from collections.abc import Iterator, Sequence

import numpy as np

from dataset_scripts.dialogue import Dialogue, texts
from dataset_scripts.errors import InputError
from dataset_scripts.messages import Turn
from dataset_scripts.splits import assign_half

from ..intervals import cluster_estimate, mean_estimate, spearman
from ..scoring.result import DialogueScore
from ..scoring.scorer import Scorer
from .accuracy import pair_credit
from .measurement import Measurement

logger = logging.getLogger(__name__)

RATING = "rating"
GOOD_REPLIES = "positive_responses"
BAD_REPLIES = {"random-replies": "random_negative_responses", "adversarial-replies": "adversarial_negative_responses"}


def has_rating(dialogue: Dialogue) -> bool:
    rating = dialogue.fields.get(RATING)
    return rating not in (None, "") and rating == rating  # NaN is how pandas writes a missing value.


def is_rated_set(dialogues: Sequence[Dialogue]) -> bool:
    """Tell whether every dialogue has a rating, and most are numbers. A log in which a few do is no rated set."""
    numbers = sum(math.isfinite(_parse_rating(dialogue)) for dialogue in dialogues)
    return all(map(has_rating, dialogues)) and 0 < len(dialogues) <= 2 * numbers


def measure_rating_agreement(
    scorer: Scorer, name: str, dialogues: Sequence[Dialogue], split: str, rated: str
) -> Measurement:
    """Measure the Spearman correlation of scores with ratings.

    Args:
        scorer: The model.
        name: The rated set's name.
        dialogues: Its records. Those without a ``rating`` are left out, with a note.
        split: ``validation``, ``test`` or ``all``.
        rated: What a rating is of: the last ``turn``, or the ``dialogue``.
    """
    with_rating = list(filter(has_rating, dialogues))
    if not with_rating:
        raise InputError(f'{name}: no dialogue has a "{RATING}". Leave out --rated.')
    if unrated := len(dialogues) - len(with_rating):
        logger.warning('%s: left out %s dialogues that have no "%s".', name, f"{unrated:,}", RATING)
    is_of_turn = rated == "turn"
    context_part = slice(-1) if is_of_turn else slice(None)
    rated_part = slice(-1, None) if is_of_turn else slice(None)
    chosen = [
        dialogue for dialogue in with_rating if split in ("all", assign_half(texts(dialogue.turns[context_part])))
    ]

    scores: list[float] = []
    ratings, lengths = [], []
    clusters: dict[tuple[str, ...], list[int]] = {}
    for dialogue, result in zip(chosen, scorer.stream(chosen), strict=True):
        score = _get_last_turn_score(result) if is_of_turn else result.score
        if score is None:
            logger.warning("%s: left out; it has no reply to score.", dialogue.place)
            continue
        clusters.setdefault(texts(dialogue.turns[context_part]), []).append(len(scores))
        scores.append(score)
        ratings.append(_read_rating(dialogue))
        lengths.append(sum(len(turn.text.split()) for turn in dialogue.turns[rated_part]))
    _check_half(name, split, len(scores))

    estimate = cluster_estimate(spearman, [scores, ratings], list(clusters.values()))
    by_length = spearman(lengths, ratings)
    baseline = None if math.isnan(by_length) else by_length
    return Measurement(name, split, "spearman", f"{rated}-ratings", len(scores), *estimate, length_baseline=baseline)


def measure_reply_accuracy(
    scorer: Scorer, name: str, contexts: Sequence[Dialogue], split: str
) -> Iterator[Measurement]:
    """Measure how often a good reply scores above a bad one, in a set laid out like DailyDialog++."""
    chosen = [context for context in contexts if split in ("all", assign_half(texts(context.turns)))]
    _check_half(name, split, len(chosen))
    good = _score_replies(scorer, chosen, GOOD_REPLIES)
    for task, field in BAD_REPLIES.items():
        by_context = []
        for right, wrong in zip(good, _score_replies(scorer, chosen, field), strict=True):
            by_context.append(pair_credit(right[:, None], wrong[None]).mean(axis=(0, 1)))
        credits = 100 * np.array(by_context)  # (contexts, 2): by score, and by length
        estimate = mean_estimate(credits[:, 0])
        baseline = float(credits[:, 1].mean())
        yield Measurement(name, split, "accuracy", task, len(chosen), *estimate, length_baseline=baseline)


def _check_half(name: str, split: str, count: int) -> None:
    if not count:
        raise InputError(f"{name}: nothing to measure in the {split} half. Use --split all.")


def _get_last_turn_score(result: DialogueScore) -> float | None:
    if result.turn_scores and result.score is not None:
        return result.turn_scores[-1]
    return result.score  # The paper's head has only the dialogue's score.


def _parse_rating(dialogue: Dialogue) -> float:
    try:
        return float(dialogue.fields[RATING])
    except (KeyError, TypeError, ValueError):
        return math.nan


def _read_rating(dialogue: Dialogue) -> float:
    rating = _parse_rating(dialogue)
    if not math.isfinite(rating):
        raise InputError(f'{dialogue.place}: "{RATING}" is not a number. Mend or remove it.')
    return rating


def _score_replies(scorer: Scorer, contexts: Sequence[Dialogue], field: str) -> list[np.ndarray]:
    """Return, for each context, the score and the number of words of each reply in a field."""
    replies_by_context = [_read_replies(context, field) for context in contexts]
    dialogues = []
    for context, replies in zip(contexts, replies_by_context, strict=True):
        dialogues += [Dialogue(context.id, (*context.turns, Turn(reply))) for reply in replies]
    results = scorer.stream(dialogues)
    tables = []
    for replies in replies_by_context:
        tables.append(np.array([(_get_last_turn_score(next(results)) or 0.0, len(text.split())) for text in replies]))
    return tables


def _read_replies(context: Dialogue, field: str) -> list[str]:
    replies = context.fields.get(field)
    if not (isinstance(replies, list) and replies and all(isinstance(reply, str) for reply in replies)):
        raise InputError(f'{context.place}: "{field}" is not a list of replies. Mend the record.')
    return replies
