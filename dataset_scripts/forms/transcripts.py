"""Plain text: ``Name: text`` lines or one utterance a line, with an empty line between dialogues."""

import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from ..dialogue import Dialogue, Origin
from ..errors import InputError
from ..messages import Turn, mark_unspoken
from ..options import ReadOptions
from ..source import Source, TextLayout

# Up to four words and a colon, perhaps after a time stamp. Not "https://", and not the colon of "10:30".
TIME_STAMP = r"[\[(][\d\s:.,/apmAPM-]+[\])]\s*"
NAME = r"[^\W\d_][\w.'’#()-]*(?:\s[\w.'’#()-]+){0,3}|\d+"
NAMED = re.compile(rf"\s*(?:{TIME_STAMP})?({NAME})\s?[:：](?!//|(?<=\d:)\d)(.*)")


def _turns(lines: list[str], known: set[str]) -> tuple[Turn, ...]:
    matches = [NAMED.match(line) for line in lines]
    named = [match for match in matches if match]
    # "Look: it is raining." is an utterance too. Names are taken as such where they open the dialogue and either
    # fill every line or recur.
    if not matches[0] or not (
        len(named) == len(lines) or len({match[1] for match in named} & known) > 1 or 2 * len(named) > len(lines)
    ):
        return tuple(Turn(line.strip()) for line in lines)
    turns: list[Turn] = []
    for line, match in zip(lines, matches, strict=True):
        if match and (match[1] in known or all(not word[0].islower() for word in match[1].split()[1:])):
            turns.append(Turn(match[2].strip(), match[1]))
        elif turns:  # A speech that runs over several lines.
            turns[-1] = turns[-1]._replace(text=f"{turns[-1].text}\n{line.strip()}".strip())
        else:
            turns.append(Turn(line.strip()))
    return mark_unspoken(turns)


def read_transcript(source: Source, options: ReadOptions) -> Iterator[Dialogue | InputError]:
    text, encoding, byte_order_mark = source.document(options.encoding)
    lines = io.StringIO(text, newline="").readlines()
    names = Counter(match[1] for match in map(NAMED.match, lines) if match)
    known = {name for name, count in names.items() if count > 1}
    blocks = [
        list(block) for filled, block in groupby(enumerate(lines, start=1), lambda own: bool(own[1].strip())) if filled
    ]
    if len(blocks) > 1 and all(len(block) == 1 for block in blocks):
        raise InputError(
            f"{source.label}: an empty line follows every line, and an empty line ends a dialogue. "
            "Remove those inside each dialogue."
        )
    layout = TextLayout("", encoding, byte_order_mark)
    for count, block in enumerate(blocks, start=1):
        own = [line for _, line in block]
        origin = Origin("transcript", "".join(own), layout)
        yield Dialogue(
            f"{source.label}:{count}", _turns(own, known), f"{source.label}, line {block[0][0]}", origin=origin
        )
