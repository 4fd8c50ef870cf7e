"""From the scores of a dialogue's utterances to the dialogue's own."""

import math
from collections.abc import Sequence

SMALLEST_SCORE = 1e-30  # float32 rounds a very low probability to zero, which has no logarithm.


def spread(values: Sequence, places: Sequence[int], length: int) -> list:
    """One entry for each message: the values at their places, and ``None`` where a message was not scored."""
    if len(values) == length:
        return list(values)
    entries = [None] * length
    for place, value in zip(places, values, strict=True):
        entries[place] = value
    return entries


def verdict(scores: Sequence[float], counted: Sequence[bool] | None = None) -> tuple[float | None, int | None]:
    """The geometric mean of the scores, and the index of the weakest reply.

    With ``counted``, only the replies that it marks count. Both are ``None`` where there is no reply.
    """
    replies = [index for index in range(1, len(scores)) if counted is None or counted[index]]
    if not replies:
        return None, None
    chosen = scores if counted is None else [scores[index] for index in replies]
    mean_log = sum([math.log(score or SMALLEST_SCORE) for score in chosen]) / len(chosen)
    return math.exp(mean_log), min(replies, key=scores.__getitem__)
