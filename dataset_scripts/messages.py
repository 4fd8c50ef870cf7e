"""Reads chat messages: who speaks, what they say, and whether it is speech at all.

Every way into the package reads messages here. The pipeline ships beside the weights and cannot import the package,
so ``scripts/ship.py`` gives it a copy of this module. That is why it imports only the standard library.
"""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple
from unicodedata import category, normalize

TEXT_FIELDS = ("content", "value", "text", "utterance")
ROLE_FIELDS = ("role", "from")
ROLE_ALIASES = {
    "human": "user",
    "gpt": "assistant",
    "chatgpt": "assistant",
    "bot": "assistant",
    "model": "assistant",
}
TOOL_ROLES = frozenset({"tool", "function", "function_call", "tool_call", "tool_response", "observation", "ipython"})
UNSPOKEN_ROLES = TOOL_ROLES | {"system", "developer"}
UNSPOKEN_TYPES = ("function_call", "function_call_output", "reasoning")


class MessageError(ValueError):
    """A message cannot be read. The error gives the cause and the remedy."""


class Turn(NamedTuple):
    """One utterance or message, with its text as the user gave it."""

    text: str
    speaker: str | None = None
    act: str | None = None
    spoken: bool = True  # False for a system prompt, a tool call or a tool's result.
    start: float | None = None  # Seconds, in subtitles.
    end: float | None = None
    dash: bool = False  # Whether the subtitle line opened with a dash.


@lru_cache(maxsize=1024)
def role_of(speaker: str | None) -> str | None:
    """Return a speaker's name in the form in which roles are compared: ``GPT`` and ``assistant`` are the same side."""
    if speaker is None:
        return None
    name = normalize("NFKC", speaker).strip().rstrip(".:").casefold()
    return ROLE_ALIASES.get(name, name)


def is_visible(text: str) -> bool:
    """Tell whether there is more to a text than white space and formatting marks such as a zero-width space."""
    return text[:1].isalnum() or any(not letter.isspace() and category(letter) != "Cf" for letter in text)


def find_spoken_places(turns: Sequence[Turn]) -> list[int]:
    """Return the indices of the turns in which somebody says something."""
    return [place for place, turn in enumerate(turns) if turn.spoken and is_visible(turn.text)]


def match_role(turns: Sequence[Turn], role: str | None) -> list[bool] | None:
    """Tell for each turn whether ``role`` speaks it. Without a role, return ``None``."""
    if role is None:
        return None
    side = role_of(role)
    return [role_of(turn.speaker) == side for turn in turns]


def read_messages(messages: Sequence[Any]) -> tuple[Turn, ...]:
    """Read a list of strings or chat messages, giving one turn for each."""
    turns = []
    for index, message in enumerate(messages):
        if type(message) is str:
            turns.append(Turn(message))
        else:
            turns.append(_read_message(message, f"turn {index}"))
    if messages and type(messages[0]) is not str:
        return mark_unspoken(turns)
    return tuple(turns)


def mark_unspoken(turns: Sequence[Turn]) -> tuple[Turn, ...]:
    """Mark prompts and tool traffic among named speakers.

    Many corpora call their bot "system", so such a name means a prompt only beside an assistant.
    """
    speakers = {turn.speaker for turn in turns}
    unspoken = {speaker for speaker in speakers if role_of(speaker) in UNSPOKEN_ROLES}
    if not unspoken or "assistant" not in map(role_of, speakers):
        return tuple(turns)
    marked = []
    for turn in turns:
        if turn.speaker in unspoken:
            turn = turn._replace(spoken=False)
        marked.append(turn)
    return tuple(marked)


def read_text(content: Any, what: str) -> str:
    """Return the text of a message's content. ``what`` names the content in an error."""
    if isinstance(content, str):
        return content
    if content is None or content != content:  # NaN is how pandas writes a missing value.
        return ""
    if isinstance(content, int | float) and not isinstance(content, bool):
        return str(content)
    if isinstance(content, list) and all(map(_is_content_part, content)):
        # Pictures, sound and tool use carry no "text".
        return "\n".join(part["text"] for part in content if isinstance(part.get("text"), str))
    raise MessageError(f"{what} is not text. Give a string, or a message with its text in content parts.")


def read_name(value: Any) -> str | None:
    """Return a speaker's or an act's name as text, or ``None`` where it is missing."""
    if value is None or value == "":
        return None
    return str(value)


def _read_message(message: Any, what: str) -> Turn:
    if not isinstance(message, Mapping):
        return Turn(read_text(message, what))
    role = read_name(_get_first(message, ROLE_FIELDS))
    content = _get_first(message, TEXT_FIELDS)
    if role_of(role) in UNSPOKEN_ROLES or message.get("type") in UNSPOKEN_TYPES:
        return Turn(content if isinstance(content, str) else "", role, spoken=False)
    if content is None and not any(name in message for name in (*TEXT_FIELDS, "tool_calls", "function_call")):
        names = ", ".join(f'"{name}"' for name in message) or "no fields"
        raise MessageError(f'{what} has no "content", "value" or "text" (found {names}). Rename its text field.')
    return Turn(read_text(content, what), role or read_name(message.get("speaker")), read_name(message.get("act")))


def _get_first(message: Mapping[str, Any], names: Sequence[str]) -> Any:
    for name in names:
        if message.get(name) is not None:
            return message[name]
    return None


def _is_content_part(part: Any) -> bool:
    return isinstance(part, Mapping) and ("type" in part or "text" in part)
