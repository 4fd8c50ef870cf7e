"""The cues of SRT and WebVTT files.

The libraries silently skip or merge a cue that they do not understand. So the file is cut at its timing lines
here, each of which must be accounted for, and a library reads each cue's times and markup.
"""

import html
import io
import re
from collections.abc import Iterator
from typing import NamedTuple

import pysubs2
import webvtt
from webvtt.errors import MalformedCaptionError

from ..errors import InputError
from ..source import Document

TIME = r"-?(?:\d+: ?)?-?\d+: ?-?\d+(?:[,.:] ?-?\d+)?"
TIMING = re.compile(rf"\s*({TIME})\s*(?:-+ ?>|[–—]+>|→)\s*({TIME})(?:\s.*)?", re.DOTALL)
BROKEN_TIMING = re.compile(r"\s*\d+:\d\S*\s*(?:-+>|\S*\s+\d+:\d\d:\d\d[,.]\d)|.*->\s*\d+: ?\d+: ?\d")
VTT_BLOCK = re.compile(r"(NOTE|STYLE|REGION)(\s|$)")


class Cue(NamedTuple):
    line: int
    start: float
    end: float
    text: str
    speaker: str | None
    stored: str  # As in the file, with its number and the empty lines after it.


def _time_stamp(text: str) -> str:
    """``hh:mm:ss.mmm`` from the spellings that subtitle tools produce. A time before the start is zero."""
    if "-" in text:
        return "00:00:00.000"
    clock, _, fraction = re.sub(r",|(?<=:\d\d:\d\d):", ".", text.replace(" ", "")).partition(".")
    total = sum(int(part) * 60**power for power, part in enumerate(reversed(clock.split(":"))))
    return f"{total // 3600:02}:{total // 60 % 60:02}:{total % 60:02}.{fraction[:3].ljust(3, '0')}"


def _read_srt(timing: str, body: list[str]) -> tuple[float, float, str, None]:
    # The dot keeps a last line that is a number from being taken for the next cue's number.
    (event,) = pysubs2.SSAFile.from_string(f"1\n{timing}\n" + "\n".join([*body, "."]), format_="srt")
    return event.start / 1000, event.end / 1000, event.plaintext.removesuffix("."), None


def _read_vtt(timing: str, body: list[str]) -> tuple[float, float, str, str | None]:
    since, until = timing.split(" --> ")
    caption = webvtt.Caption(since, until, body)
    start, end = (stamp.in_seconds() + stamp.milliseconds / 1000 for stamp in (caption.start_time, caption.end_time))
    return start, end, caption.text, caption.voice


def _first_line(lines: list[str], timing: int, is_vtt: bool) -> int:
    """Where a cue begins: at its number or its WebVTT name, if it has one."""
    label = lines[timing - 1].strip("\ufeff \t\r\n") if timing else ""
    stands_alone = timing < 2 or not lines[timing - 2].strip()
    is_name = is_vtt and timing > 1 and stands_alone and bool(label)
    return timing - 1 if is_name or (label.isdigit() and (stands_alone or not is_vtt)) else timing


def _body(lines: list[str], is_vtt: bool) -> list[str]:
    body, in_note, after_gap = [], False, False
    for line in map(str.strip, lines):
        in_note = bool(line) and (in_note or (is_vtt and after_gap and bool(VTT_BLOCK.match(line))))
        after_gap = not line
        if line and not in_note:
            body.append(line)
    return body


def read_cues(document: Document, label: str, is_vtt: bool) -> tuple[str, Iterator[Cue | InputError]]:
    """The text before the first cue, and the cues."""
    lines = io.StringIO(document.text, newline="").readlines()
    timings = [index for index, line in enumerate(lines) if TIMING.fullmatch(line) or BROKEN_TIMING.match(line)]
    if not timings and document.text.strip():
        raise InputError(f"{label}: no cues. Each needs a timing line such as 00:00:01,000 --> 00:00:03,000.")
    firsts = [*(_first_line(lines, timing, is_vtt) for timing in timings), len(lines)]

    def cues() -> Iterator[Cue | InputError]:
        for timing, first, following in zip(timings, firsts, firsts[1:], strict=False):
            try:
                if not (match := TIMING.fullmatch(lines[timing])):
                    raise ValueError
                times = " --> ".join(map(_time_stamp, match.groups()))
                start, end, text, speaker = (_read_vtt if is_vtt else _read_srt)(
                    times, _body(lines[timing + 1 : following], is_vtt)
                )
            except (ValueError, MalformedCaptionError):
                yield InputError(
                    f"{label}, line {timing + 1}: not a timing like 00:00:01,000 --> 00:00:03,000. Mend it."
                )
            else:
                yield Cue(timing + 1, start, end, html.unescape(text), speaker, "".join(lines[first:following]))

    return "".join(lines[: firsts[0]]), cues()
