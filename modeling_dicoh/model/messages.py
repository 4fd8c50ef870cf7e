# Generated from dataset_scripts/messages.py by scripts/ship.py. Do not edit.
"""Reads chat messages: who speaks, what they say, and whether it is speech at all.

Every way into the package reads messages here. The pipeline ships beside the weights and cannot import the package,
so ``scripts/ship.py`` gives it a copy of this module. That is why it imports only the standard library.
"""

import json
import re
import warnings
from collections.abc import Mapping, Sequence, Sized
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple
from unicodedata import category, normalize

TEXT_FIELDS = ("content", "value", "text", "utterance", "parts", "message")
PART_TEXT_FIELDS = ("text", "value", "refusal", "transcript", "content")
ROLE_FIELDS = ("role", "from")
NAME_FIELDS = ("speaker", "sender", "author", "sender_name")  # Unlike a role, a name may be "system" and speak.
ROLE_ALIASES = {
    "human": "user",
    "gpt": "assistant",
    "chatgpt": "assistant",
    "bot": "assistant",
    "model": "assistant",
    "ai": "assistant",
}
TOOL_RESULT_ROLES = frozenset({"tool", "function", "tool_response", "observation", "ipython"})
TOOL_ROLES = TOOL_RESULT_ROLES | {"function_call", "tool_call"}
UNSPOKEN_ROLES = TOOL_ROLES | {"system", "developer"}
ROLE_TYPES = ("human", "ai", "user", "assistant", "system", "tool", "function")  # LangChain's "type" is the role.
# A message with one of these is not empty, even without text.
OTHER_CONTENT_FIELDS = ("tool_calls", "function_call", "refusal", "audio", "images", "attachments", "files")
REASONING_FIELDS = ("reasoning_content", "reasoning", "thinking")
WEIGHT_FIELD = "weight"

# The kind of a part, or of an item among the messages, is told by the first row that has a word in its type.
REASONING, RESULT, CALL, MEDIA, SPEECH, UNKNOWN = "reasoning", "result", "call", "media", "speech", "unknown"
KIND_WORDS = {
    REASONING: ("reasoning", "thinking", "thought", "summarytext"),
    RESULT: ("toolresult", "toolresponse", "functionresponse", "calloutput", "executionresult", "searchresult"),
    CALL: ("tooluse", "toolcall", "functioncall", "executablecode"),
    MEDIA: ("image", "audio", "video", "file", "document", "inlinedata"),
}
SPEECH_TYPES = ("", "text", "inputtext", "outputtext", "refusal", "voicenote")
RESULT_FIELDS = ("output", "content", "response", "result", "value", "text")

INLINE_TAGS = {
    REASONING: ("think", "thinking", "thought", "reasoning"),
    RESULT: ("tool_response", "tool_result", "function_results"),
    CALL: ("tool_call", "tool_calls", "function_call", "function_calls", "functioncall"),
}
KIND_OF_TAG = {tag: kind for kind, tags in INLINE_TAGS.items() for tag in tags}
# Mistral's and Llama's marks open a call that lasts to the end of the message.
INLINE_MARK = re.compile(rf"```|<(?P<end>/?)(?P<tag>{'|'.join(KIND_OF_TAG)})>|\[TOOL_CALLS]|<\|python_tag\|>")
SENTENCE_SO_FAR = re.compile(r"(\w |[`\"'(])\Z")
SENTENCE_GOES_ON = re.compile(r" [a-z]|[`\"').,?]")
CONVERSATIONAL = re.compile(r"\w\S{0,30} \S{1,30} \S{1,30} \w|[^\W\d]\S{0,30} \S{1,30}[.?!](\s|$)|[\u0e00-\ud7ff]{6}")


class MessageError(ValueError):
    """A message cannot be read. The error gives the cause and the remedy."""


class Turn(NamedTuple):
    """One utterance or message."""

    text: str  # What is said, without any reasoning or tool traffic.
    speaker: str | None = None
    act: str | None = None
    spoken: bool = True  # False for a system prompt, a tool call or a tool's result.
    start: float | None = None  # Seconds, in subtitles.
    end: float | None = None
    dash: bool = False  # Whether the subtitle line opened with a dash.
    has_other_content: bool = False  # Such as a tool call or a picture.
    tool_result: str = ""  # What tools returned since the last utterance. `list_utterances` completes it.
    rating: float | None = None  # From 0, broken, to 1, sound. `ratings.attach_ratings` fills in this and the next.
    reasons: tuple[str, ...] = ()
    tagged_text: str = ""  # The text with its inline reasoning and tool traffic, if it had any.
    unknown_parts: tuple[str, ...] = ()  # The types of the parts that were read as speech without being known.
    is_masked: bool = False  # Whether its "weight" is zero, which means that it is not to be trained on.

    @property
    def full_text(self) -> str:
        """The text as it was written, for whatever passes it on."""
        return self.tagged_text or self.text


@dataclass
class _Content:
    """What a message holds, sorted by kind."""

    speech: list[str] = field(default_factory=list)
    results: list[str] = field(default_factory=list)
    has_other: bool = False
    unknown_parts: list[str] = field(default_factory=list)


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


def is_conversational(value: Any, depth: int = 4) -> bool:
    """Tell whether a value holds something like a sentence, and not only ids, names and numbers."""
    if isinstance(value, str):
        return bool(CONVERSATIONAL.search(value, 0, 200))
    if isinstance(value, Mapping):
        value = list(value.values())
    return depth > 0 and isinstance(value, list) and any(is_conversational(item, depth - 1) for item in value[:12])


def find_spoken_places(turns: Sequence[Turn]) -> list[int]:
    """Return the indices of the turns in which somebody says something."""
    return [place for place, turn in enumerate(turns) if turn.spoken and is_visible(turn.text)]


def list_utterances(turns: Sequence[Turn], places: Sequence[int]) -> tuple[Turn, ...]:
    """Return the turns at the spoken ``places``, each with what tools returned just before it."""
    if len(places) == len(turns):
        return tuple(turns)
    utterances, start = [], 0
    for place in places:
        turn = turns[place]
        if results := [before.text for before in turns[start:place] if is_tool_result(before)]:
            turn = turn._replace(tool_result="\n".join(filter(None, [*results, turn.tool_result])))
        utterances.append(turn)
        start = place + 1
    return tuple(utterances)


def is_tool_result(turn: Turn) -> bool:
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


def warn_of_unknown_parts(turns: Sequence[Turn]) -> None:
    """Name the unknown parts, for a caller that prints no summary of what it read."""
    for turn in turns:
        for kind in turn.unknown_parts:
            warnings.warn(
                f'DiCoh does not know content parts of type "{kind}", and reads them as speech.', stacklevel=1
            )


def read_messages(messages: Sequence[Any]) -> tuple[Turn, ...]:
    """Read a list of strings or chat messages, giving one turn for each."""
    turns = []
    for index, message in enumerate(messages):
        if type(message) is str:
            turns.append(read_speech(message))
        else:
            turns.append(read_message(message, f"turn {index}"))
    if messages and type(messages[0]) is not str:
        return mark_unspoken(turns)
    return tuple(turns)


def read_name(value: Any) -> str | None:
    """Return a speaker's or an act's name as text, or ``None`` where it is missing."""
    if isinstance(value, Mapping):
        value = _get_first(value, ("role", "name", "username", "id"))
    if value is None or value == "" or value != value:
        return None
    return str(value)


def find_message_fields(message: Any) -> tuple[str | None, str | None]:
    """Return the names of the fields that give a message's speaker and its text."""
    message = _unwrap(message)
    if not isinstance(message, Mapping):
        return None, None
    speaker_fields = (*ROLE_FIELDS, "type") if _get_role_of_type(message) else ROLE_FIELDS
    return _find_field(message, (*speaker_fields, *NAME_FIELDS)), _find_field(message, (*TEXT_FIELDS, "tool_calls"))


def read_message(message: Any, what: str) -> Turn:
    """Read one chat message, or bare content. ``what`` names it in an error."""
    if type(message) is dict and len(message) == 2:  # Most are no more than this, and are read faster so.
        role, text = message.get("role"), message.get("content")
        if type(text) is str and role in ("user", "assistant"):
            return read_speech(text, role)
    message = _unwrap(message)
    if not isinstance(message, Mapping):
        if isinstance(message, list) and any(isinstance(part, str) for part in message):
            raise MessageError(f"{what} is not text. Give one string or message for each turn.")
        message = {"content": message}
    role = read_name(_get_first(message, ROLE_FIELDS)) or _get_role_of_type(message)
    value, kind = _get_first(message, TEXT_FIELDS), _classify(str(message.get("type") or ""))
    if kind == RESULT:
        return _make_result_turn(_read_result(_get_first(message, RESULT_FIELDS)))
    if kind in (REASONING, CALL) or message.get("isThought") or role_of(role) in UNSPOKEN_ROLES:
        tagged = value if isinstance(value, str) else ""
        return Turn(_read_result(value), role, spoken=False, has_other_content=kind == CALL, tagged_text=tagged)
    if not any(name in message for name in (*TEXT_FIELDS, *OTHER_CONTENT_FIELDS, *REASONING_FIELDS)):
        if message.get("type") and role is None:  # The Responses API has an item for each step of each of its tools.
            return Turn("", spoken=False, has_other_content=True)
        names = ", ".join(f'"{name}"' for name in message) or "no fields"
        raise MessageError(f'{what} has no "content", "value" or "text" (found {names}). Rename its text field.')

    content = _Content()
    _sort_content(value, content, what)
    if not any(map(is_visible, content.speech)):
        audio = message.get("audio")
        other_speech = [message.get("refusal"), audio.get("transcript") if isinstance(audio, Mapping) else None]
        content.speech += [text for text in other_speech if isinstance(text, str)]
        content.has_other |= any(_is_filled(message.get(name)) for name in OTHER_CONTENT_FIELDS)
    speaker = role or read_name(_get_first(message, NAME_FIELDS))
    turn = _make_turn(content, speaker, read_name(message.get("act")))
    return turn._replace(is_masked=True) if is_zero(message.get(WEIGHT_FIELD)) else turn


def is_zero(weight: Any) -> bool:
    """Tell whether a field or a cell holds the number zero."""
    return weight in (0, "0", "0.0")


def read_speech(text: str, speaker: str | None = None) -> Turn:
    """Read a turn that is given as text."""
    if "<" not in text and "[" not in text:
        return Turn(text, speaker)
    return _make_turn(_Content([text]), speaker)


def _make_turn(content: _Content, speaker: str | None, act: str | None = None) -> Turn:
    written = "\n".join(filter(None, content.speech))
    text = _remove_inline_blocks(written, content, is_user=role_of(speaker) == "user")
    tagged, result, is_silent = written if text != written else "", "\n".join(content.results), not is_visible(text)
    if content.results and is_silent:
        return _make_result_turn(result)._replace(tagged_text=tagged)
    return Turn(
        text,
        speaker,
        act,
        has_other_content=content.has_other and is_silent,
        tool_result=result if is_visible(result) else "",
        tagged_text=tagged,
        unknown_parts=tuple(content.unknown_parts),
    )


def _make_result_turn(result: str) -> Turn:
    return Turn(result, "tool", spoken=False)


def _unwrap(message: Any) -> Any:
    """Return a message as a plain mapping, without the wrapper that a library stores it in."""
    if hasattr(message, "model_dump"):  # The objects of LangChain and of the providers' clients.
        message = message.model_dump()
    if isinstance(message, list | tuple) and len(message) == 2 and message[0] in ROLE_TYPES:
        return {"role": message[0], "content": message[1]}
    if not isinstance(message, Mapping):
        return message
    for name in ("data", "kwargs", "message"):
        inner = message.get(name)
        if inner is not None and isinstance(inner, Mapping) and "content" in inner and message.get("content") is None:
            class_path = message.get("id") if name == "kwargs" else None
            kind = class_path[-1] if isinstance(class_path, list) and class_path else message.get("type")
            message = {**message, name: None, **inner, "type": kind}
    if isinstance(extra := message.get("additional_kwargs"), Mapping):
        return {**message, **{name: extra[name] for name in OTHER_CONTENT_FIELDS if extra.get(name)}}
    return message


def _get_role_of_type(message: Mapping[str, Any]) -> str | None:
    role = str(message.get("type") or "").lower().removesuffix("chunk").removesuffix("message")
    return role if role in ROLE_TYPES else None


@lru_cache(maxsize=1024)
def _classify(type_name: str) -> str:
    name = type_name.lower().replace("_", "").replace("-", "")
    for kind, words in KIND_WORDS.items():
        if any(word in name for word in words):
            return kind
    return SPEECH if name in SPEECH_TYPES else UNKNOWN


def _sort_content(value: Any, content: _Content, what: str) -> None:
    """Add a message's text, its list of parts, or one part."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping) and "parts" in value:
        value = value["parts"]
    if isinstance(value, str):
        content.speech.append(value)
    elif isinstance(value, int | float) and not isinstance(value, bool):
        content.speech.append(str(value) if value == value else "")  # NaN is how pandas writes a missing value.
    elif isinstance(value, Mapping):
        _sort_part(value, content, what)
    elif isinstance(value, list) and all(isinstance(part, Mapping | str) for part in value):
        for part in value:
            _sort_content(part, content, what)
    elif value is not None:
        raise MessageError(f"{what} is not text. Give a string, or a message with its text in content parts.")


def _sort_part(part: Mapping[str, Any], content: _Content, what: str) -> None:
    text = _get_first(part, PART_TEXT_FIELDS)
    type_name = str(_get_first(part, ("type", "content_type")) or "")
    if not type_name and text is None:  # Gemini names a part's kind by its one field.
        filled = [name for name, value in part.items() if value is not None and "signature" not in name.lower()]
        type_name = next(iter(filled), "")
        if type_name and _classify(type_name) == UNKNOWN:
            raise MessageError(f'{what} holds "{type_name}", which is no known part. Put its text in "text".')
        if isinstance(part.get(type_name), Mapping):
            part = part[type_name]
    kind = REASONING if part.get("thought") else _classify(type_name)

    if kind == RESULT:
        content.results.append(_read_result(_get_first(part, RESULT_FIELDS)))
    elif kind == SPEECH and (text is not None or not is_conversational(part)):
        _sort_content(text, content, what)
    elif kind == MEDIA and isinstance(said := _get_first(part, ("transcript", "text")), str):
        content.speech.append(said)
    elif kind in (SPEECH, UNKNOWN) and (texts := [text] if isinstance(text, str) else _list_sentences(part)):
        content.speech += texts
        content.unknown_parts.append(type_name)
    else:
        content.has_other = True


def _list_sentences(value: Any) -> list[str]:
    """Return all the strings in a value that read like conversation."""
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, list):
        return [text for item in value for text in _list_sentences(item)]
    return [value] if is_conversational(value) else []


def _read_result(value: Any) -> str:
    """Return what a tool gave, or a system prompt, as text, whatever its shape."""
    content = _Content()
    if isinstance(value, str):
        rest = _remove_inline_blocks(value, content, is_user=True)
        return "\n".join(filter(None, [*content.results, rest]))
    if isinstance(value, list) and all(map(_is_part_of_result, value)):
        _sort_content(value, content, "a tool's result")
        return "\n".join([*content.results, *content.speech])
    if isinstance(value, Mapping | list):
        return json.dumps(value, ensure_ascii=False, skipkeys=True, default=str)
    return ""


def _is_part_of_result(part: Any) -> bool:
    if not isinstance(part, Mapping):
        return False
    if part.get("type") == "text":
        return isinstance(_get_first(part, PART_TEXT_FIELDS), str)
    return [_classify(str(name)) for name, value in part.items() if value is not None] == [RESULT]


def _remove_inline_blocks(text: str, content: _Content, *, is_user: bool) -> str:
    """Return a text without the reasoning and the tool traffic that tags set apart, and note them in ``content``.

    Tags in code or in the middle of a sentence are only talked about. So are all of a user's, but for tools' results.
    """
    speech, position, in_code, has_seen_tag = [], 0, False, False
    for mark in INLINE_MARK.finditer(text):
        if mark.start() < position:
            continue
        if mark[0] == "```":
            in_code = not in_code
            continue
        kind, is_first, has_seen_tag = KIND_OF_TAG.get(mark["tag"], CALL), not has_seen_tag, True
        if in_code or (is_user and kind != RESULT):
            continue
        if mark["end"]:
            # Some chat templates put the opening tag in the prompt.
            if kind == REASONING and is_first and not SENTENCE_GOES_ON.match(text, mark.end()):
                position = mark.end()
        elif not SENTENCE_SO_FAR.search(text[max(0, mark.start() - 2) : mark.start()]):
            speech.append(text[position : mark.start()])
            closing = f"</{mark['tag']}>"
            end = text.find(closing, mark.end())
            if end < 0:  # The message was cut off inside the block.
                end = len(text)
            position = end + len(closing)
            content.has_other |= kind == CALL
            if kind == RESULT:
                content.results.append(text[mark.end() : end].strip())
    if not position:
        return text
    return "\n".join(filter(None, map(str.strip, [*speech, text[position:]])))


def _is_filled(value: Any) -> bool:
    return isinstance(value, Sized) and len(value) > 0


def _find_field(message: Mapping[str, Any], names: Sequence[str]) -> str | None:
    """Return the first of the fields that has a value, or failing that the first that is there."""
    present = [name for name in names if name in message]
    for name in present:
        if message[name] is not None and not (isinstance(message[name], list) and not message[name]):
            return name
    return present[0] if present else None


def _get_first(message: Mapping[str, Any], names: Sequence[str]) -> Any:
    name = _find_field(message, names)
    return None if name is None else message[name]
