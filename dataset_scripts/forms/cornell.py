"""Reads Cornell Movie-Dialogs (Danescu-Niculescu-Mizil and Lee 2011) in the format of its release."""

import re
from collections.abc import Iterator

from ..dialogue import Dialogue
from ..errors import InputError
from ..messages import Turn
from ..options import ReadOptions
from ..source import Sample, Source

CONVERSATIONS = "movie_conversations.txt"
LINES = "movie_lines.txt"
FILE_NAME = re.compile(f"{re.escape(CONVERSATIONS)}|{re.escape(LINES)}")
METADATA_FILES = ("movie_titles_metadata.txt", "movie_characters_metadata.txt", "raw_script_urls.txt")
SEPARATOR = "+++$+++"
MARKUP = re.compile(r"</?[ubi]>", re.IGNORECASE)


def looks_like_cornell(sample: Sample, options: ReadOptions) -> bool:
    """Tell whether a file has the corpus's separator near its start."""
    return SEPARATOR in sample.text


def is_metadata(source: Source) -> bool:
    """Tell whether a file is one of the release's that hold no dialogue."""
    return source.name in METADATA_FILES


def find_main_file(source: Source) -> Source | None:
    """Return the file of conversations for the file of lines, since reading either one reads both."""
    if source.name == LINES:
        return source.sibling(CONVERSATIONS)
    return None


def read_cornell(source: Source, options: ReadOptions) -> Iterator[Dialogue | InputError]:
    """Yield the corpus's dialogues, given either its file of lines or its file of conversations."""
    turns = {}
    for _, row in _read_rows(source.sibling(LINES), options, width=5):
        if isinstance(row, InputError):
            yield row
            continue
        line_id, character_id, _, character, text = row
        turns[line_id] = Turn(MARKUP.sub("", text), character or character_id)

    for place, row in _read_rows(source.sibling(CONVERSATIONS), options, width=4):
        if isinstance(row, InputError):
            yield row
            continue
        _, _, film, listed_lines = row
        line_ids = re.findall(r"\w+", listed_lines)
        missing = [line_id for line_id in line_ids or ["none"] if line_id not in turns]
        if missing:
            yield InputError(f"{place}: line {missing[0]} is not in {LINES}. Check that the two files belong together.")
        else:
            yield Dialogue(line_ids[0], tuple(turns[line_id] for line_id in line_ids), place, fields={"film": film})


def _read_rows(source: Source, options: ReadOptions, width: int) -> Iterator[tuple[str, list[str] | InputError]]:
    """Yield the place of each line with its ``width`` fields, or with an error if it has fewer."""
    if not source.entry.exists():
        raise InputError(f"{source.label}: no such file. Keep {CONVERSATIONS} and {LINES} in one folder.")
    for number, line in enumerate(source.read_lines(options.encoding), start=1):
        place = f"{source.label}, line {number}"
        fields = [field.strip() for field in line.split(SEPARATOR, width - 1)]
        if len(fields) == width:
            yield place, fields
        elif line.strip():
            yield place, InputError(f"{place}: expected {width} fields with {SEPARATOR} between them. Mend the line.")
