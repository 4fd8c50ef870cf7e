"""Which reader a file needs."""

import re
from collections.abc import Callable, Iterator

from ..dialogue import Dialogue
from ..errors import InputError
from . import dailydialog, switchboard
from .json_records import read_json
from .options import ReadOptions
from .source import Source
from .tei import read_tei

Reader = Callable[[Source, ReadOptions], Iterator[Dialogue | InputError]]

READERS: dict[str, Reader] = {
    "json": read_json,
    "tei": read_tei,
    "dailydialog": dailydialog.read_dailydialog,
    "switchboard": switchboard.read_switchboard,
}
SUFFIXES = {".jsonl": "json", ".ndjson": "json", ".json": "json", ".xml": "tei", ".tei": "tei"}


def form_by_name(source: Source) -> str | None:
    if dailydialog.TEXT_FILE.fullmatch(source.name):
        return "dailydialog"
    if source.name.endswith(switchboard.SUFFIX):
        return "switchboard"
    return SUFFIXES.get(source.suffix)


def form_by_content(source: Source) -> str:
    return "json"
