"""Reads the cues of SRT and WebVTT files.

The libraries silently skip or merge a cue that they do not understand. So the file is cut at its timing lines
here, each of which must be accounted for, and a library reads each cue's times and markup. WebVTT needs
webvtt-py, because pysubs2 drops the speaker of a voice tag and takes a line with two time stamps for a new cue.
"""

import html
import re
from collections.abc import Iterator
from typing import NamedTuple

from ..errors import InputError
from ..source import Document

TIME = r"-?(?:\d+: ?)?-?\d+: ?-?\d+(?:[,.:] ?-?\d+)?"
TIMING = re.compile(rf"\s*({TIME})\s*(?:-+ ?>|[–—]+>|→)\s*({TIME})(?:\s.*)?", re.DOTALL)
BROKEN_TIMING = re.compile(r"\s*\d+:\d\S*\s*(?:-+>|\S*\s+\d+:\d\d:\d\d[,.]\d)|.*->\s*\d+: ?\d+: ?\d")
DECIMAL_MARK = re.compile(r",|(?<=:\d\d:\d\d):")
VOICE_TAG = re.compile(r"(?=<v[ .])")
VTT_BLOCK = re.compile(r"(NOTE|STYLE|REGION)(\s|$)")


class Voice(NamedTuple):
    """What one speaker says in a cue."""

    text: str
    speaker: str | None = None


class Cue(NamedTuple):
    """The text that is shown between two times, which are in seconds."""

    line: int  # The number of its timing line.
    start: float
    end: float
    voices: list[Voice]
    stored: str  # As in the file, with its number and the empty lines after it.


class _Caption(NamedTuple):
    """What a library reads from one cue."""

    start: float
    end: float
    voices: list[Voice]


def read_cues(document: Document, label: str, is_vtt: bool) -> tuple[str, Iterator[Cue | InputError]]:
    """Return the text before the first cue, and the cues, with an error in place of each whose timing is broken.

    Args:
        document: The file's text.
        label: Names the file in errors.
        is_vtt: Whether the file is WebVTT. Otherwise it is SRT.
    """
    lines = document.split_lines()
    timings = [index for index, line in enumerate(lines) if TIMING.fullmatch(line) or BROKEN_TIMING.match(line)]
    if not timings and document.text.strip():
        raise InputError(f"{label}: no cues. Each needs a timing line such as 00:00:01,000 --> 00:00:03,000.")
    boundaries = [_find_cue_start(lines, timing, is_vtt) for timing in timings]
    boundaries.append(len(lines))

    def parse_cues() -> Iterator[Cue | InputError]:
        for timing, first, following in zip(timings, boundaries, boundaries[1:], strict=False):
            try:
                caption = _parse_caption(lines[timing], lines[timing + 1 : following], is_vtt)
            except ValueError:
                yield InputError(
                    f"{label}, line {timing + 1}: not a timing like 00:00:01,000 --> 00:00:03,000. Mend it."
                )
            else:
                stored = "".join(lines[first:following])
                voices = [Voice(html.unescape(text), speaker) for text, speaker in caption.voices]
                yield Cue(timing + 1, caption.start, caption.end, voices, stored)

    return "".join(lines[: boundaries[0]]), parse_cues()


def _find_cue_start(lines: list[str], timing: int, is_vtt: bool) -> int:
    """Return the index of a cue's number or WebVTT name if it has one, and otherwise that of its timing line."""
    if timing == 0:
        return timing
    above = lines[timing - 1].strip("\ufeff \t\r\n")
    if is_vtt and timing > 1:  # The first line of WebVTT is its signature, and never a name.
        follows_gap = not lines[timing - 2].strip()
        is_label = bool(above) and follows_gap
    else:
        is_label = above.isdigit()
    return timing - 1 if is_label else timing


def _parse_caption(timing_line: str, lines: list[str], is_vtt: bool) -> _Caption:
    """Read one cue, or raise a ``ValueError`` if its timing is broken."""
    match = TIMING.fullmatch(timing_line)
    if not match:
        raise ValueError(timing_line)
    start, end = map(_normalise_time, match.groups())
    body = _select_body(lines, is_vtt)
    if is_vtt:
        return _parse_vtt(start, end, body)
    return _parse_srt(start, end, body)


def _normalise_time(text: str) -> str:
    """Turn the spellings that subtitle tools produce into ``hh:mm:ss.mmm``. A negative time becomes zero."""
    if "-" in text:
        return "00:00:00.000"
    clock, _, fraction = DECIMAL_MARK.sub(".", text.replace(" ", "")).partition(".")
    seconds = 0
    for part in clock.split(":"):
        seconds = seconds * 60 + int(part)
    minutes, seconds = divmod(seconds, 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours:02}:{minutes:02}:{seconds:02}.{fraction[:3].ljust(3, '0')}"


def _select_body(lines: list[str], is_vtt: bool) -> list[str]:
    """Return the lines of text, without empty lines and WebVTT's NOTE, STYLE and REGION blocks."""
    body = []
    in_block = after_gap = False
    for line in map(str.strip, lines):
        if not line:
            in_block = False
        elif is_vtt and after_gap and VTT_BLOCK.match(line):
            in_block = True
        elif not in_block:
            body.append(line)
        after_gap = not line
    return body


def _parse_srt(start: str, end: str, body: list[str]) -> _Caption:
    import pysubs2

    # The dot keeps a last line that is a number from being taken for the next cue's number.
    cue = "\n".join(["1", f"{start} --> {end}", *body, "."])
    (event,) = pysubs2.SSAFile.from_string(cue, format_="srt")
    return _Caption(event.start / 1000, event.end / 1000, [Voice(event.plaintext.removesuffix("."))])


def _parse_vtt(start: str, end: str, body: list[str]) -> _Caption:
    import webvtt
    from webvtt.errors import MalformedCaptionError

    # The library knows one voice a cue.
    pieces = list(filter(str.strip, VOICE_TAG.split("\n".join(body)))) or [""]
    try:
        captions = [webvtt.Caption(start, end, piece.strip().split("\n")) for piece in pieces]
    except MalformedCaptionError as error:
        raise ValueError(str(error)) from error
    caption = captions[0]
    start_seconds = caption.start_time.in_seconds() + caption.start_time.milliseconds / 1000
    end_seconds = caption.end_time.in_seconds() + caption.end_time.milliseconds / 1000
    return _Caption(start_seconds, end_seconds, [Voice(piece.text, piece.voice) for piece in captions])
