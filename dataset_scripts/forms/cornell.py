"""Cornell Movie-Dialogs (Danescu-Niculescu-Mizil and Lee 2011), in its own format."""

import re
from collections.abc import Iterator

from ..dialogue import Dialogue
from ..errors import InputError
from ..messages import Turn
from ..options import ReadOptions
from ..source import Source

CONVERSATIONS, LINES = "movie_conversations.txt", "movie_lines.txt"
OTHER_FILES = ("movie_titles_metadata.txt", "movie_characters_metadata.txt", "raw_script_urls.txt")
SEPARATOR = "+++$+++"
MARKUP = re.compile(r"</?[ubi]>", re.IGNORECASE)


def _rows(source: Source, options: ReadOptions, width: int) -> Iterator[tuple[str, list[str] | InputError]]:
    if not source.entry.exists():
        raise InputError(f"{source.label}: no such file. Keep {CONVERSATIONS} and {LINES} in one folder.")
    for number, line in enumerate(source.lines(options.encoding), start=1):
        place = f"{source.label}, line {number}"
        fields = [field.strip() for field in line.split(SEPARATOR, width - 1)]
        if len(fields) == width:
            yield place, fields
        elif line.strip():
            yield place, InputError(f"{place}: expected {width} fields with {SEPARATOR} between them. Mend the line.")


def read_cornell(source: Source, options: ReadOptions) -> Iterator[Dialogue | InputError]:
    """Either of the two files stands for both."""
    turns = {}
    for _, row in _rows(source.sibling(LINES), options, 5):
        if isinstance(row, InputError):
            yield row
        else:
            turns[row[0]] = Turn(MARKUP.sub("", row[4]), row[3] or row[1])
    for place, row in _rows(source.sibling(CONVERSATIONS), options, 4):
        if isinstance(row, InputError):
            yield row
            continue
        names = re.findall(r"\w+", row[3])
        if missing := [name for name in names or ["none"] if name not in turns]:
            yield InputError(f"{place}: line {missing[0]} is not in {LINES}. Check that the two files belong together.")
        else:
            yield Dialogue(names[0], tuple(turns[name] for name in names), place, fields={"film": row[2]})
