"""Finds a field or a column by name, whatever its case, spaces and punctuation."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

Record = Mapping[str, Any]


@lru_cache(maxsize=4096)
def normalise(name: object) -> str:
    """Return a name without case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", str(name).casefold())


@lru_cache(maxsize=256)
def _match_names(present: tuple[str, ...], wanted: tuple[str, ...]) -> tuple[str, ...]:
    found = []
    for name in wanted:
        if name in present:
            found.append(name)
        elif key := normalise(name):
            found += [other for other in present if normalise(other) == key]
    return tuple(found)


def match_names(present: Iterable[str], wanted: tuple[str, ...]) -> tuple[str, ...]:
    """Return those of the ``present`` names that are wanted, in the order in which they are wanted."""
    return _match_names(tuple(present), wanted)


def find_name(present: Iterable[str], wanted: tuple[str, ...]) -> str | None:
    """Return the first of :func:`match_names`, if there is one."""
    return next(iter(match_names(present, wanted)), None)


def get_path(value: Any, path: str) -> Any:
    """Return a field's value, or ``None``. A dot reaches into a nested field or list, as in ``choices.0.message``."""
    if isinstance(value, Mapping) and path in value:
        return value[path]
    for step in path.split("."):
        if isinstance(value, list) and step.isdecimal() and int(step) < len(value):
            value = value[int(step)]
        else:
            value = value.get(step) if isinstance(value, Mapping) else None
    return value


def is_missing(value: Any) -> bool:
    """Tell whether a field or a cell holds nothing. Pandas writes NaN for that."""
    if isinstance(value, str):
        return not value.strip()
    return value is None or (isinstance(value, float) and value != value)
