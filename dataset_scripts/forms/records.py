"""Reads the dialogue in one record: a JSON value, a Parquet row or a Python object."""

import json
from collections.abc import Container, Mapping
from typing import Any

from ..dialogue import Dialogue, Origin
from ..errors import InputError
from ..messages import (
    ROLE_FIELDS,
    TEXT_FIELDS,
    MessageError,
    Turn,
    mark_unspoken,
    read_lines,
    read_messages,
    read_name,
    read_text,
)
from ..splits import parse_split

DIALOGUE_FIELDS = ("messages", "conversations", "utterances")
DIALOGUE_ID_FIELDS = ("dialogue_id", "conversation_id")
ID_FIELDS = ("id", *DIALOGUE_ID_FIELDS)
# Each entry names the fields of a prompt, which are joined into one turn, and the field of the reply.
EXCHANGE_FIELDS = (
    (("instruction", "input"), "output"),
    (("instruction", "context"), "response"),
    (("prompt",), "response"),
    (("prompt",), "completion"),
)
ONE_UTTERANCE = "the record is one utterance. Give one dialogue a record, or save the rows as CSV, TSV or xlsx."
Record = Mapping[str, Any]


def to_dialogue(
    record: Any, default_id: str | int, place: str, column: str | None = None, origin: Origin | None = None
) -> Dialogue | InputError:
    """Return the dialogue in a record, or the reason why there is none.

    Args:
        record: A mapping, or a bare list of utterances or messages.
        default_id: The id of a record that has none.
        place: Names the record in errors.
        column: The field that holds the dialogue, where it has an unusual name.
        origin: How to write the record back.
    """
    try:
        if not isinstance(record, Mapping):
            return Dialogue(default_id, _read_turns(record, "the record"), place, origin=origin)
        turns = _read_record(record, column)
    except (InputError, MessageError) as error:
        return InputError(f"{place}: {error}")
    return Dialogue(_read_id(record, default_id), turns, place, parse_split(record.get("split")), record, origin)


def is_message(value: Any) -> bool:
    """Tell whether a value is one turn, and not a whole dialogue."""
    if not isinstance(value, Mapping):
        return isinstance(value, str)
    has_speaker = any(name in value for name in (*ROLE_FIELDS, "speaker"))
    has_text = any(name in value for name in (*TEXT_FIELDS, "tool_calls"))
    holds_dialogue = any(name in value for name in DIALOGUE_FIELDS)
    return has_speaker and has_text and not holds_dialogue


def find_exchange_fields(names: Container[str]) -> tuple[tuple[str, ...], str] | None:
    """Return the fields among ``names`` that make a prompt and its response."""
    for prompt_fields, reply_field in EXCHANGE_FIELDS:
        if prompt_fields[0] in names and reply_field in names:
            return prompt_fields, reply_field
    return None


def is_exchange_record(record: Record) -> bool:
    """Tell whether a record is a list of utterances and the response to them, as ``dicoh weigh`` writes it."""
    is_dialogue = any(record.get(name) is not None for name in (*DIALOGUE_FIELDS, "instruction", "prompt"))
    return isinstance(record.get("context"), list) and "response" in record and not is_dialogue


def _read_id(record: Record, default: str | int) -> str | int:
    for name in ID_FIELDS:
        value = record.get(name)
        if value not in (None, ""):
            return value if isinstance(value, str | int) else str(value)
    return default


def _list_dialogue_fields(column: str | None) -> tuple[str, ...]:
    return (column,) if column else DIALOGUE_FIELDS


def _read_record(record: Record, column: str | None) -> tuple[Turn, ...]:
    for name in _list_dialogue_fields(column):
        if record.get(name) is not None:
            return _add_labels(_read_turns(record[name], f'"{name}"'), record)
    if not column:
        if is_exchange_record(record):
            context = _read_turns(record["context"], '"context"')
            reply = Turn(read_text(record["response"], '"response"'))
            return (*context, reply)
        filled = {name for name, value in record.items() if value is not None}
        if fields := find_exchange_fields(filled) or find_exchange_fields(record):
            return _read_exchange(record, *fields)
    raise _explain_missing_dialogue(record, column)


def _explain_missing_dialogue(record: Record, column: str | None) -> InputError:
    if is_message(record):
        return InputError(ONE_UTTERANCE)
    for name in _list_dialogue_fields(column):
        if name in record:
            return InputError(f'"{name}" is null. Give a list of utterances or messages.')
    expected = f'"{column}"' if column else '"messages", "conversations" or "utterances"'
    present = ", ".join(f'"{name}"' for name in list(record)[:12]) or "no fields"
    likely = next((name for name, value in record.items() if isinstance(value, list)), "NAME")
    return InputError(f"no {expected} field (found {present}). Use --column {likely}.")


def _read_exchange(record: Record, prompt_fields: tuple[str, ...], reply_field: str) -> tuple[Turn, ...]:
    """Return the turns of a prompt and its reply, after those of any earlier exchanges in ``history``."""
    history = record.get("history") or []
    if not isinstance(history, list) or any(not isinstance(past, list) or len(past) != 2 for past in history):
        raise InputError('"history" is not a list of [prompt, response] pairs. Mend or remove it.')
    turns: list[Turn] = []
    for prompt, response in history:
        turns.append(Turn(read_text(prompt, '"history"'), "user"))
        turns.append(Turn(read_text(response, '"history"'), "assistant"))
    for speaker, names in (("user", prompt_fields), ("assistant", (reply_field,))):
        value = record[names[0]]
        if _is_message_list(value):
            turns += _read_turns(value, f'"{names[0]}"')
        else:
            parts = [read_text(record.get(name), f'"{name}"') for name in names]
            turns.append(Turn("\n".join(filter(None, parts)), speaker))
    return tuple(turns)


def _is_message_list(value: Any) -> bool:
    """Tell a list of messages from a list of the parts of one text."""
    if not isinstance(value, list) or not value:
        return False
    return isinstance(value[0], Mapping) and is_message(value[0])


def _add_labels(turns: tuple[Turn, ...], record: Record) -> tuple[Turn, ...]:
    """Add the ``speakers`` and ``acts`` that stand beside the utterances."""
    speakers = record.get("speakers")
    acts = record.get("acts")
    if speakers is None and acts is None:
        return turns
    for name, values in (("speakers", speakers), ("acts", acts)):
        if values is not None and (not isinstance(values, list | tuple) or len(values) != len(turns)):
            raise InputError(f'"{name}" needs one entry for each of the {len(turns)} utterances. Mend or remove it.')
    blank = [None] * len(turns)
    labelled = []
    for turn, speaker, act in zip(turns, speakers or blank, acts or blank, strict=True):
        labelled.append(Turn(turn.text, read_name(speaker) or turn.speaker, read_name(act) or turn.act, *turn[3:]))
    return mark_unspoken(labelled)


def _read_turns(value: Any, field_label: str) -> tuple[Turn, ...]:
    if isinstance(value, str):
        if not value.lstrip().startswith(('["', "[{", "[\n", "['")):
            return read_lines(value.strip())
        value = _parse_list(value)
    elif hasattr(value, "tolist"):
        value = value.tolist()
    if not isinstance(value, list | tuple):
        raise InputError(f"{field_label} is not a list. Give a list of utterances or messages.")
    return read_messages(value)


def _parse_list(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError("the dialogue is text that looks like a list but is not JSON. Save it as JSON.") from error
