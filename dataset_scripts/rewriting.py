"""Shortens a dialogue, or masks some of its messages, so that it can still be written in its own form."""

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from .dialogue import Dialogue, Origin
from .errors import InputError
from .forms.edits import Action, Edit, FieldPath, edit_json, edit_value
from .forms.exports import is_export
from .forms.json_lines import TURN_FIELDS, to_json_line
from .forms.names import is_missing, normalise
from .forms.records import find_chosen, read_record
from .forms.rows import Row, StoredRows
from .forms.transcripts import cut_transcript, find_turn_offsets
from .forms.values import decode
from .messages import WEIGHT_FIELD, role_of
from .outputs import OFFER
from .ratings import RATINGS_FIELD, REASONS_FIELD
from .reading import list_names, quote

ALWAYS_PARALLEL = {*TURN_FIELDS.values(), RATINGS_FIELD, REASONS_FIELD, "turn_weights"}
NEVER_PARALLEL = ("tools", "functions", "tags", "categories", "topics", "keywords", "stop")
WHOLE_ONLY = "Filter whole dialogues, or use dicoh weigh."


class _Holder(NamedTuple):
    """The one list or text that holds all the turns of a record."""

    path: FieldPath
    value: Any


class Trimmer:
    """Cuts dialogues short. Call ``check`` with all of them first, so that it learns which lists run beside the turns.

    Args:
        column: The field that holds each record's dialogue, if the user named one.
        as_json_lines: Whether the output is JSON Lines, whatever the input is.
    """

    def __init__(self, column: str | None, as_json_lines: bool) -> None:
        self.column, self.as_json_lines = column, as_json_lines
        self._out_of_step: set[FieldPath] = set()
        self.cut_lists: dict[str, None] = {}  # The names of the lists that were cut along with the turns.
        self.uncut_lists: dict[str, None] = {}  # Those that fit a trimmed dialogue, but not every other.

    def check(self, dialogue: Dialogue) -> Dialogue:
        """Raise an :class:`InputError` if the form cannot carry the result. Return a sample of what will be written."""
        dialogue = self._prepare(dialogue)
        stored = _get_rows(dialogue)
        if sum(turn.spoken for turn in dialogue.turns) < 3:  # It is kept whole, or nothing is left of it.
            return dialogue
        if stored is None and not (dialogue.origin and dialogue.origin.turn_offsets):
            raise InputError(f"{dialogue.place}: this form cannot be trimmed. {OFFER}")
        if stored and not stored.turn_rows:
            holder = _find_holder(dialogue, stored.rows[0], self.column, "trimmed")
            for path, size in _list_other_lists(stored.rows[0].values, holder.path):
                if size not in _map_sizes(dialogue, 0):
                    self._out_of_step.add(path)
        return dialogue

    def trim(self, dialogue: Dialogue, count: int) -> Dialogue | None:
        """Keep the first ``count`` messages, or fewer if an exchange would be split. ``None`` if no reply is left."""
        dialogue = self._prepare(dialogue)
        stored, holder = _get_rows(dialogue), None
        if stored and stored.turn_rows:
            count = stored.turn_rows.index(stored.turn_rows[count])
        elif stored and _has_reply(dialogue, count):
            holder = _find_holder(dialogue, stored.rows[0], self.column, "trimmed")
            if isinstance(holder.value, list) and len(holder.value) < len(dialogue.turns):  # It lists exchanges.
                count -= count % 2
        if not _has_reply(dialogue, count):
            return None

        origin = dialogue.origin
        assert origin
        if stored is None:
            content: Any = cut_transcript(origin.content, origin.turn_offsets[count])
        elif holder is None:
            kept = set(stored.turn_rows[:count])
            content = stored._replace(rows=[row for row in stored.rows if row.number in kept])
        else:
            edits = self._plan_cuts(dialogue, stored.rows[0], holder, count)
            content = stored._replace(rows=[_edit_row(stored.rows[0], edits, origin)])
        return replace(dialogue, turns=dialogue.turns[:count], origin=origin._replace(content=content))

    def _prepare(self, dialogue: Dialogue) -> Dialogue:
        if self.as_json_lines and _get_rows(dialogue) is None:
            return _as_record(dialogue, json.loads(to_json_line(dialogue)))
        return dialogue

    def _plan_cuts(self, dialogue: Dialogue, row: Row, holder: _Holder, count: int) -> list[Edit]:
        sizes = _map_sizes(dialogue, count)
        if isinstance(holder.value, str):
            edits = [Edit(holder.path, Action.CUT_TEXT, find_turn_offsets(holder.value)[count])]
        else:
            edits = [Edit(holder.path, Action.CUT_LIST, sizes[len(holder.value)])]
        for path, size in _list_other_lists(row.values, holder.path):
            if not sizes.get(size):
                continue
            name = ".".join(map(str, path))
            if path[-1] in ALWAYS_PARALLEL or path not in self._out_of_step:
                edits.append(Edit(path, Action.CUT_LIST, sizes[size]))
                self.cut_lists[name] = None
            else:
                self.uncut_lists[name] = None
        return edits


class Masker:
    """Gives messages a weight of zero. It takes the same arguments as :class:`Trimmer`."""

    def __init__(self, column: str | None, as_json_lines: bool) -> None:
        self.column, self.as_json_lines = column, as_json_lines

    def check(self, dialogue: Dialogue) -> Dialogue:
        """Raise an :class:`InputError` if the form cannot carry the result. Return a sample of what will be written."""
        return self.mask(dialogue, ())

    def mask(self, dialogue: Dialogue, places: Collection[int]) -> Dialogue:
        """Mask the messages at ``places``. Every dialogue must pass through here, since a table gains a column."""
        stored = _get_rows(dialogue)
        if self.as_json_lines and not (stored and (stored.is_record or _is_json_table(dialogue, stored))):
            dialogue = _as_record(dialogue, _make_record_of_messages(dialogue))
            stored = _get_rows(dialogue)
        origin = dialogue.origin
        if stored is None or origin is None:
            raise InputError(f"{dialogue.place}: this form has no place for a weight. {OFFER}")

        if stored.turn_rows:
            _check_messages(dialogue, [row.values for row in stored.rows])
            masked = {stored.turn_rows[place] for place in places}
            rows = [_edit_row(row, [Edit((), Action.MASK, row.number in masked)], origin) for row in stored.rows]
        else:
            holder = _find_holder(dialogue, stored.rows[0], self.column, "masked")
            _check_messages(dialogue, list(map(decode, holder.value)) if isinstance(holder.value, list) else [])
            rows = [_edit_row(stored.rows[0], [Edit(holder.path, Action.MASK_ITEMS, tuple(places))], origin)]
        return replace(dialogue, origin=origin._replace(content=stored._replace(rows=rows)))


def _get_rows(dialogue: Dialogue) -> StoredRows | None:
    content = dialogue.origin and dialogue.origin.content
    return content if isinstance(content, StoredRows) else None


def _has_reply(dialogue: Dialogue, count: int) -> bool:
    return sum(place < count for place in dialogue.spoken_places()) > 1


def _is_json_table(dialogue: Dialogue, stored: StoredRows) -> bool:
    """Tell whether the rows are lines of JSON, which are written back as such."""
    return bool(stored.turn_rows and dialogue.origin and dialogue.origin.form == "jsonl")


def _as_record(dialogue: Dialogue, record: dict[str, Any]) -> Dialogue:
    """Return the dialogue as if it had been read from a record."""
    field = "messages" if "messages" in record else "utterances"
    stored = StoredRows([Row(0, dialogue.place, record, field=field)], None, is_record=True)
    return replace(dialogue, origin=Origin(None, stored))


def _make_record_of_messages(dialogue: Dialogue) -> dict[str, Any]:
    """Return the record that JSON Lines would get, with messages in place of its utterances and speakers."""
    record = json.loads(to_json_line(dialogue))
    record.pop("speakers", None)
    # As a role, "system" would not speak. Many corpora without an assistant call their bot so.
    has_roles = any(role_of(turn.speaker) == "assistant" for turn in dialogue.turns)
    speaker_field = "role" if has_roles else "speaker"
    messages = []
    for turn, utterance in zip(dialogue.turns, record.pop("utterances"), strict=True):
        message = {speaker_field: turn.speaker} if turn.speaker else {}
        message |= utterance if isinstance(utterance, dict) else {"content": utterance}
        messages.append(message | ({WEIGHT_FIELD: 0} if turn.is_masked else {}))
    return {"id": dialogue.id, "messages": messages} | record


def _edit_row(row: Row, edits: Sequence[Edit], origin: Origin) -> Row:
    """Edit a row's values, and its text if that is JSON. The writers of other forms go by its ``edits``."""
    text = edit_json(row.text, edits) if row.text and origin.form in ("jsonl", "json") else row.text
    return row._replace(values=edit_value(row.values, edits), text=text, edits=tuple(edits))


def _find_holder(dialogue: Dialogue, row: Row, column: str | None, verb: str) -> _Holder:
    """Return where a record keeps its turns, or raise an :class:`InputError` if that is not one place."""
    record = row.values
    if not isinstance(record, Mapping):
        return _Holder((), record)
    if find_chosen(record) or is_export(record):
        what = "an export keeps its messages as a tree" if is_export(record) else "preference data has two sides"
        raise InputError(f"{dialogue.place}: {what}, so it cannot be {verb}. {WHOLE_ONLY}")
    fields = (row.field,) if row.field else read_record(record, column).fields
    if len(fields) > 1:
        raise InputError(
            f"{dialogue.place}: its turns lie in several fields ({list_names(quote(fields))}), "
            f"so it cannot be {verb}. {WHOLE_ONLY}"
        )

    path: list[str | int] = []
    value: Any = record
    for name in fields if fields[0] in record else fields[0].split("."):
        path.append(int(name) if isinstance(value, list) else name)
        value = decode(value[path[-1]])
    if isinstance(value, Mapping) and "messages" in value:
        path.append("messages")
        value = decode(value["messages"])
    total = len(dialogue.turns)
    is_text = isinstance(value, str) and len(find_turn_offsets(value)) == total
    if not (is_text or (isinstance(value, list) and total in (len(value), 2 * len(value)))):
        raise InputError(f'{dialogue.place}: "{fields[0]}" is not a plain list, so it cannot be {verb}. {WHOLE_ONLY}')
    return _Holder(tuple(path), value)


def _map_sizes(dialogue: Dialogue, count: int) -> dict[int, int]:
    """Return each length that a parallel list can have, with its length when only ``count`` messages are kept.

    It has an entry for each message, or for each of the assistant's.
    """
    is_answer = [role_of(turn.speaker) == "assistant" for turn in dialogue.turns]
    return {sum(is_answer): sum(is_answer[:count]), len(dialogue.turns): count}


def _list_other_lists(value: Any, holder: FieldPath, path: FieldPath = ()) -> Iterator[tuple[FieldPath, int]]:
    """Yield the path and the length of each list in a record's fields, other than that of its turns."""
    if path == holder:
        return
    value = decode(value)
    if isinstance(value, Mapping):
        for name, inner in value.items():
            if normalise(name) not in NEVER_PARALLEL:
                yield from _list_other_lists(inner, holder, (*path, name))
    elif isinstance(value, list) and value and holder[: len(path)] != path:
        yield path, len(value)


def _check_messages(dialogue: Dialogue, messages: Sequence[Any]) -> None:
    """Refuse turns that have no place for a weight, and a field of that name that means something else."""
    if len(messages) != len(dialogue.turns) or not all(isinstance(message, Mapping) for message in messages):
        raise InputError(
            f'{dialogue.place}: its turns are not messages such as {{"role": ..., "content": ...}}, '
            "so they have no place for a weight. Use --trim, or dicoh weigh."
        )
    for message in messages:
        weight = message.get(WEIGHT_FIELD)
        try:
            is_share = is_missing(weight) or 0 <= float(weight) <= 1
        except (TypeError, ValueError, OverflowError):
            is_share = False
        if not is_share:
            raise InputError(
                f'{dialogue.place}: its "{WEIGHT_FIELD}" of {str(weight)[:30]!r} is not from 0 to 1, '
                "and masking would write over such values. Rename that field."
            )
