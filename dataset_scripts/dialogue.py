"""The dialogue record that every reader produces."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple
from unicodedata import category, normalize

ROLE_ALIASES = {
    "human": "user",
    "gpt": "assistant",
    "chatgpt": "assistant",
    "bot": "assistant",
    "model": "assistant",
}


@lru_cache(maxsize=1024)
def role_of(speaker: str | None) -> str | None:
    """A speaker's name in the form in which roles are compared: ``GPT`` and ``assistant`` are the same side."""
    if speaker is None:
        return None
    name = normalize("NFKC", speaker).strip().rstrip(".:").casefold()
    return ROLE_ALIASES.get(name, name)


class Turn(NamedTuple):
    """One utterance or message, with its text as the user gave it."""

    text: str
    speaker: str | None = None
    act: str | None = None
    spoken: bool = True  # False for a system prompt, a tool call or a tool's result.
    start: float | None = None  # Seconds, in subtitles.
    end: float | None = None
    dash: bool = False  # Whether the subtitle line opened with a dash.


class Origin(NamedTuple):
    """What a writer needs to put a dialogue back as it came."""

    form: str
    content: Any
    layout: Any = None  # What the file has besides its dialogues: a header, a schema, an encoding.


@dataclass(slots=True)
class Dialogue:
    id: str | int
    turns: tuple[Turn, ...]
    place: str = ""  # For messages: "chats.jsonl, line 12".
    split: str | None = None
    fields: Mapping[str, Any] = field(default_factory=dict)  # The record, or the first row, as it came.
    origin: Origin | None = None

    def spoken_places(self) -> list[int]:
        """The indices of the turns in which somebody says something."""
        return [place for place, turn in enumerate(self.turns) if turn.spoken and is_visible(turn.text)]

    @property
    def utterances(self) -> tuple[Turn, ...]:
        return tuple(self.turns[place] for place in self.spoken_places())


def is_visible(text: str) -> bool:
    """Whether there is more to a text than white space and formatting marks such as a zero-width space."""
    return text[:1].isalnum() or any(not letter.isspace() and category(letter) != "Cf" for letter in text)


def texts(turns: Iterable[Turn]) -> tuple[str, ...]:
    return tuple(turn.text for turn in turns)
