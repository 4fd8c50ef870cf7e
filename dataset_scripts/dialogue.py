"""The dialogue record that every reader produces."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from .messages import Turn, find_spoken_places, list_utterances
from .reading import UNKNOWN_READING, Reading


class Origin(NamedTuple):
    """What a writer needs to put a dialogue back as it came."""

    form: str | None  # None if it can be written only as JSON Lines.
    content: Any
    layout: Any = None  # What the file has besides its dialogues: a header, a schema, an encoding.
    turn_offsets: tuple[int, ...] = ()  # In a transcript, where each turn begins in the content.


@dataclass(slots=True)
class Dialogue:
    """One conversation, as it was read.

    Attributes:
        id: The record's id; failing that, where it stands in the input.
        turns: Every message, spoken or not.
        place: Names the dialogue in errors, as in "chats.jsonl, line 12".
        split: ``train``, ``validation`` or ``test``, where the input says so.
        fields: The record, or a table's first row, as it came.
        origin: How to write the dialogue back, where its form can be written.
        turn_cells: From a table with several rows a dialogue, each turn's cell in the columns that rate it.
        reading: Which fields or columns it was read from.
    """

    id: str | int
    turns: tuple[Turn, ...]
    place: str = ""
    split: str | None = None
    fields: Mapping[str, Any] = field(default_factory=dict)
    origin: Origin | None = None
    turn_cells: Mapping[str, list[Any]] = field(default_factory=dict)
    reading: Reading = UNKNOWN_READING

    def spoken_places(self) -> list[int]:
        """Return the indices of the turns in which somebody says something."""
        return find_spoken_places(self.turns)

    @property
    def utterances(self) -> tuple[Turn, ...]:
        """The turns in which somebody says something."""
        return list_utterances(self.turns, self.spoken_places())


def texts(turns: Iterable[Turn]) -> tuple[str, ...]:
    return tuple(turn.text for turn in turns)
