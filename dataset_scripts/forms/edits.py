"""Small changes to a record, made in the same way to its values and to its JSON text.

JSON is edited as text, because parsing and writing it again would respell its numbers, escapes and layout.
"""

import json
import re
from collections.abc import Iterable
from enum import Enum, auto
from typing import Any, NamedTuple

from ..messages import WEIGHT_FIELD
from .values import decode

FieldPath = tuple[str | int, ...]
BETWEEN_VALUES = re.compile(r"[\s\ufeff,:]*")
DECODER = json.JSONDecoder()


class Action(Enum):
    """What an edit does, and what its argument is."""

    CUT_LIST = auto()  # The number of items to keep, at least one.
    CUT_TEXT = auto()  # The number of characters to keep.
    MASK_ITEMS = auto()  # The indices of the messages that get a weight of zero.
    MASK = auto()  # Whether this message does. If not, it gets an empty cell where its form has columns.


class Edit(NamedTuple):
    """A change to the value at a path. The path also leads into a list or an object that is stored as text."""

    path: FieldPath
    action: Action
    argument: Any

    @property
    def column(self) -> str:
        """The column of a table that the edit changes or adds."""
        return str(self.path[0]) if self.path else WEIGHT_FIELD

    def step_in(self) -> "Edit":
        """Return the edit as seen from the first value on its path."""
        return self._replace(path=self.path[1:])


class _Member(NamedTuple):
    """An item of a JSON list or object, and where its value lies in the text."""

    key: str | int
    start: int
    end: int


def edit_value(value: Any, edits: Iterable[Edit]) -> Any:
    """Return an edited copy of a value."""
    for edit in edits:
        value = _edit_value(value, edit)
    return value


def edit_json(text: str, edits: Iterable[Edit]) -> str:
    """Return edited JSON, in which every other character is as it was."""
    for edit in edits:
        text = _edit_json(text, edit)
    return text


def _edit_value(value: Any, edit: Edit) -> Any:
    if edit.action is Action.CUT_TEXT and not edit.path:
        return value[: edit.argument].rstrip()
    if isinstance(value, str):
        try:
            json.loads(value)
        except ValueError:
            return repr(_edit_value(decode(value), edit))  # As pandas writes a list to CSV.
        return _edit_json(value, edit)
    if edit.path:
        edited = value.copy()
        edited[edit.path[0]] = _edit_value(value[edit.path[0]], edit.step_in())
        return edited
    if edit.action is Action.CUT_LIST:
        return value[: edit.argument]
    if edit.action is Action.MASK_ITEMS:
        return edit_value(value, _mask_each(edit))
    return value | {WEIGHT_FIELD: 0 if edit.argument else value.get(WEIGHT_FIELD)}


def _mask_each(edit: Edit) -> list[Edit]:
    return [Edit((place,), Action.MASK, True) for place in edit.argument]


def _edit_json(text: str, edit: Edit) -> str:
    if text.startswith('"'):
        return json.dumps(_edit_value(json.loads(text), edit), ensure_ascii=text.isascii())
    if not edit.path and edit.action is Action.MASK_ITEMS:
        return edit_json(text, _mask_each(edit))
    members = _list_members(text)
    by_key = {member.key: member for member in members}
    if edit.path:
        _, start, end = by_key[edit.path[0]]
        return text[:start] + _edit_json(text[start:end], edit.step_in()) + text[end:]
    last_end = members[-1].end
    if edit.action is Action.CUT_LIST:
        return text[: members[edit.argument - 1].end] + text[last_end:]
    if not edit.argument:
        return text
    if weight := by_key.get(WEIGHT_FIELD):
        return f"{text[: weight.start]}0{text[weight.end :]}"
    return f'{text[:last_end]}, "{WEIGHT_FIELD}": 0{text[last_end:]}'


def _skip_to_value(text: str, position: int) -> int:
    gap = BETWEEN_VALUES.match(text, position)
    assert gap
    return gap.end()


def _list_members(text: str) -> list[_Member]:
    """Return the members of the list or the object that a valid JSON text spells."""
    opening = _skip_to_value(text, 0)
    position = _skip_to_value(text, opening + 1)
    members: list[_Member] = []
    while text[position] not in "]}":
        key: str | int = len(members)
        if text[opening] == "{":
            key, end = DECODER.raw_decode(text, position)
            position = _skip_to_value(text, end)
        _, end = DECODER.raw_decode(text, position)
        members.append(_Member(key, position, end))
        position = _skip_to_value(text, end)
    return members
