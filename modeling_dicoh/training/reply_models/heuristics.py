"""The paper's two heuristics for high-quality pairs. Both need speakers."""

import re
from collections.abc import Collection, Sequence

from dataset_scripts.dialogue import Dialogue
from dataset_scripts.messages import role_of

from ...reply_models.exchanges import Exchange

WORD = re.compile(r"[^\W\d_]{2,}")
# Parts of a speaker's label that name nobody.
NOT_NAMES = frozenset({"user", "assistant", "system", "agent", "customer", "speaker", "the", "of", "and", "in", "on"})


def opens_a_turn_between_two(pair: Exchange) -> bool:
    """The first heuristic: the speaker changes with the response, and only two people take part."""
    speakers = {role_of(turn.speaker) for turn in (*pair.context, *pair.response)}
    is_new_turn = role_of(pair.context[-1].speaker) != role_of(pair.response[0].speaker)
    return is_new_turn and len(speakers) == 2 and None not in speakers


def character_names(dialogue: Dialogue) -> set[str]:
    return set(WORD.findall(" ".join({role_of(turn.speaker) or "" for turn in dialogue.utterances}))) - NOT_NAMES


def is_generic(pair: Exchange, names: set[str], tokens: Sequence[int], unwanted: Collection[int]) -> bool:
    """The second: the response holds no character's name, and none of the tokens for a person or an unknown word."""
    words = WORD.findall(" ".join(turn.text for turn in pair.response).casefold())
    return names.isdisjoint(words) and not any(token in unwanted for token in tokens)
