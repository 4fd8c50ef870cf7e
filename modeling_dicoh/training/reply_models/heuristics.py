"""Implements the paper's two heuristics for high-quality exchanges. Both need speakers."""

import re
from collections.abc import Collection, Sequence

from dataset_scripts.dialogue import Dialogue
from dataset_scripts.messages import role_of

from ...reply_models.exchanges import Exchange

WORD = re.compile(r"[^\W\d_]{2,}")
# Parts of a speaker's label that name nobody.
NOT_NAMES = frozenset({"user", "assistant", "system", "agent", "customer", "speaker", "the", "of", "and", "in", "on"})


def opens_a_turn_between_two(exchange: Exchange) -> bool:
    """Apply the first heuristic: the speaker changes with the response, and only two people take part."""
    speakers = {role_of(turn.speaker) for turn in (*exchange.context, *exchange.response)}
    is_new_turn = role_of(exchange.context[-1].speaker) != role_of(exchange.response[0].speaker)
    return is_new_turn and len(speakers) == 2 and None not in speakers


def find_character_names(dialogue: Dialogue) -> set[str]:
    """Return the words of the speakers' labels that may be names."""
    labels = {role_of(turn.speaker) or "" for turn in dialogue.utterances}
    return set(WORD.findall(" ".join(labels))) - NOT_NAMES


def is_generic(exchange: Exchange, names: set[str], tokens: Sequence[int], unwanted: Collection[int]) -> bool:
    """Apply the second heuristic: the response names nobody and holds no unknown word.

    Args:
        exchange: The exchange to judge.
        names: The names of its dialogue's characters, from :func:`find_character_names`.
        tokens: The token ids of its whole response.
        unwanted: The token ids that stand for a person or an unknown word.
    """
    words = WORD.findall(" ".join(turn.text for turn in exchange.response).casefold())
    return names.isdisjoint(words) and not any(token in unwanted for token in tokens)
