"""Reads plain text: ``Name: text`` lines or one utterance a line, with an empty line between dialogues."""

import re
from collections import Counter
from collections.abc import Iterator

from ..dialogue import Dialogue, Origin
from ..errors import InputError
from ..messages import Turn, mark_unspoken
from ..options import ReadOptions
from ..source import Source, TextLayout

# A name is up to four words and a colon, perhaps after a time stamp. The colons of "https://" and "10:30" end none.
TIME_STAMP = r"[\[(][\d\s:.,/apmAPM-]+[\])]\s*"
NAME = r"[^\W\d_][\w.'’#()-]*(?:\s[\w.'’#()-]+){0,3}|\d+"
NAMED_LINE = re.compile(rf"\s*(?:{TIME_STAMP})?(?P<name>{NAME})\s?[:：](?!//|(?<=\d:)\d)(?P<text>.*)")


def read_transcript(source: Source, options: ReadOptions) -> Iterator[Dialogue | InputError]:
    """Yield one dialogue for each block of lines."""
    document = source.document(options.encoding)
    lines = document.split_lines()
    blocks = _split_blocks(lines)
    if len(blocks) > 1 and all(len(block) == 1 for block in blocks.values()):
        raise InputError(
            f"{source.label}: an empty line follows every line, and an empty line ends a dialogue. "
            "Remove those inside each dialogue."
        )
    recurring_names = _find_recurring_names(lines)
    layout = TextLayout("", document.encoding, document.byte_order_mark)
    for number, (first_line, block) in enumerate(blocks.items(), start=1):
        turns = _make_turns(block, recurring_names)
        origin = Origin("transcript", "".join(block), layout)
        yield Dialogue(f"{source.label}:{number}", turns, f"{source.label}, line {first_line}", origin=origin)


def _split_blocks(lines: list[str]) -> dict[int, list[str]]:
    """Return each run of lines that are not empty, by the number of its first line."""
    blocks: dict[int, list[str]] = {}
    first_line = 1
    for number, line in enumerate(lines, start=1):
        if line.strip():
            blocks.setdefault(first_line, []).append(line)
        else:
            first_line = number + 1
    return blocks


def _find_recurring_names(lines: list[str]) -> set[str]:
    counts = Counter(match["name"] for match in map(NAMED_LINE.match, lines) if match)
    return {name for name, count in counts.items() if count > 1}


def _make_turns(lines: list[str], recurring_names: set[str]) -> tuple[Turn, ...]:
    matches = [NAMED_LINE.match(line) for line in lines]
    if not _names_speakers(matches, recurring_names):
        return tuple(Turn(line.strip()) for line in lines)
    turns: list[Turn] = []
    for line, match in zip(lines, matches, strict=True):
        if match and _is_speaker(match["name"], recurring_names):
            turns.append(Turn(match["text"].strip(), match["name"]))
        elif turns:  # A speech can run over several lines.
            turns[-1] = turns[-1]._replace(text=f"{turns[-1].text}\n{line.strip()}".strip())
        else:
            turns.append(Turn(line.strip()))
    return mark_unspoken(turns)


def _names_speakers(matches: list[re.Match[str] | None], recurring_names: set[str]) -> bool:
    """Tell whether the words before the colons of a block are its speakers.

    "Look: it is raining." is an utterance too. So the first line must have a name, and either most lines have one
    or two of the names recur in the file.
    """
    if not matches[0]:
        return False
    names = [match["name"] for match in matches if match]
    return 2 * len(names) > len(matches) or len(recurring_names.intersection(names)) > 1


def _is_speaker(name: str, recurring_names: set[str]) -> bool:
    """Tell a name from the start of a sentence, whose later words are in lower case."""
    later_words = name.split()[1:]
    return name in recurring_names or not any(word[0].islower() for word in later_words)
