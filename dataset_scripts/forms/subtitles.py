"""Turns subtitle cues into utterances, and groups them into dialogues."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ..dialogue import Dialogue, Origin
from ..errors import InputError
from ..messages import Turn
from ..options import ReadOptions
from ..source import Sample, Source, TextLayout
from .subtitle_cues import TIMING, Cue, Voice, read_cues

SOUNDS = re.compile(r"\[[^\[\]]*\]|\([^()]*\)|\{[^{}]*\}|[♪♫]+|(?<!\S)#(?!\S)")
DASH = re.compile(r"\s*(?:[-‐–—]+(?!\d)|>>)\s*")
INNER_DASH = re.compile(r"(?<=[.?!…\"]) +(?=[-‐–—] ?[^\W\d])")
LABEL = re.compile(r"([A-Z][A-Z\d.' ]{1,24}?) ?:(?:\s+|$)")
# Any name, as in a meeting's captions.
NAME_LABEL = re.compile(r"([^\W\d_][\w.,'’-]*(?: [\w.,|'’-]+){0,4}) ?[:：](?:\s+|$|(?<=：))")
BRACKETED_NAME = re.compile(r"^\[(\w[\w ]{0,30})\]:", re.MULTILINE)
SENTENCE_END = re.compile(r"(?:[.?!…:。｡？！؟۔।॥։።፧။។\u037e]|--|[–—])[\"'’”»」』]*$")
ABBREVIATION = re.compile(r"\b(?:Mr|Mrs|Ms|Dr|St)\.$")
TIMED_WORD = re.compile(r"<\d\d:\d\d:\d\d\.\d+><c")
ELLIPSES = ("...", "…")
CONTINUATION_SECONDS = 3.0  # After a longer gap, a sentence without a full stop has ended all the same.
LEAST_SIGN_SHARE = 0.05  # If fewer cues end with a mark or begin in lower case, nothing shows that a sentence runs on.


class _Style(NamedTuple):
    """How a file's cues are written."""

    label: re.Pattern[str]  # Matches a speaker's name.
    is_scrolling: bool  # Automatic captions, which time each word, show the line before each cue again.
    runs_on: bool  # Whether a cue without a closing mark goes on in the next.


def looks_like_subtitles(sample: Sample, options: ReadOptions) -> bool:
    """Tell whether a file starts with WebVTT's signature, or has a timing among its first lines."""
    return _has_vtt_signature(sample.text) or any(map(TIMING.fullmatch, sample.lines[:10]))


def _has_vtt_signature(text: str) -> bool:
    return text.lstrip().startswith("WEBVTT")


def read_subtitles(source: Source, options: ReadOptions) -> Iterator[Dialogue | InputError]:
    """Yield the dialogues of SRT or WebVTT. A new one starts after ``options.pause`` seconds without speech."""
    document = source.document(options.encoding)
    is_vtt = _has_vtt_signature(document.text) or source.suffix == ".vtt"
    head, found = read_cues(document, source.label, is_vtt)
    cues = []
    for cue in found:
        if isinstance(cue, InputError):
            yield cue
        else:
            cues.append(cue)

    style = _find_style(cues, is_scrolling=is_vtt and bool(TIMED_WORD.search(document.text)))
    format_name = "vtt" if is_vtt else "srt"
    layout = TextLayout(head, document.encoding, document.byte_order_mark)
    for number, scene in enumerate(_split_at_pauses(cues, options.pause), start=1):
        origin = Origin(format_name, "".join(cue.stored for cue in scene), layout)
        place = f"{source.label}, line {scene[0].line}"
        yield Dialogue(f"{source.label}:{number}", _join_cues(scene, style), place, origin=origin)


def _find_style(cues: list[Cue], *, is_scrolling: bool) -> _Style:
    texts = [" ".join(_remove_sounds(voice.text).split()) for cue in cues for voice in cue.voices]
    named = sum(bool(NAME_LABEL.match(text)) for text in texts)
    closed = sum(bool(SENTENCE_END.search(text[-8:])) for text in texts)
    label = NAME_LABEL if named > 1 and 2 * named > len(texts) else LABEL
    in_lower_case = sum(text[:1].islower() for text in texts)
    return _Style(label, is_scrolling, is_scrolling or max(closed, in_lower_case) >= LEAST_SIGN_SHARE * len(texts))


def _split_at_pauses(cues: list[Cue], pause: float) -> list[list[Cue]]:
    """Group the cues into scenes. There are none if nobody speaks in any cue."""
    scenes: list[list[Cue]] = [[]]
    last_spoken: Cue | None = None
    for cue in cues:
        if _split_cue(cue, [], LABEL):
            # Time also jumps back, where two parts of a film were joined into one file.
            if last_spoken and max(cue.start - last_spoken.end, last_spoken.start - cue.start) > pause:
                scenes.append([])
            last_spoken = cue
        scenes[-1].append(cue)
    return scenes if last_spoken else []


def _join_cues(cues: list[Cue], style: _Style) -> tuple[Turn, ...]:
    """Return the utterances of a scene, in which a sentence that runs over several cues is one."""
    turns: list[Turn] = []
    shown: list[str] = []
    for cue in cues:
        cue_turns = _split_cue(cue, shown, style.label)
        if style.is_scrolling:
            shown = [line.strip() for voice in cue.voices for line in voice.text.split("\n")]
        if cue_turns and turns and _continues_sentence(turns[-1], cue_turns[0], style):
            turns[-1] = _join_turns(turns[-1], cue_turns.pop(0))
        turns += cue_turns
    return tuple(turns)


def _split_cue(cue: Cue, shown: list[str], label_pattern: re.Pattern[str]) -> list[Turn]:
    """Return the utterances of one cue, without the lines in ``shown``, which the cue before left on screen."""
    return [turn for voice in cue.voices for turn in _split_voice(cue, voice, shown, label_pattern)]


def _split_voice(cue: Cue, voice: Voice, shown: list[str], label_pattern: re.Pattern[str]) -> list[Turn]:
    new_lines = [line for line in voice.text.split("\n") if line.strip() not in shown]
    speech = _remove_sounds("\n".join(new_lines))
    turns: list[Turn] = []
    for text in _split_at_dashes(speech):
        dash = DASH.match(text)
        if dash:
            text = text[dash.end() :]
        text = " ".join(text.split())
        speaker = voice.speaker
        label = (LABEL if voice.speaker else label_pattern).match(text)
        if label:
            speaker = label[1]
            text = text[label.end() :]
        if dash or label or not turns:
            turns.append(Turn(text, speaker, start=cue.start, end=cue.end, dash=bool(dash)))
        else:
            turns[-1] = turns[-1]._replace(text=f"{turns[-1].text} {text}".strip())
    return [turn for turn in turns if any(map(str.isalnum, turn.text))]


def _remove_sounds(text: str) -> str:
    return SOUNDS.sub(" ", BRACKETED_NAME.sub(r"\1:", text))


def _split_at_dashes(speech: str) -> Iterator[str]:
    """Yield each line. One that starts with a dash is split again where another speaker's dash follows."""
    for line in speech.split("\n"):
        if DASH.match(line):
            yield from INNER_DASH.split(line)
        else:
            yield line


def _continues_sentence(before: Turn, turn: Turn, style: _Style) -> bool:
    """Tell whether a cue's first turn goes on with the last sentence of the cue before it."""
    if turn.dash or (turn.speaker and turn.speaker != before.speaker):
        return False
    if (turn.start or 0) - (before.end or 0) > CONTINUATION_SECONDS:
        return False
    if not (style.runs_on or turn.speaker):
        return False
    if before.text.endswith(ELLIPSES):
        return turn.text.startswith(ELLIPSES) or turn.text[0].islower()
    ending = before.text[-8:]
    return not SENTENCE_END.search(ending) or bool(ABBREVIATION.search(ending))


def _join_turns(before: Turn, rest: Turn) -> Turn:
    """Join the two parts of a sentence, without the ellipses that marked the break."""
    opening = before.text
    if opening.endswith(ELLIPSES):
        opening = opening.rstrip(".…")
    closing = rest.text.lstrip(".… ")
    return before._replace(text=f"{opening} {closing}", end=rest.end)
