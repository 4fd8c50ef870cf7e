"""Agreement with people: rated replies, rated dialogues, and good and bad replies that people wrote."""

import logging
import math
from collections.abc import Iterator, Sequence

import numpy as np

from dataset_scripts.dialogue import Dialogue, Turn, texts
from dataset_scripts.errors import InputError
from dataset_scripts.splits import text_digest

from ..intervals import mean_estimate, spearman, spearman_estimate
from ..scoring.result import DialogueScore
from ..scoring.scorer import Scorer
from .accuracy import pair_credit
from .measurement import Measurement

logger = logging.getLogger(__name__)

GOOD_REPLIES = "positive_responses"
BAD_REPLIES = {"random-replies": "random_negative_responses", "adversarial-replies": "adversarial_negative_responses"}


def half_of(context: Sequence[Turn]) -> str:
    """The fixed rule that halves a rated set: ``validation`` is for choosing models, ``test`` for reporting."""
    return "test" if int(text_digest(texts(context)), 16) % 2 else "validation"


def _last_turn_score(result: DialogueScore) -> float | None:
    """The paper's head has only the dialogue's score."""
    return result.turn_scores[-1] if result.turn_scores and result.score is not None else result.score


def _rating(dialogue: Dialogue) -> float:
    try:
        rating = float(dialogue.fields["rating"])
    except (KeyError, TypeError, ValueError):
        rating = math.nan
    if not math.isfinite(rating):
        raise InputError(f'{dialogue.place}: "rating" is not a number. Every record of a rated set needs one.')
    return rating


def _check_half(name: str, split: str, count: int) -> None:
    if not count:
        raise InputError(f"{name}: nothing to measure in the {split} half. Use --split all.")


def measure_rating_agreement(
    scorer: Scorer, name: str, dialogues: Sequence[Dialogue], split: str, rated: str
) -> Measurement:
    """Spearman correlation with the ``rating`` of each ``rated`` thing: the last ``turn``, or the ``dialogue``."""

    def context(dialogue: Dialogue) -> tuple[Turn, ...]:
        return dialogue.turns[:-1] if rated == "turn" else dialogue.turns

    chosen = [dialogue for dialogue in dialogues if split in ("all", half_of(context(dialogue)))]
    scores: list[float] = []
    ratings, lengths = [], []
    clusters: dict[tuple[str, ...], list[int]] = {}
    for dialogue, result in zip(chosen, scorer.stream(chosen), strict=True):
        score = _last_turn_score(result) if rated == "turn" else result.score
        if score is None:
            logger.warning("%s: left out; it has no reply to score.", dialogue.place)
            continue
        clusters.setdefault(texts(context(dialogue)), []).append(len(scores))
        scores.append(score)
        ratings.append(_rating(dialogue))
        lengths.append(sum(len(turn.text.split()) for turn in dialogue.turns[-1 if rated == "turn" else 0 :]))
    _check_half(name, split, len(scores))
    estimate = spearman_estimate(scores, ratings, list(clusters.values()))
    baseline = spearman(lengths, ratings)
    return Measurement(
        name,
        split,
        "spearman",
        f"{rated}-ratings",
        len(scores),
        *estimate,
        length_baseline=None if math.isnan(baseline) else baseline,
    )


def measure_reply_accuracy(
    scorer: Scorer, name: str, contexts: Sequence[Dialogue], split: str
) -> Iterator[Measurement]:
    """How often a good reply scores above a bad one, in a set laid out like DailyDialog++."""
    chosen = [context for context in contexts if split in ("all", half_of(context.turns))]
    _check_half(name, split, len(chosen))

    def scores_and_lengths(field: str) -> list[np.ndarray]:
        replies = [_replies(context, field) for context in chosen]
        results = scorer.stream(
            Dialogue(context.id, (*context.turns, Turn(reply)))
            for context, own in zip(chosen, replies, strict=True)
            for reply in own
        )
        return [
            np.array([(_last_turn_score(next(results)) or 0.0, len(reply.split())) for reply in own]) for own in replies
        ]

    good = scores_and_lengths(GOOD_REPLIES)
    for task, field in BAD_REPLIES.items():
        credits = 100 * np.array(  # (contexts, 2): by score, and by length
            [
                pair_credit(right[:, None], wrong[None]).mean(axis=(0, 1))
                for right, wrong in zip(good, scores_and_lengths(field), strict=True)
            ]
        )
        estimate = mean_estimate(credits[:, 0])
        yield Measurement(
            name, split, "accuracy", task, len(chosen), *estimate, length_baseline=float(credits[:, 1].mean())
        )


def _replies(context: Dialogue, field: str) -> list[str]:
    replies = context.fields.get(field)
    if not (isinstance(replies, list) and replies and all(isinstance(reply, str) for reply in replies)):
        raise InputError(f'{context.place}: "{field}" is not a list of replies. Mend the record.')
    return replies
