"""Reads the dialogue in one record: a JSON value, a table's row or a Python object."""

import re
import shlex
from collections.abc import Iterable, Mapping
from typing import Any

from ..dialogue import Dialogue, Origin, texts
from ..errors import InputError
from ..messages import (
    MessageError,
    Turn,
    is_conversational,
    mark_unspoken,
    read_message,
    read_name,
    read_speech,
    role_of,
)
from ..reading import Reading, list_names, quote
from ..splits import parse_split
from .exports import is_export, read_export
from .names import Record, find_name, get_path, is_missing, match_names, normalise
from .row_order import find_backward_times
from .values import Passage, decode, holds_dialogue, is_message, is_message_list, read_dialogue, read_side

ID_FIELDS = ("id", "dialogue_id", "conversation_id")
DIALOGUE_FIELDS = ("messages", "conversations", "utterances")
# These may also hold an id or a title, so their value decides.
LIKELY_DIALOGUE_FIELDS = (
    "contents",
    "conversation",
    "dialogue",
    "dialog",
    "chat",
    "turns",
    "transcript",
    "history",
    "chat_history",
)
HISTORY_FIELDS = ("history", "chat_history")  # What comes before a prompt.
REQUEST_PATHS = (
    *("request.messages", "request.contents", "request.input", "body.messages", "body.input"),
    *("input.messages", "inputs.messages"),
)
TRAINING_PROMPT_FIELDS = ("instruction", "prompt")  # A record with one of these is an example that stands alone.
PROMPT_FIELDS = (
    *TRAINING_PROMPT_FIELDS,
    *("question", "query", "user_message", "user_input", "user_query", "input", "request"),
    *("message", "text", "utterance", "user", "human", "customer_message", "customer", "context"),
)
REPLY_FIELDS = (
    *("output", "response", "completion", "answer", "reply"),
    *("bot_response", "bot_reply", "bot_message", "assistant_response", "assistant_message", "assistant", "bot", "ai"),
    *("agent_response", "agent_reply", "agent_message", "agent"),
)
RESPONSE_PATHS = ("choices.0.message", "candidates.0.content")
CHOSEN_FIELDS = ("chosen", "preferred_output", "chosen_response", "response_chosen")
REJECTED_FIELDS = ("rejected", "non_preferred_output", "rejected_response", "response_rejected")
REPLY_NAME = re.compile("chosen|rejected|preferred|output|response|completion|answer|reply")
TURN_LISTS = ("turn_ratings", "turn_weights")
# These hold text, but nobody would take it for a part of the dialogue.
NOT_SPEECH = re.compile(
    "system(prompt|instruction|message)?|instructions|tools|functions|title|name|summary|rows|speakers"
)


def to_dialogue(
    record: Any, default_id: str | int, place: str, column: str | None = None, origin: Origin | None = None
) -> Dialogue | InputError:
    """Return the dialogue in a record, or the reason why there is none.

    Args:
        record: A mapping, or a bare list of utterances or messages.
        default_id: The id of a record that has none.
        place: Names the record in errors.
        column: The field that holds the dialogue or, beside a prompt, the reply.
        origin: How to write the record back.
    """
    try:
        passage = read_record(record, column)
    except (InputError, MessageError) as error:
        return InputError(f"{place}: {error}")
    fields = record if isinstance(record, Mapping) else {}
    reading = Reading(
        "records",
        text=quote(passage.fields) or ("each item",),
        speaker=passage.speaker,
        left_out=quote(list_left_out(fields, passage)),
        newest_first=quote([find_backward_times(fields.get(passage.fields[0])) if passage.fields else None]),
    )
    split = parse_split(fields.get("split"))
    return Dialogue(_read_id(fields, default_id), passage.turns, place, split, fields, origin, reading=reading)


def list_left_out(record: Record, passage: Passage) -> list[str]:
    """Return the names of the fields that read like conversation, and whose text is not in the passage."""
    used = {part for name in passage.fields for part in (name, name.partition(".")[0])}
    left_out = []
    for name, value in record.items():
        if name in used or not is_conversational(value) or NOT_SPEECH.fullmatch(normalise(name)):
            continue
        if not (isinstance(value, str) and value in texts(passage.turns)):
            left_out.append(name)
    return left_out


def find_exchange_fields(names: Iterable[str]) -> tuple[str, str] | None:
    """Return the fields among ``names`` that make a prompt and its reply."""
    present = tuple(names)
    prompt, reply = find_name(present, PROMPT_FIELDS), find_name(present, REPLY_FIELDS)
    if prompt and normalise(prompt) == "prompt":  # Beside it, "output" is more often what a program printed.
        reply = find_name(present, ("response", "completion")) or reply
    return (prompt, reply) if prompt and reply else None


def is_exchange_record(record: Record) -> bool:
    """Tell whether a record is a list of utterances and the response to them, as ``dicoh weigh`` writes it."""
    if not isinstance(record.get("context"), list) or "response" not in record:
        return False
    return all(record.get(name) is None for name in (*DIALOGUE_FIELDS, *TRAINING_PROMPT_FIELDS))


def is_whole_dialogue(record: Record) -> bool:
    """Tell whether a record holds a dialogue of its own, and so cannot be one row of a longer one."""
    if is_export(record) or is_exchange_record(record) or find_chosen(record):
        return True
    names = match_names(record, DIALOGUE_FIELDS)
    return any(holds_dialogue(get_path(record, name)) for name in names) or bool(_find_likely_dialogue(record))


def read_record(record: Any, column: str | None) -> Passage:
    """Return the turns of a record. Raise an :class:`InputError` or a ``MessageError`` if it has none.

    The first of these that fits is taken: the named column, an export, preference data, a usual field of messages,
    a prompt with its reply, and any other field that plainly holds a dialogue.
    """
    if not isinstance(record, Mapping):
        return read_dialogue(record, None)
    if column:
        synonyms = next((names for names in (CHOSEN_FIELDS, REJECTED_FIELDS) if names[0] == column), (column,))
        return _read_named_field(record, find_name(record, synonyms) or column)
    if is_export(record):
        return read_export(record)
    if chosen := find_chosen(record):
        return _read_alternative(record, chosen)
    if name := _find_filled(record, DIALOGUE_FIELDS):
        return _add_last_reply(record, _read_labelled(record, name))
    if is_exchange_record(record):
        reply = read_message({"content": record["response"]}, '"response"')
        return read_dialogue(record["context"], "context").then(Passage((reply,), ("response",)))

    filled = [name for name, value in record.items() if value is not None]
    exchange = find_exchange_fields(filled) or find_exchange_fields(record)
    name = _find_likely_dialogue(record)
    if exchange and (name is None or name in HISTORY_FIELDS or find_name(exchange, TRAINING_PROMPT_FIELDS)):
        prompt, reply_field = exchange
        return _read_prompt(record, prompt).then(read_side(record[reply_field], reply_field, "assistant"))
    if name:
        return _add_last_reply(record, _read_labelled(record, name))
    if (name := _find_filled(record, ("text", "content"))) and holds_dialogue(record[name]):
        return _read_labelled(record, name)
    raise _explain_missing_dialogue(record, None)


def _read_id(record: Record, default: str | int) -> str | int:
    for name in ("uuid", *ID_FIELDS) if "chat_messages" in record else ID_FIELDS:
        value = record.get(name)
        if value not in (None, ""):
            return value if isinstance(value, str | int) else str(value)
    return default


def _find_filled(record: Record, names: tuple[str, ...]) -> str | None:
    return next((name for name in match_names(record, names) if record[name] is not None), None)


def _find_likely_dialogue(record: Record) -> str | None:
    for name in (*match_names(record, LIKELY_DIALOGUE_FIELDS), *REQUEST_PATHS):
        if holds_dialogue(get_path(record, name)):
            return name
    return next((name for name in REQUEST_PATHS if name.endswith(".input") and get_path(record, name)), None)


def find_chosen(record: Record) -> str | None:
    """Return the field with the preferred side, if this is preference data. Some records have a flag of that name."""
    name = _find_filled(record, CHOSEN_FIELDS)
    if name is None:
        return None
    value = decode(record[name])
    if isinstance(value, str):
        is_flag = normalise(value) in ("true", "false", "0", "1", "yes", "no") and _find_filled(record, REPLY_FIELDS)
        is_side = is_conversational(value) or _find_filled(record, REJECTED_FIELDS)
        return name if is_side and not is_flag else None
    return name if is_message(value) or is_message_list(value) else None


def _read_named_field(record: Record, name: str) -> Passage:
    if get_path(record, name) is None:
        raise _explain_missing_dialogue(record, name)
    is_alternative = find_name([name], (*CHOSEN_FIELDS, *REJECTED_FIELDS))
    if is_alternative or (REPLY_NAME.search(normalise(name)) and _read_history(record, name)):
        return _read_alternative(record, name)
    return _read_labelled(record, name)


def _read_history(record: Record, reply_field: str) -> Passage | None:
    """Return what comes before a reply, if the record has that."""
    others = {name: value for name, value in record.items() if name != reply_field}
    if name := _find_filled(others, DIALOGUE_FIELDS):
        return _read_labelled(record, name)
    name, prompt = _find_likely_dialogue(others), _find_filled(others, PROMPT_FIELDS)
    if name and not (prompt and name in HISTORY_FIELDS):
        return _read_labelled(record, name)
    return _read_prompt(record, prompt) if prompt else None


def _read_alternative(record: Record, name: str) -> Passage:
    """Read one of a record's replies with the history that it answers, which it may repeat."""
    value = get_path(record, name)
    side, history = read_side(value, name, "assistant"), _read_history(record, name)
    if any(role_of(turn.speaker) == "user" for turn in side.turns[:2]):
        return side._replace(fields=(name, *(history.fields if history else ())))
    other_sides = [other for other in match_names(record, (*CHOSEN_FIELDS, *REJECTED_FIELDS)) if other != name]
    if history is None:
        return _split_at_difference(side, value, record[other_sides[0]] if other_sides else None)

    # Some sets keep the chosen reply at the end of the messages too.
    replies = [side, *(read_side(record[other], other, "assistant") for other in other_sides)]
    if len(history.turns) > 1 and any(texts(history.turns[-1:]) == texts(reply.turns[-1:]) for reply in replies):
        history = history._replace(turns=history.turns[:-1])
    return history.then(side)


def _split_at_difference(side: Passage, text: Any, other_text: Any) -> Passage:
    """Take what both sides begin with for the prompt, as TRL does when a record gives none."""
    if not (isinstance(text, str) and isinstance(other_text, str)):
        return side
    length = next((place for place, pair in enumerate(zip(text, other_text, strict=False)) if pair[0] != pair[1]), 0)
    shared = text[:length]
    sentence_ends = [match.end() for match in re.finditer(r"[.?!]\s|\n|[。？！]", shared)]
    end = sentence_ends[-1] if sentence_ends else shared.rfind(" ") + 1
    if not end:
        return side
    return side._replace(turns=(read_speech(text[:end].strip(), "user"), read_speech(text[end:].strip(), "assistant")))


def _read_prompt(record: Record, name: str) -> Passage:
    """Read a prompt, after any earlier exchanges in ``history``."""
    prompt = read_side(record[name], name, "user")
    if normalise(name) == "instruction" and len(prompt.turns) == 1:
        extra = next((field for field in ("input", "context") if not is_missing(record.get(field))), None)
        if extra:
            text = "\n".join(filter(None, texts(prompt.then(read_side(record[extra], extra, "user")).turns)))
            prompt = Passage((Turn(text, "user"),), (name, extra), prompt.speaker)

    field = _find_filled(record, HISTORY_FIELDS) or "history"
    history = decode(record.get(field))
    if is_missing(history) or history == []:
        return prompt
    if not isinstance(history, list):
        raise InputError(f'"{field}" is not a list of messages or of [prompt, response] pairs. Mend or remove it.')
    return _read_labelled({field: history}, field).then(prompt)


def _spell_out_exchanges(items: Any, name: str) -> Any:
    """Return a list of exchanges as one of messages, and any other value as it is."""
    if not isinstance(items, list) or not items or isinstance(items[0], str) or is_message_list(items):
        return items
    pairs = []
    for item in items:
        if isinstance(item, Mapping) and (fields := find_exchange_fields(item)):
            pairs.append([item[field] for field in fields])
        elif name in HISTORY_FIELDS and isinstance(item, list | tuple) and len(item) == 2:
            pairs.append(list(item))
        else:
            return items
    return [
        {"role": role, "content": text}
        for pair in pairs
        for role, text in zip(("user", "assistant"), pair, strict=True)
    ]


def _add_last_reply(record: Record, request: Passage) -> Passage:
    """Add the reply that a log of requests keeps beside their messages."""
    name = _find_filled(record, REPLY_FIELDS)
    if name is None and ("choices" in record or "candidates" in record):
        name = next((path for path in RESPONSE_PATHS if get_path(record, path)), None)
    if name is None or not request.turns or role_of(request.turns[-1].speaker) == "assistant":
        return request
    value = get_path(record, name)
    turn_lists = [decode(record.get(field)) for field in TURN_LISTS]
    is_complete = any(isinstance(entries, list) and len(entries) == len(request.turns) for entries in turn_lists)
    is_label = normalise(name) in ("answer", "agent", "bot", "assistant") and not is_conversational(value)
    if is_complete or is_label or not isinstance(value, str | list | Mapping):
        return request
    reply = read_side(value, name, "assistant")
    if texts(reply.turns) == texts(request.turns[-1:]):
        return request._replace(fields=(*request.fields, name))
    return request.then(reply)


def _read_labelled(record: Record, name: str) -> Passage:
    """Read a field's dialogue, with the ``speakers`` and ``acts`` that stand beside it."""
    value = _spell_out_exchanges(decode(get_path(record, name)), name)
    passage = read_side(value, name, "user") if name.endswith(".input") else read_dialogue(value, name)
    labels = {field: decode(record.get(field)) for field in ("speakers", "acts") if not is_missing(record.get(field))}
    if not labels:
        return passage
    count = len(passage.turns)
    for field, values in labels.items():
        if not isinstance(values, list | tuple) or len(values) != count:
            raise InputError(f'"{field}" needs one entry for each of the {count} utterances. Mend or remove it.')
    blank = [None] * count
    turns = []
    for turn, speaker, act in zip(passage.turns, labels.get("speakers", blank), labels.get("acts", blank), strict=True):
        if turn.tagged_text and read_name(speaker):  # Whether a tag is only talked about depends on the speaker.
            turn = read_speech(turn.tagged_text, read_name(speaker))
            speaker = turn.speaker
        turns.append(Turn(turn.text, read_name(speaker) or turn.speaker, read_name(act) or turn.act, *turn[3:]))
    return Passage(mark_unspoken(turns), passage.fields, ('"speakers"',) if "speakers" in labels else passage.speaker)


def _explain_missing_dialogue(record: Record, column: str | None) -> InputError:
    for name in match_names(record, (column,) if column else DIALOGUE_FIELDS):
        return InputError(f'"{name}" is null. Give a list of utterances or messages.')
    if is_message(record):
        return InputError("the record is one utterance, and others are whole dialogues. Give all in one form.")
    expected = f'"{column}"' if column else '"messages", "conversations" or "utterances"'
    problem = f"no {expected} field (found {list_names(quote(record), 12) or 'no fields'})."
    if usable := _find_usable_field(record):
        return InputError(f"{problem} Use --column {shlex.quote(usable)}.")
    return InputError(f'{problem} Give a list of "messages", or a "prompt" and a "response".')


def _find_usable_field(record: Record, prefix: str = "") -> str | None:
    """Return the path of a field from which ``--column`` would read a dialogue."""
    found = {}
    for name, value in record.items():
        if isinstance(value, Mapping) and not prefix and (nested := _find_usable_field(value, f"{name}.")):
            return nested
        try:
            if holds_dialogue(value) or (isinstance(value, str) and "\n" in value.strip()):
                turns = read_dialogue(value, str(name)).turns
                found[f"{prefix}{name}"] = sum(map(str.isalpha, "".join(texts(turns))))
        except (InputError, MessageError):
            continue
    return max(filter(found.get, found), key=found.__getitem__, default=None)
