"""Makes wrong replies for the turn head to reject. Some of them imitate a chat model's failures."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain
from random import Random
from typing import NamedTuple

from dataset_scripts.dialogue import texts
from dataset_scripts.perturbed.perturbations import Replacer, Turns

from ..recipe import WrongReplies

CONTENT_WORD = re.compile(r"[a-z]{4,}")
SENTENCE_BREAK = re.compile(r"(?<=[.?!])\s+")
STATEMENT_SPACES = range(6, 26)
COMMON_SHARE = 0.01  # A word in more of a corpus's utterances than this says little about the subject.
SHORTEST_REPEAT = 4  # People do repeat "Bye." and "Yes."; only longer repeats are taught as breaks.
REASON_OF_KIND = {
    "random": "unrelated",
    "same_dialogue": "ignores",
    "related": "ignores",
    "aside": "ignores",
    "repeat": "repeats",
    "near_repeat": "repeats",
    "garbled": "garbled",
}


class WrongReply(NamedTuple):
    place: int  # The turn whose true reply it stands in for.
    text: str
    reason: str


def draw_places(rate: float, turn_count: int, rng: Random) -> Iterator[int]:
    """Yield places of replies at random, ``rate`` times as many as a dialogue has."""
    replies = turn_count - 1
    tries = int(rate * replies + rng.random())  # Rounded at random, so that the rate holds on average.
    for _ in range(tries):
        yield 1 + int(replies * rng.random())


def _find_statements(text: str) -> Iterator[str]:
    """Yield the sentences of middling length that end in a full stop."""
    for sentence in SENTENCE_BREAK.split(text):
        if sentence.endswith(".") and sentence.count(" ") in STATEMENT_SPACES:
            yield sentence


class RelatedTexts:
    """Finds text that shares a content word with a context, and so is on its subject without being a reply to it.

    Args:
        dialogues: The dialogues to search.
        statements: Find single sentences that state something, in place of whole utterances.
    """

    def __init__(self, dialogues: Sequence[Turns], *, statements: bool) -> None:
        self._dialogues = dialogues
        self._statements = statements

    @cached_property
    def _texts_by_word(self) -> dict[str, list[str]]:
        """The texts that use each content word, for the words that are not common."""
        pieces = list(dict.fromkeys(turn.text for turn in chain.from_iterable(self._dialogues)))
        if self._statements:
            pieces = list(chain.from_iterable(map(_find_statements, pieces)))
        uses = defaultdict(list)
        for piece in pieces:
            for word in set(CONTENT_WORD.findall(piece.lower())):
                uses[word].append(piece)
        most = max(10, COMMON_SHARE * len(pieces))
        return {word: found for word, found in uses.items() if len(found) <= most}

    def draw(self, dialogue: Sequence[str], place: int, rng: Random) -> str | None:
        """Draw a text that shares a word with the two utterances before a place, and is not in the dialogue."""
        context = " ".join(dialogue[max(0, place - 2) : place]).lower()
        words = [word for word in CONTENT_WORD.findall(context) if word in self._texts_by_word]
        if not words:
            return None
        word = rng.choice(words)
        found = rng.choice(self._texts_by_word[word])
        if any(found in text for text in dialogue):
            return None
        return found


class WrongReplyMaker:
    """Makes wrong replies for one dialogue.

    Each kind in the recipe's ``wrong_replies`` has a method named ``_make_<kind>``. It returns a wrong reply for a
    place in the dialogue, or ``None`` if it finds none.

    Args:
        turns: The dialogue.
        replacer: Draws an utterance from another dialogue, if there is one.
        utterances: Finds related utterances in the dialogue's corpus.
        statements: Finds related statements, with one entry for each corpus of the run.
        rng: The source of every random choice.
    """

    def __init__(
        self,
        turns: Turns,
        replacer: Replacer | None,
        utterances: RelatedTexts,
        statements: Sequence[RelatedTexts],
        rng: Random,
    ) -> None:
        self.texts = texts(turns)
        self.replacer = replacer
        self.utterances = utterances
        self.statements = statements
        self.rng = rng

    def draw(self, rates: WrongReplies) -> Iterator[WrongReply]:
        """Yield wrong replies. A kind's rate is its number of tries for each true reply."""
        for kind, rate in rates:
            make = getattr(self, f"_make_{kind}")
            for place in draw_places(rate, len(self.texts), self.rng):
                text = make(place)
                if text and text != self.texts[place]:
                    yield WrongReply(place, text, REASON_OF_KIND[kind])

    def _make_random(self, place: int) -> str | None:
        """Take any utterance from another dialogue."""
        if not self.replacer:
            return None
        return self.replacer(self.rng).text

    def _make_same_dialogue(self, place: int) -> str | None:
        """Take an utterance from later in the dialogue."""
        return self.rng.choice(self.texts[place + 1 :] or (None,))

    def _make_related(self, place: int) -> str | None:
        """Take an utterance from another dialogue that happens to share a word with the context."""
        return self.utterances.draw(self.texts, place, self.rng)

    def _make_aside(self, place: int) -> str | None:
        """Take a statement that seizes on a word and ignores the conversation, often in another register."""
        return self.rng.choice(self.statements).draw(self.texts, place, self.rng)

    def _make_repeat(self, place: int) -> str | None:
        """Repeat a recent utterance of either speaker, unless it is short."""
        turns_back = self.rng.choice((1, 1, 2, 2, 2, 3, 4))
        text = self.texts[max(0, place - turns_back)]
        word_count = sum(word[0].isalnum() for word in text.split())
        if word_count < SHORTEST_REPEAT:
            return None
        return text

    def _make_near_repeat(self, place: int) -> str | None:
        """Repeat a recent utterance with one word dropped or changed."""
        text = self._make_repeat(place)
        if not text:
            return None
        words = text.split()
        changed = self.rng.randrange(len(words))
        if self.rng.random() < 0.5 and (other := self._make_random(place)):
            words[changed] = self.rng.choice(other.split())
        else:
            del words[changed]
        return " ".join(words)

    def _make_garbled(self, place: int) -> str | None:
        """Begin with the true reply, and then either loop over a few words or drift into another utterance."""
        words = self.texts[place].split()
        if len(words) < SHORTEST_REPEAT:
            return None
        cut = self.rng.randint(2, min(len(words) - 1, 12))
        if self.rng.random() < 0.5:
            loop_length = self.rng.randint(2, 5)
            loop = words[max(0, cut - loop_length) : cut]
            return " ".join(words[:cut] + loop * self.rng.randint(2, 3))
        other_words = (self._make_random(place) or "").split()
        if len(other_words) <= 4:
            return None
        beginning = words[: min(cut, len(words) // 2)]
        ending = other_words[len(other_words) // 3 + 1 :]
        return " ".join(beginning + ending)
