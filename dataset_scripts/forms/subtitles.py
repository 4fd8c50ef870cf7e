"""From subtitle cues to utterances and dialogues."""

import re
from collections.abc import Iterator

from ..dialogue import Dialogue, Origin
from ..errors import InputError
from ..messages import Turn
from ..options import ReadOptions
from ..source import Source, TextLayout
from .subtitle_cues import Cue, read_cues

SOUNDS = re.compile(r"\[[^\[\]]*\]|\([^()]*\)|\{[^{}]*\}|[♪♫]+|(?<!\S)#(?!\S)")
DASH = re.compile(r"\s*(?:[-‐–—]+(?!\d)|>>)\s*")
INNER_DASH = re.compile(r"(?<=[.?!…\"]) +(?=[-‐–—] ?[^\W\d])")
LABEL = re.compile(r"([A-Z][A-Z\d.' ]{1,24}?) ?:(?:\s+|$)")
SENTENCE_END = re.compile(r"(?:[.?!…:。？！؟]|--|[–—])[\"'’”»]*$")
ABBREVIATION = re.compile(r"\b(?:Mr|Mrs|Ms|Dr|St)\.$")
ELLIPSES = ("...", "…")
CONTINUATION_SECONDS = 3.0  # After a longer gap, a sentence without a full stop has ended all the same.


def _turns_of(cue: Cue, shown: list[str]) -> list[Turn]:
    """The utterances of one cue. ``shown`` holds the lines that are still on screen from the cue before."""
    turns: list[Turn] = []
    lines = [line for line in cue.text.split("\n") if line.strip() not in shown]
    for line in SOUNDS.sub(" ", "\n".join(lines)).split("\n"):
        for part in INNER_DASH.split(line) if DASH.match(line) else [line]:
            dash = DASH.match(part)
            part = " ".join(part[dash.end() if dash else 0 :].split())
            label = LABEL.match(part)
            if dash or label or not turns:
                speaker = label[1] if label else cue.speaker
                turns.append(
                    Turn(part[label.end() if label else 0 :], speaker, None, True, cue.start, cue.end, bool(dash))
                )
            else:
                turns[-1] = turns[-1]._replace(text=f"{turns[-1].text} {part}".strip())
    return [turn for turn in turns if any(map(str.isalnum, turn.text))]


def _continues(before: Turn, turn: Turn) -> bool:
    """Whether a cue goes on with the sentence of the cue before it."""
    if turn.dash or (turn.speaker and turn.speaker != before.speaker):
        return False
    if (turn.start or 0) - (before.end or 0) > CONTINUATION_SECONDS:
        return False
    if before.text.endswith(ELLIPSES):
        return turn.text.startswith(ELLIPSES) or turn.text[0].islower()
    ending = before.text[-8:]
    return not SENTENCE_END.search(ending) or bool(ABBREVIATION.search(ending))


def _utterances(cues: list[Cue], rolls: bool) -> tuple[Turn, ...]:
    turns: list[Turn] = []
    shown: list[str] = []
    for cue in cues:
        own = _turns_of(cue, shown)
        shown = [line.strip() for line in cue.text.split("\n")] if rolls else []
        if own and turns and _continues(turns[-1], own[0]):
            rest = own.pop(0)
            text = f"{turns[-1].text.rstrip('.…') if turns[-1].text.endswith(ELLIPSES) else turns[-1].text} "
            turns[-1] = turns[-1]._replace(text=text + rest.text.lstrip(".… "), end=rest.end)
        turns += own
    return tuple(turns)


def read_subtitles(source: Source, options: ReadOptions) -> Iterator[Dialogue | InputError]:
    """A new dialogue starts after ``options.pause`` seconds in which nobody speaks."""
    document = source.document(options.encoding)
    is_vtt = document.text.lstrip().startswith("WEBVTT") or source.suffix == ".vtt"
    head, found = read_cues(document, source.label, is_vtt)
    scenes: list[list[Cue]] = [[]]
    last_spoken: Cue | None = None
    for cue in found:
        if isinstance(cue, InputError):
            yield cue
            continue
        if _turns_of(cue, []):
            # Time also jumps back, where two parts of a film were joined into one file.
            if last_spoken and max(cue.start - last_spoken.end, last_spoken.start - cue.start) > options.pause:
                scenes.append([])
            last_spoken = cue
        scenes[-1].append(cue)

    # Automatic captions scroll: each cue shows the line before it again. They time each word.
    rolls = is_vtt and bool(re.search(r"<\d\d:\d\d:\d\d\.\d+><c", document.text))
    layout = TextLayout(head, document.encoding, document.byte_order_mark)
    for number, scene in enumerate(scenes if last_spoken else [], start=1):
        origin = Origin("vtt" if is_vtt else "srt", "".join(cue.stored for cue in scene), layout)
        place = f"{source.label}, line {scene[0].line}"
        yield Dialogue(f"{source.label}:{number}", _utterances(scene, rolls), place, origin=origin)
