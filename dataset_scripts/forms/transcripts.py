"""Reads plain text: turns that open with ``Name:``, or one utterance a line. Empty lines part the dialogues."""

import re
from collections.abc import Iterable, Iterator
from itertools import accumulate, groupby, pairwise
from statistics import median_low
from typing import NamedTuple

from ..dialogue import Dialogue, Origin
from ..errors import InputError
from ..messages import Turn, read_speech
from ..options import ReadOptions
from ..reading import Reading, quote
from ..source import Source, TextLayout
from ..speaker_labels import MAX_TITLE_LINES, TEMPLATE_MARK, TEMPLATE_START, Transcript, find_speakers, is_gap
from .text_writers import detect_line_end, end_line

FORM = "a transcript"
PLAIN = Reading(FORM, ("each line",), (), ("the lines between empty lines",))


class Block(NamedTuple):
    """One dialogue of a file."""

    first_line: int
    text: str
    turns: tuple[Turn, ...]
    turn_offsets: tuple[int, ...]  # Where each turn begins in the text.
    reading: Reading


def read_transcript(source: Source, options: ReadOptions) -> Iterator[Dialogue | InputError]:
    """Yield the dialogues of a text file."""
    document = source.document(options.encoding)
    lines = document.split_lines()
    transcript = find_speakers(lines)
    blocks = _split_at_labels(transcript, lines) if transcript.labels else _split_at_empty_lines(lines, source.label)
    layout = TextLayout("", document.encoding, document.byte_order_mark)
    for number, block in enumerate(blocks, start=1):
        origin = Origin("transcript", block.text, layout, block.turn_offsets)
        place = f"{source.label}, line {block.first_line + 1}"
        yield Dialogue(f"{source.label}:{number}", block.turns, place, origin=origin, reading=block.reading)


def cut_transcript(text: str, offset: int) -> str:
    """Return a dialogue's text without the turns from ``offset`` on. It ends in the same line ends as the whole."""
    lines = text[:offset].splitlines(keepends=True)
    while is_gap(lines[-1]):
        lines.pop()
    return "".join(lines).rstrip("\r\n") + text[len(text.rstrip("\r\n")) :]


def find_turn_offsets(cell: str) -> tuple[int, ...]:
    """Return where each turn begins in a field that holds one dialogue as text."""
    if TEMPLATE_START.match(cell):
        return tuple(mark.start() for mark in TEMPLATE_MARK.finditer(cell))
    lines = [f"{line}\n" for line in cell.strip().split("\n")]
    labels = find_speakers(lines).labels
    offsets = _find_offsets(lines, sorted({0, *labels}) if labels else range(len(lines)))
    return tuple(offset + len(cell) - len(cell.lstrip()) for offset in offsets)


def _find_offsets(lines: list[str], places: Iterable[int]) -> tuple[int, ...]:
    offsets = [0, *accumulate(map(len, lines))]
    return tuple(offsets[place] for place in places)


def _split_at_empty_lines(lines: list[str], label: str) -> Iterator[Block]:
    """Read a file that does not name its speakers throughout."""
    blocks = []
    for is_filled, places in groupby(range(len(lines)), lambda place: bool(lines[place].strip())):
        if is_filled:
            blocks.append(list(places))
    if len(blocks) > 1 and all(len(block) == 1 for block in blocks):
        raise InputError(
            f"{label}: an empty line follows every line, and an empty line ends a dialogue. "
            "Remove those inside each dialogue."
        )
    for block in blocks:
        block_lines = lines[block[0] : block[-1] + 1]
        transcript = find_speakers(block_lines)
        if transcript.labels:
            for found in _split_at_labels(transcript, block_lines):
                yield found._replace(first_line=block[0] + found.first_line)
        else:
            turns = tuple(read_speech(line.strip()) for line in transcript.lines)
            yield Block(block[0], "".join(block_lines), turns, _find_offsets(block_lines, range(len(turns))), PLAIN)


def _split_at_labels(transcript: Transcript, raw_lines: list[str]) -> Iterator[Block]:
    """Begin a dialogue at each title, and at each label that has more empty lines before it than most have."""
    lines, labels = transcript.lines, sorted(transcript.labels)
    first_filled = next(place for place, line in enumerate(lines) if line)
    titles = [line for line in lines[: labels[0]] if not is_gap(line)]
    gaps = {place: place - _skip_gaps(lines, place) for place in labels[1:]}
    usual_gap = median_low(gaps.values()) if gaps else 0

    starts = [first_filled]
    for before, place in pairwise(labels):
        title = _find_title(lines, before + 1, place, titles)
        if title is not None:
            starts.append(title)
        elif gaps[place] > usual_gap:
            starts.append(place)

    reading = Reading(
        FORM,
        text=("what follows each label",),
        speaker=quote(dict.fromkeys(label.name for label in transcript.labels.values())),
        dialogue=("parted by empty lines" if len(starts) > 1 else "the whole file",),
        left_out=tuple(f"the title {title}" for title in quote(titles[:1])),
        paragraphs=() if transcript.has_roles or usual_gap else _list_paragraphs(transcript, starts),
        other_labels=quote(transcript.other_labels),
    )
    for start, following in zip(starts, [*starts[1:], len(lines)], strict=True):
        end = following
        while not lines[end - 1]:
            end -= 1
        text = "".join(raw_lines[start:end])
        if usual_gap:  # What parts the dialogues must stay wider than what parts the turns.
            line_end = detect_line_end(text)
            text = end_line(text, line_end) + line_end * (usual_gap + 1)
        places = [place - start for place in range(start, end) if place in transcript.labels]
        yield Block(
            start, text, transcript.read_turns(start, end), _find_offsets(raw_lines[start:end], places), reading
        )


def _list_paragraphs(transcript: Transcript, starts: list[int]) -> tuple[str, ...]:
    """Name the lines that follow a gap and open no turn. They may be dialogues without labels."""
    lines, openings = transcript.lines, {*transcript.labels, *starts}
    found = []
    for place in range(min(transcript.labels) + 1, len(lines)):
        if not lines[place - 1] and not is_gap(lines[place]) and place not in openings:
            found.append(f"line {place + 1}")
    return tuple(found)


def _skip_gaps(lines: list[str], place: int) -> int:
    """Return the index at which the empty lines before ``place`` begin."""
    while is_gap(lines[place - 1]):
        place -= 1
    return place


def _find_title(lines: list[str], start: int, label: int, titles: list[str]) -> int | None:
    """Return the index of a line shortly before a label that is a heading, or a title like the file's first."""

    def outline(line: str) -> list[str]:
        return re.sub(r"\d+", "0", line).split()[:2]

    end = _skip_gaps(lines, label)
    for place in range(max(start, end - MAX_TITLE_LINES), end):
        if titles and outline(lines[place]) == outline(titles[0]):
            return place
    return end - 1 if end > start and re.match("#{1,6} ", lines[end - 1]) else None
