"""Wrong replies for the turn head to reject, some of them made to look like a chat model's failures."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from random import Random

from dataset_scripts.dialogue import texts
from dataset_scripts.perturbed.perturbations import Replacer, Turns

from ..recipe import WrongReplies

CONTENT_WORD = re.compile(r"[a-z]{4,}")
SENTENCE_BREAK = re.compile(r"(?<=[.?!])\s+")
STATEMENT_SPACES = range(6, 26)
COMMON_SHARE = 0.01  # A word in more of a corpus's utterances than this says little about the subject.
SHORTEST_REPEAT = 4  # People do repeat "Bye." and "Yes."; only longer repeats are taught as breaks.


def _statements(text: str) -> list[str]:
    sentences = SENTENCE_BREAK.split(text)
    return [own for own in sentences if own.endswith(".") and own.count(" ") in STATEMENT_SPACES]


class RelatedTexts:
    """Finds text in other dialogues that shares a content word with a context: on the subject, but no reply to it."""

    def __init__(self, dialogues: Sequence[Turns], *, statements: bool) -> None:
        """With ``statements``, it finds single sentences; otherwise whole utterances."""
        self._dialogues = dialogues
        self._statements = statements

    @cached_property
    def _uses(self) -> dict[str, list[str]]:
        utterances = dict.fromkeys(turn.text for turns in self._dialogues for turn in turns)
        pieces = [own for text in utterances for own in _statements(text)] if self._statements else utterances
        uses = defaultdict(list)
        for piece in pieces:
            for word in set(CONTENT_WORD.findall(piece.lower())):
                uses[word].append(piece)
        most = max(10, COMMON_SHARE * len(pieces))
        return {word: found for word, found in uses.items() if len(found) <= most}

    def draw(self, dialogue: Sequence[str], place: int, rng: Random) -> str | None:
        context = " ".join(dialogue[max(0, place - 2) : place]).lower()
        words = [word for word in CONTENT_WORD.findall(context) if word in self._uses]
        found = rng.choice(self._uses[rng.choice(words)]) if words else None
        return None if found is None or any(found in text for text in dialogue) else found


class WrongReplyMaker:
    """Each method gives a wrong reply for a place in one dialogue, or ``None`` where its kind has none."""

    def __init__(
        self,
        turns: Turns,
        other: Replacer | None,
        utterances: RelatedTexts,
        statements: Sequence[RelatedTexts],
        rng: Random,
    ) -> None:
        """``utterances`` are those of the dialogue's own corpus, and ``statements`` those of every corpus."""
        self.texts = texts(turns)
        self.other = other
        self.utterances = utterances
        self.statements = statements
        self.rng = rng

    def draw(self, rates: WrongReplies) -> Iterator[tuple[int, str]]:
        """Places, each with a wrong reply for it."""
        replies = len(self.texts) - 1
        for kind, rate in rates:
            make = getattr(self, kind)
            for _ in range(int(rate * replies + self.rng.random())):
                place = 1 + int(replies * self.rng.random())
                text = make(place)
                if text and text != self.texts[place]:
                    yield place, text

    def random(self, place: int) -> str | None:
        return self.other(self.rng).text if self.other else None

    def same_dialogue(self, place: int) -> str | None:
        """Something that is said later."""
        return self.rng.choice(self.texts[place + 1 :] or (None,))

    def related(self, place: int) -> str | None:
        """A reply from another dialogue that happens to share a word."""
        return self.utterances.draw(self.texts, place, self.rng)

    def aside(self, place: int) -> str | None:
        """A remark that seizes on a word and ignores the conversation, often in another register."""
        return self.rng.choice(self.statements).draw(self.texts, place, self.rng)

    def repeat(self, place: int) -> str | None:
        """An echo of the other side, or a loop of one's own."""
        text = self.texts[max(0, place - self.rng.choice((1, 1, 2, 2, 2, 3, 4)))]
        return text if sum(word[0].isalnum() for word in text.split()) >= SHORTEST_REPEAT else None

    def near_repeat(self, place: int) -> str | None:
        """A repeat with one word dropped or changed."""
        if not (text := self.repeat(place)):
            return None
        words = text.split()
        changed = self.rng.randrange(len(words))
        other = self.random(place) if self.rng.random() < 0.5 else None
        words[changed : changed + 1] = [self.rng.choice(other.split())] if other else []
        return " ".join(words)

    def garbled(self, place: int) -> str | None:
        """The true reply, until it starts to loop or loses its thread."""
        words = self.texts[place].split()
        if len(words) < SHORTEST_REPEAT:
            return None
        cut = self.rng.randint(2, min(len(words) - 1, 12))
        if self.rng.random() < 0.5:
            return " ".join(words[:cut] + words[max(0, cut - self.rng.randint(2, 5)) : cut] * self.rng.randint(2, 3))
        other = (self.random(place) or "").split()
        return " ".join(words[: min(cut, len(words) // 2)] + other[len(other) // 3 + 1 :]) if len(other) > 4 else None
