"""Draws the dialogues that are most worth rating, and writes them as a table for a spreadsheet."""

import csv
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from random import Random
from typing import NamedTuple, TextIO

from dataset_scripts import sheets
from dataset_scripts.dialogue import Dialogue
from dataset_scripts.errors import InputError
from dataset_scripts.messages import UNSPOKEN_ROLES, is_tool_result, is_visible, role_of
from dataset_scripts.ratings import RATING_COLUMN
from dataset_scripts.splits import hold_out, text_digest

from ..plain_text import to_one_line
from ..scoring.result import UNKNOWN_WORDS, DialogueScore
from .filtering import list_replies

COLUMNS = (
    *("dialogue_id", sheets.TURN_COLUMN, "speaker", "text", sheets.TO_RATE_COLUMN, RATING_COLUMN, "type"),
    *("source", sheets.GROUP_COLUMN, sheets.GROUP_SIZE_COLUMN, sheets.FORMAT_COLUMN),
)
# A dialogue's group goes by its weakest reply. The names say nothing, so that they do not sway the rater.
NEAR, BELOW, ABOVE = "K", "M", "P"
SHARES = {NEAR: 0.5, BELOW: 0.15, ABOVE: 0.35}
NEAR_ODDS = 3.0  # A score is near the threshold if their odds are within this factor.
MAX_CELL_CHARACTERS = 32_000  # Excel cuts a cell that is much longer.


class Drawn(NamedTuple):
    dialogue: Dialogue
    group: sheets.Group


@dataclass
class Sample:
    """The dialogues to rate, in random order, and the numbers of those that could not be drawn."""

    drawn: list[Drawn] = field(default_factory=list)
    unjudged: int = 0
    too_long: int = 0
    trained_on: int = 0

    @property
    def near_count(self) -> int:
        return sum(group.name == NEAR for _, group in self.drawn)

    @property
    def is_all_held_out(self) -> bool:
        """Whether training would set every dialogue aside. So it is when the model was trained on all the others."""
        return not hold_out([dialogue for dialogue, _ in self.drawn], 2, "hash")[0]


def draw_sample(
    scored: Iterable[tuple[Dialogue, DialogueScore]], size: int, threshold: float, has_seen: Callable[[Dialogue], bool]
) -> Sample:
    """Draw at random from each of three groups: near the threshold, far below it and far above it.

    Args:
        scored: Each dialogue with its result. No more than three times ``size`` of them are held.
        size: The number of dialogues to draw.
        threshold: The checkpoint's threshold.
        has_seen: Tells whether the model was trained on a dialogue, whose ratings could then not measure it.
    """
    sample, rng = Sample(), Random(0)
    reservoirs: dict[str, list[Dialogue]] = {name: [] for name in SHARES}
    counts = dict.fromkeys(SHARES, 0)
    for dialogue, result in scored:
        if result.turn_scores is None:
            raise InputError("the paper's head scores no replies, so there are none to rate. Use the default model.")
        if result.weakest_score is None or UNKNOWN_WORDS in result.warnings:
            sample.unjudged += 1
        elif any(
            len(turn.text) > MAX_CELL_CHARACTERS or len(turn.tool_result) > MAX_CELL_CHARACTERS
            for turn in dialogue.turns
        ):
            sample.too_long += 1
        elif has_seen(dialogue):
            sample.trained_on += 1
        else:
            name = _choose_group(result.weakest_score, threshold)
            counts[name] += 1
            if counts[name] <= size:
                reservoirs[name].append(dialogue)
            elif (slot := rng.randrange(counts[name])) < size:
                reservoirs[name][slot] = dialogue

    for name, count in _share_out(size, counts).items():
        group = sheets.Group(name, counts[name])
        sample.drawn += [Drawn(dialogue, group) for dialogue in rng.sample(reservoirs[name], count)]
    rng.shuffle(sample.drawn)  # Then the top of a sheet that is only partly filled in is a fair sample too.
    return sample


def _choose_group(score: float, threshold: float) -> str:
    if NEAR_ODDS * score * (1 - threshold) < threshold * (1 - score):
        return BELOW
    return ABOVE if score * (1 - threshold) > NEAR_ODDS * threshold * (1 - score) else NEAR


def _share_out(size: int, counts: dict[str, int]) -> dict[str, int]:
    """Give each group its share of the sample. What a small group cannot fill goes to the others."""
    taken = dict.fromkeys(counts, 0)
    for _ in range(min(size, sum(counts.values()))):
        name = min(counts, key=lambda name: taken[name] / SHARES[name] if taken[name] < counts[name] else math.inf)
        taken[name] += 1
    return taken


def write_sheet(stream: TextIO, sample: Sample, role: str | None) -> int:
    """Write a row for each message, with no scores, and return the number of replies to rate."""
    writer = csv.writer(stream)
    writer.writerow(COLUMNS)
    to_rate = 0
    # It is in each id, so that another sheet can be pasted below this one.
    tag = text_digest(turn.text for dialogue, _ in sample.drawn for turn in dialogue.turns)[:4]
    for number, (dialogue, group) in enumerate(sample.drawn, start=1):
        source = sheets.guard_text(to_one_line(dialogue.place))
        for turn, (speaker, text, kind, is_asked) in enumerate(_list_messages(dialogue, role)):
            cells = [sheets.guard_text(speaker), sheets.guard_text(text), "yes" if is_asked else "", "", kind]
            writer.writerow([f"x{tag}-{number}", turn, *cells, source, *group, sheets.FORMAT_VERSION])
            to_rate += is_asked
    return to_rate


def _list_messages(dialogue: Dialogue, role: str | None) -> Iterator[tuple[str, str, str, bool]]:
    """Yield the speaker, the text and the type of each message with text, and whether it is to be rated."""
    replies = set(list_replies(dialogue, role))
    for place, turn in enumerate(dialogue.turns):
        if turn.tool_result:
            yield "tool", _clean(turn.tool_result), "tool", False
        if not is_visible(turn.text):
            continue
        if turn.spoken:
            yield _clean(turn.speaker or ""), _clean(turn.text), "", place in replies
        elif role_of(turn.speaker) in UNSPOKEN_ROLES:
            kind = "tool" if is_tool_result(turn) else "system"
            yield kind, _clean(turn.text), kind, False


def _clean(text: str) -> str:
    """Replace the characters that a CSV file in UTF-8 cannot hold."""
    return text.replace("\0", "?").encode("utf-8", "replace").decode()
