"""Reads the turns in one field or cell, which may hold a list, JSON as text, a transcript or a single reply."""

import ast
import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from ..errors import InputError
from ..messages import Turn, find_message_fields, read_message, read_messages, role_of
from ..reading import quote
from ..speaker_labels import find_speakers, read_dialogue_text, split_lines
from .names import get_path

LIST_AS_TEXT = re.compile(r"""\s*\[\s*(["'\]]|[{\[(]\s*["'])""")
OBJECT_AS_TEXT = re.compile(r"""\s*\{\s*["']""")
OPENS_WITH_ROLE = re.compile(r"\s*(### )?(human|user|system):", re.IGNORECASE)
# Where the providers' responses keep the reply.
REPLY_PATHS = ("body", "choices.0.message", "choices.0.text", "candidates.0.content", "output")


class Passage(NamedTuple):
    """Turns, with the fields that they came from."""

    turns: tuple[Turn, ...]
    fields: tuple[str, ...] = ()
    speaker: tuple[str, ...] = ()  # What tells the speakers, as phrases for the summary.

    def then(self, rest: "Passage") -> "Passage":
        """Return this passage followed by another."""
        return Passage(self.turns + rest.turns, self.fields + rest.fields, self.speaker or rest.speaker)


def is_message(value: Any) -> bool:
    """Tell whether a value is a chat message: it has both a speaker and a place for text."""
    return None not in find_message_fields(value)


def is_message_list(value: Any) -> bool:
    """Tell a list of messages from any other value, such as a list of the parts of one text."""
    return isinstance(value, list | tuple) and any(map(is_message, value))


def is_part_list(value: Any) -> bool:
    """Tell whether a value is a list of the parts of one message."""
    if not isinstance(value, list) or not value or is_message_list(value):
        return False
    return all(isinstance(part, Mapping) and "type" in part for part in value)


def decode(value: Any) -> Any:
    """Return the list or the object that a text spells in JSON or Python, and any other value as it is."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if not isinstance(value, str) or not (LIST_AS_TEXT.match(value) or OBJECT_AS_TEXT.match(value)):
        return value
    with suppress(ValueError, RecursionError):
        return json.loads(value)
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        parsed = ast.literal_eval(value.strip())  # As pandas writes a list to CSV.
        if repr(parsed) == value.strip():  # NumPy leaves out the commas, and Python would join its strings.
            return parsed
    return value


def holds_dialogue(value: Any) -> bool:
    """Tell whether a cell is a whole dialogue beyond doubt: a list of turns, or a transcript with its speakers."""
    value = decode(value)
    if isinstance(value, str):
        return bool(LIST_AS_TEXT.match(value)) or len(find_speakers(split_lines(value)).labels) > 1
    if isinstance(value, Mapping):
        return "messages" in value
    return isinstance(value, list | tuple) and not is_part_list(value)


def read_dialogue(value: Any, name: str | None) -> Passage:
    """Read a field that holds a dialogue. Without a ``name``, the value is the record itself."""
    fields, what = ((name,), f'"{name}"') if name else ((), "the record")
    value = decode(value)
    if isinstance(value, Mapping) and "messages" in value:
        value = value["messages"]
    if isinstance(value, str):
        if LIST_AS_TEXT.match(value):
            raise InputError(f"{what} is text that looks like a list but is not JSON. Save it as JSON.")
        turns = read_dialogue_text(value.strip())
        return Passage(turns, fields, ("the labels in the text",) if turns[-1].speaker else ())
    if not isinstance(value, list | tuple):
        raise InputError(f"{what} is not a list. Give a list of utterances or messages.")
    if value and isinstance(value[0], str) and is_message(decode(value[0])):
        value = list(map(decode, value))  # Each message was stored as JSON text.
    speaker_field = None if not value or isinstance(value[0], str) else find_message_fields(value[0])[0]
    return Passage(read_messages(value), fields, quote([speaker_field]))


def read_side(value: Any, name: str, speaker: str) -> Passage:
    """Read a field that holds a prompt or a reply: as text, as a message, or as several messages."""
    decoded = decode(value)
    for path in REPLY_PATHS:
        if isinstance(decoded, Mapping) and not is_message(decoded) and get_path(decoded, path) is not None:
            decoded = get_path(decoded, path)
            value = decoded if isinstance(value, Mapping) else value
    if isinstance(decoded, Mapping) and is_message(decoded):
        decoded = [decoded]
    if is_message_list(decoded) or _is_chat_transcript(value):
        passage = read_dialogue(decoded, name)
        last = passage.turns[-1]
        if isinstance(decoded, str) and role_of(last.speaker) == "assistant" and not last.full_text:
            return passage._replace(turns=passage.turns[:-1])  # The label only asks for the reply.
        return passage
    if isinstance(value, Mapping):  # Structured output.
        value = json.dumps(value, ensure_ascii=False, default=str)
    turn = read_message({"role": speaker, "content": value}, f'"{name}"')
    return Passage((turn,), (name,), ("by field",))


def _is_chat_transcript(value: Any) -> bool:
    """Tell whether a text is a chat in the manner of HH-RLHF, which opens with ``Human:``."""
    return isinstance(value, str) and bool(OPENS_WITH_ROLE.match(value)) and holds_dialogue(value)
