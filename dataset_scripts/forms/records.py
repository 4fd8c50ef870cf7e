"""From one record (a JSON value, a Parquet row, a Python object) to a dialogue."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from ..dialogue import Dialogue, Origin, Turn, role_of
from ..errors import InputError
from ..splits import parse_split

DIALOGUE_FIELDS = ("messages", "conversations", "utterances")
ID_FIELDS = ("id", "dialogue_id", "conversation_id")
TEXT_FIELDS = ("content", "value", "text", "utterance")
ROLE_FIELDS = ("role", "from")
# (what the user says, the reply); several fields for the user are joined into one turn.
EXCHANGE_FIELDS = (
    (("instruction", "input"), "output"),
    (("instruction", "context"), "response"),
    (("prompt",), "response"),
    (("prompt",), "completion"),
)
TOOL_ROLES = frozenset({"tool", "function", "function_call", "tool_call", "tool_response", "observation", "ipython"})
UNSPOKEN_ROLES = TOOL_ROLES | {"system", "developer"}
ONE_UTTERANCE = "the record is one utterance. Give one dialogue a record, or save the rows as CSV, TSV or xlsx."
UNSPOKEN_TYPES = ("function_call", "function_call_output", "reasoning")


def to_dialogue(
    record: Any, default_id: str | int, place: str, column: str | None = None, origin: Origin | None = None
) -> Dialogue | InputError:
    """The dialogue in a record, or the reason why there is none."""
    try:
        if not isinstance(record, Mapping):
            return Dialogue(default_id, _turns(record, "the record"), place, origin=origin)
        turns = _turns_of_record(record, column)
    except InputError as error:
        return error.at(place)
    given = next((record[name] for name in ID_FIELDS if record.get(name) not in (None, "")), default_id)
    identifier = given if isinstance(given, str | int) else str(given)
    return Dialogue(identifier, turns, place, parse_split(record.get("split")), record, origin)


def is_message(value: Any) -> bool:
    """Whether a value is one turn, and not a whole dialogue."""
    return isinstance(value, str) or (
        isinstance(value, Mapping)
        and any(name in value for name in (*ROLE_FIELDS, "speaker"))
        and any(name in value for name in (*TEXT_FIELDS, "tool_calls"))
        and not any(name in value for name in DIALOGUE_FIELDS)
    )


def find_exchange_fields(names: Any) -> tuple[tuple[str, ...], str] | None:
    """The fields among ``names`` that make a prompt and its response."""
    return next(((asks, reply) for asks, reply in EXCHANGE_FIELDS if asks[0] in names and reply in names), None)


def is_exchange_record(record: Mapping[str, Any]) -> bool:
    """Whether a record is a list of utterances and the response to them, as ``dicoh weigh`` writes it."""
    is_dialogue = any(record.get(name) is not None for name in (*DIALOGUE_FIELDS, "instruction", "prompt"))
    return isinstance(record.get("context"), list) and "response" in record and not is_dialogue


def mark_unspoken(turns: Sequence[Turn]) -> tuple[Turn, ...]:
    """Mark prompts and tool traffic among named speakers.

    Many corpora call their bot "system", so such a name means a prompt only beside an assistant.
    """
    speakers = {turn.speaker for turn in turns}
    unspoken = {speaker for speaker in speakers if role_of(speaker) in UNSPOKEN_ROLES}
    if not unspoken or "assistant" not in map(role_of, speakers):
        return tuple(turns)
    return tuple(turn._replace(spoken=False) if turn.speaker in unspoken else turn for turn in turns)


def _turns_of_record(record: Mapping[str, Any], column: str | None) -> tuple[Turn, ...]:
    for name in (column,) if column else DIALOGUE_FIELDS:
        if record.get(name) is not None:
            return _labelled(_turns(record[name], f'"{name}"'), record)
    if not column and is_exchange_record(record):
        return (*_turns(record["context"], '"context"'), Turn(_text(record["response"], '"response"')))
    if not column and (
        fields := find_exchange_fields({key for key, value in record.items() if value is not None})
        or find_exchange_fields(record)
    ):
        return _exchange(record, *fields)
    if is_message(record):
        raise InputError(ONE_UTTERANCE)
    wanted = (column,) if column else DIALOGUE_FIELDS
    if empty := next((name for name in wanted if name in record), None):
        raise InputError(f'"{empty}" is null. Give a list of utterances or messages.')
    names = f'"{column}"' if column else '"messages", "conversations" or "utterances"'
    found = ", ".join(f'"{name}"' for name in list(record)[:12]) or "no fields"
    likely = next((name for name, value in record.items() if isinstance(value, list)), "NAME")
    raise InputError(f"no {names} field (found {found}). Use --column {likely}.")


def _exchange(record: Mapping[str, Any], asks: tuple[str, ...], reply: str) -> tuple[Turn, ...]:
    turns: list[Turn] = []
    history = record.get("history") or []
    if not isinstance(history, list) or any(not isinstance(pair, list) or len(pair) != 2 for pair in history):
        raise InputError('"history" is not a list of [prompt, response] pairs. Mend or remove it.')
    for prompt, response in history:
        turns += [Turn(_text(prompt, '"history"'), "user"), Turn(_text(response, '"history"'), "assistant")]
    for speaker, names in (("user", asks), ("assistant", (reply,))):
        value = record[names[0]]
        if isinstance(value, list) and value and isinstance(value[0], Mapping) and is_message(value[0]):
            turns += _turns(value, f'"{names[0]}"')
        else:
            parts = (_text(record.get(name), f'"{name}"') for name in names)
            turns.append(Turn("\n".join(filter(None, parts)), speaker))
    return tuple(turns)


def _labelled(turns: tuple[Turn, ...], record: Mapping[str, Any]) -> tuple[Turn, ...]:
    """Add the ``speakers`` and ``acts`` that stand beside the utterances."""
    speakers, acts = record.get("speakers"), record.get("acts")
    if speakers is None and acts is None:
        return turns
    for name, values in (("speakers", speakers), ("acts", acts)):
        if values is not None and (not isinstance(values, list | tuple) or len(values) != len(turns)):
            raise InputError(f'"{name}" needs one entry for each of the {len(turns)} utterances. Mend or remove it.')
    blank = [None] * len(turns)
    return mark_unspoken(
        [
            Turn(turn.text, _name(speaker) or turn.speaker, _name(act) or turn.act, turn.spoken)
            for turn, speaker, act in zip(turns, speakers or blank, acts or blank, strict=True)
        ]
    )


def _turns(value: Any, what: str) -> tuple[Turn, ...]:
    if isinstance(value, str):
        value = _unpack(value)
    elif hasattr(value, "tolist"):
        value = value.tolist()
    if not isinstance(value, list | tuple):
        raise InputError(f"{what} is not a list. Give a list of utterances or messages.")
    turns = [Turn(item) if type(item) is str else _message(item, index) for index, item in enumerate(value)]
    return mark_unspoken(turns) if value and type(value[0]) is not str else tuple(turns)


def _unpack(text: str) -> Any:
    """A dialogue kept in one string: a JSON list, or one utterance a line."""
    if text.lstrip().startswith(('["', "[{", "[\n", "['")):
        try:
            return json.loads(text)
        except (ValueError, RecursionError) as error:
            raise InputError("the dialogue is text that looks like a list but is not JSON. Save it as JSON.") from error
    return text.strip().split("\n")


def _message(item: Any, index: int) -> Turn:
    what = f"turn {index}"
    if not isinstance(item, Mapping):
        return Turn(_text(item, what))
    role = next((_name(item[name]) for name in ROLE_FIELDS if item.get(name) is not None), None)
    content = next((item[name] for name in TEXT_FIELDS if item.get(name) is not None), None)
    if role_of(role) in UNSPOKEN_ROLES or item.get("type") in UNSPOKEN_TYPES:
        return Turn(content if isinstance(content, str) else "", role, spoken=False)
    if content is None and not any(name in item for name in (*TEXT_FIELDS, "tool_calls", "function_call")):
        found = ", ".join(f'"{name}"' for name in item) or "no fields"
        raise InputError(f'{what} has no "content", "value" or "text" (found {found}). Rename its text field.')
    return Turn(_text(content, what), role or _name(item.get("speaker")), _name(item.get("act")))


def _text(content: Any, what: str) -> str:
    if isinstance(content, str):
        return content
    if content is None or content != content:  # NaN is how pandas writes a missing value.
        return ""
    if isinstance(content, int | float) and not isinstance(content, bool):
        return str(content)
    if isinstance(content, list) and all(
        isinstance(part, Mapping) and ("type" in part or "text" in part) for part in content
    ):
        # Content parts: pictures, sound and tool use carry no "text".
        return "\n".join(part["text"] for part in content if isinstance(part.get("text"), str))
    raise InputError(f"{what} is not text. Give a string, or a message with its text in content parts.")


def _name(value: Any) -> str | None:
    return None if value is None or value == "" else str(value)
