"""Reads chat messages: who speaks, what they say, and whether it is speech at all.

Every way into the package reads messages here. The pipeline ships beside the weights and cannot import the package,
so ``scripts/ship.py`` gives it a copy of this module. That is why it imports only the standard library.
"""

import json
from collections.abc import Mapping, Sequence, Sized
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
TOOL_RESULT_ROLES = frozenset({"tool", "function", "tool_response", "observation", "ipython"})
TOOL_ROLES = TOOL_RESULT_ROLES | {"function_call", "tool_call"}
UNSPOKEN_ROLES = TOOL_ROLES | {"system", "developer"}
UNSPOKEN_TYPES = ("function_call", "function_call_output", "reasoning")
# A message with one of these is not empty, even without text.
OTHER_CONTENT_FIELDS = ("tool_calls", "function_call", "refusal", "audio", "images", "attachments", "files")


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
    has_other_content: bool = False  # Such as a tool call or a picture.
    tool_result: str = ""  # What tools returned since the last utterance. `list_utterances` fills it in.
    rating: float | None = None  # From 0, broken, to 1, sound. `ratings.attach_ratings` fills in this and the next.
    reasons: tuple[str, ...] = ()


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


def list_utterances(turns: Sequence[Turn], places: Sequence[int]) -> tuple[Turn, ...]:
    """Return the turns at the spoken ``places``, each with what tools returned just before it."""
    if len(places) == len(turns):
        return tuple(turns)
    utterances, start = [], 0
    for place in places:
        results = [turn.text for turn in turns[start:place] if _is_tool_result(turn)]
        utterances.append(turns[place]._replace(tool_result="\n".join(results)) if results else turns[place])
        start = place + 1
    return tuple(utterances)


def _is_tool_result(turn: Turn) -> bool:
    return role_of(turn.speaker) in TOOL_RESULT_ROLES and is_visible(turn.text)


def find_empty_replies(turns: Sequence[Turn], places: Sequence[int]) -> list[int]:
    """Return the indices of the replies that hold nothing at all. ``places`` are those of the spoken turns."""
    if not places or len(places) == len(turns):
        return []
    empty = []
    for place in range(places[0] + 1, len(turns)):
        turn = turns[place]
        # Some logs keep a call in a message of its own, or keep only its result.
        leads_to_tool = place + 1 < len(turns) and _is_tool_use(turns[place + 1], turn.speaker)
        if turn.spoken and not (is_visible(turn.text) or turn.has_other_content or leads_to_tool):
            empty.append(place)
    return empty


def _is_tool_use(turn: Turn, speaker: str | None) -> bool:
    return role_of(turn.speaker) in TOOL_ROLES or (turn.has_other_content and turn.speaker in (None, speaker))


def number_speakers(turns: Sequence[Turn]) -> list[int]:
    """Number a dialogue's speakers from 1 in the order in which they first speak. A turn without a name gets 0."""
    numbers: dict[str | None, int] = {None: 0}
    return [numbers.setdefault(role_of(turn.speaker), len(numbers)) for turn in turns]


def match_role(turns: Sequence[Turn], role: str | None) -> list[bool] | None:
    """Tell for each turn whether ``role`` speaks it. Without a role, return ``None``."""
    if role is None:
        return None
    side = role_of(role)
    return [role_of(turn.speaker) == side for turn in turns]


def read_lines(text: str) -> tuple[Turn, ...]:
    """Read a dialogue that has one utterance a line. A blank line keeps its place, but is nobody's empty reply."""
    return tuple(Turn(line, spoken=is_visible(line)) for line in text.split("\n"))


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
    if message.get("type") == "function_call_output":
        return Turn(_read_result(message.get("output", content)), role or "tool", spoken=False)
    if role_of(role) in UNSPOKEN_ROLES or message.get("type") in UNSPOKEN_TYPES:
        return Turn(_read_result(content), role, spoken=False, has_other_content=message.get("type") == "function_call")
    if isinstance(content, list) and content and all(_is_part_of_type(part, "tool_result") for part in content):
        return Turn("\n".join(_read_result(part.get("content")) for part in content), "tool", spoken=False)
    if content is None and not any(name in message for name in (*TEXT_FIELDS, "tool_calls", "function_call")):
        names = ", ".join(f'"{name}"' for name in message) or "no fields"
        raise MessageError(f'{what} has no "content", "value" or "text" (found {names}). Rename its text field.')
    turn = Turn(read_text(content, what), role or read_name(message.get("speaker")), read_name(message.get("act")))
    if not is_visible(turn.text) and _has_other_content(message, content):
        return turn._replace(has_other_content=True)
    return turn


def _read_result(content: Any) -> str:
    """Return what a tool gave as text, whatever its shape."""
    if isinstance(content, list) and all(_is_part_of_type(part, "text") for part in content):
        return read_text(content, "a tool's result")
    if isinstance(content, Mapping | list):
        return json.dumps(content, ensure_ascii=False, skipkeys=True, default=str)
    return content if isinstance(content, str) else ""


def _is_part_of_type(part: Any, kind: str) -> bool:
    return isinstance(part, Mapping) and part.get("type") == kind


def _has_other_content(message: Mapping[str, Any], content: Any) -> bool:
    values = [message.get(name) for name in OTHER_CONTENT_FIELDS]
    if isinstance(content, list):
        for part in content:
            if "text" not in str(part.get("type") or "text"):
                return True
            values += [value for name, value in part.items() if name not in ("type", "text")]
    return any(isinstance(value, Sized) and len(value) > 0 for value in values)


def _get_first(message: Mapping[str, Any], names: Sequence[str]) -> Any:
    for name in names:
        if message.get(name) is not None:
            return message[name]
    return None


def _is_content_part(part: Any) -> bool:
    return isinstance(part, Mapping) and ("type" in part or "text" in part)
