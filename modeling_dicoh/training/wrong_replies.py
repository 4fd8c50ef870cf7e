"""Wrong replies for the turn head to reject, some of them made to look like a chat model's failures."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from random import Random

from dataset_scripts.dialogue import texts
from dataset_scripts.perturbations import Replacer, Turns

from .recipe import WrongReplies

CONTENT_WORD = re.compile(r"[a-z]{4,}")
COMMON_SHARE = 0.01  # A word in more of a corpus's utterances than this says little about the subject.
SHORTEST_REPEAT = 4  # People do repeat "Bye." and "Yes."; only longer repeats are taught as breaks.


class RelatedUtterances:
    """Finds an utterance of another dialogue that shares a content word with a text: on the subject, but no reply."""

    def __init__(self, dialogues: Sequence[Turns]) -> None:
        self._dialogues = dialogues

    @cached_property
    def _uses(self) -> dict[str, list[tuple[int, str]]]:
        uses = defaultdict(list)
        for index, turns in enumerate(self._dialogues):
            for turn in turns:
                entry = (index, turn.text)
                for word in set(CONTENT_WORD.findall(turn.text.lower())):
                    uses[word].append(entry)
        most = max(10, COMMON_SHARE * sum(map(len, self._dialogues)))
        return {word: found for word, found in uses.items() if 2 <= len(found) <= most}

    def draw(self, text: str, own_index: int, rng: Random) -> str | None:
        words = [word for word in CONTENT_WORD.findall(text.lower()) if word in self._uses]
        if not words:
            return None
        index, found = rng.choice(self._uses[rng.choice(words)])
        return None if index == own_index else found


class WrongReplyMaker:
    """Each method gives a wrong reply for a place in one dialogue, or ``None`` where its kind has none."""

    def __init__(
        self, turns: Turns, index: int, other: Replacer | None, related: RelatedUtterances, rng: Random
    ) -> None:
        self.texts = texts(turns)
        self.index = index
        self.other = other
        self.related_utterances = related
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
        found = self.related_utterances.draw(" ".join(self.texts[max(0, place - 2) : place]), self.index, self.rng)
        return None if found in self.texts else found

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
