"""Three simple rules for broken replies. They are the baseline that a model has to beat."""

import re
from collections.abc import Iterator, Sequence

WORD = re.compile(r"\w+")
LONG_REPLY_WORDS = 40
CLOSING_MARKS = tuple(".!?\"'”’)]}`*|>")
UNFINISHED_SCORE = 0.5


def _list_runs(words: Sequence[str], size: int) -> list[tuple[str, ...]]:
    return [tuple(words[start : start + size]) for start in range(len(words) - size + 1)]


def measure_variety(text: str) -> float:
    """Return the share of a text's word 4-grams that are distinct. It is low in a loop."""
    runs = _list_runs(WORD.findall(text.lower()), 4)
    return len(set(runs)) / len(runs) if runs else 1.0


def score_by_rules(utterances: Sequence[str]) -> Iterator[float]:
    """Yield a score from 0 to 1 for each utterance: the product of three rules.

    They are the share of its word 4-grams that do not repeat, the share of its 3-grams that the closest earlier turn
    lacks, and one half for a long utterance that ends without a closing mark.
    """
    earlier: list[set[tuple[str, ...]]] = []
    for text in utterances:
        words = WORD.findall(text.lower())
        phrases = set(_list_runs(words, 3))
        score = measure_variety(text)
        if phrases:
            score *= 1 - max((len(phrases & said) for said in earlier), default=0) / len(phrases)
        if len(words) >= LONG_REPLY_WORDS and not text.rstrip().endswith(CLOSING_MARKS):
            score *= UNFINISHED_SCORE
        earlier.append(phrases)
        yield score
