"""Makes subtitles out of film scripts, so that good and noisy exchanges differ in structure and not in style."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from dataset_scripts.dialogue import Dialogue
from dataset_scripts.messages import Turn

from ...reply_models.exchanges import Exchange, cut_exchanges
from .films import name_film

BETWEEN_SENTENCES = re.compile(r"(?<=[.?!])(?<!\bMr\.)(?<!\bMs\.)(?<!\bDr\.)(?<!\bSt\.)(?<!\bMrs\.)\s+(?=[A-Z])")


class RunTogether(NamedTuple):
    """The exchanges of films whose sentences follow each other with no speakers and no scenes."""

    exchanges: list[Exchange]
    is_reply: list[bool]  # For each exchange, whether its response opens a turn that answers the one before.


def _list_sentences(conversation: Dialogue) -> Iterator[tuple[Turn, bool]]:
    """Yield each sentence without its speaker, and whether it opens a reply."""
    speaker = conversation.utterances[0].speaker if conversation.utterances else None
    for turn in conversation.utterances:
        for number, sentence in enumerate(BETWEEN_SENTENCES.split(turn.text)):
            yield Turn(sentence), number == 0 and turn.speaker != speaker
        speaker = turn.speaker


def run_together(conversations: Sequence[Dialogue]) -> RunTogether:
    """Join each film's conversations, and make an exchange of every sentence with those before it."""
    joined = RunTogether([], [])
    for film, of_film in groupby(sorted(conversations, key=name_film), name_film):
        sentences: list[tuple[Turn, bool]] = []
        for conversation in of_film:
            sentences += _list_sentences(conversation)
        for exchange in cut_exchanges(Dialogue(film, tuple(turn for turn, _ in sentences))):
            joined.exchanges.append(exchange)
            joined.is_reply.append(sentences[exchange.place][1])
    return joined
