"""Reads WhatsApp's text exports, and other logs in which every message opens with its date and time."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from ..dialogue import Dialogue, Origin
from ..errors import InputError
from ..limits import MAX_TURNS
from ..messages import Turn, mark_unspoken, read_speech
from ..options import ReadOptions
from ..reading import Reading, quote
from ..source import Sample, Source, TextLayout

MARKS = "\u200e\u200f\u202a\u202b\u202c"  # They set the direction of the text, and cannot be seen.
DATE = rf"\d{{1,4}}[{MARKS}]?[./-] ?\d{{1,2}}[{MARKS}]?[./-] ?\d{{1,4}}\.?"
# A word before or after the figures may say "at" or "in the evening", in any language.
TIME = r"(?:[^\W\d_]{1,5}\.?\s?)?\d\d?[:.]\d\d(?:[:.]\d\d)?(?:\s?[^\W\d_]{1,10}\.?){0,3}\s?"
MOMENT = rf"(?P<date>{DATE})[,،]?\s{{1,2}}{TIME}|{TIME},\s(?P<late_date>{DATE})"
STAMPED = re.compile(rf"[{MARKS}]*(?P<bracket>\[)?(?:{MOMENT})(?(bracket)\]|\s?[-–])\s(?P<rest>.*)", re.DOTALL)
SENDER = re.compile(r"(?P<name>[^:\"“]{1,60}):(?:\s|$)(?P<text>.*)", re.DOTALL)
LOG_DATE = re.compile(r"\d{4}-\d\d-\d\d")
MAX_NAME_WORDS = 6
# What stands in for a picture, a call or a deleted message. iOS opens all such text with a mark.
PLACEHOLDER = re.compile(
    r"\u200e.*|.* • \u200e?\d+ \w+( \u200e.*)?|<[^<>]+>|null|[A-Z]{3}-\d{8}-WA\d+\.\w+ \([^()]+\)|.+ \(file attached\)"
    r"|Missed (group )?(voice|video) call|location: https://\S+|(This message was deleted|You deleted this message)\.?"
)
INLINE_NOTE = re.compile(r"(\u200e<[^<>]*>| <[^\W\d]+( [^\W\d]+){1,5}\.?>|\u200e\w+ omitted)$")


class _Message(NamedTuple):
    line: int
    date: str
    lines: list[str]  # As in the file.
    follows_gap: bool


def looks_like_whatsapp(sample: Sample, options: ReadOptions) -> bool:
    """Tell whether a file opens with a stamp, and several lines have one and a sender."""
    lines = sample.head.decode("utf-8-sig", "ignore").splitlines() if b"\0" not in sample.head else sample.lines
    matches = [STAMPED.match(line) for line in lines if line.strip()]
    stamped = [match for match in matches if match]
    return len(stamped) > 1 and bool(matches[0]) and any(SENDER.match(match["rest"]) for match in stamped)


def read_whatsapp(source: Source, options: ReadOptions) -> Iterator[Dialogue | InputError]:
    """Yield the chat as one dialogue or, if it is too long for one, as a dialogue for each day."""
    document = source.document(options.encoding)
    messages = _split_messages(document.split_lines(), source.label)
    blocks: list[list[_Message]] = []
    # In an export, an empty line belongs to the message before it. In another log it may part two dialogues.
    is_log = all(LOG_DATE.fullmatch(message.date) for message in messages)
    has_parts = is_log and not all(message.follows_gap for message in messages[1:])
    for message in messages:
        if not blocks or (message.follows_gap and has_parts):
            blocks.append([])
        blocks[-1].append(message)
    unit = "the whole file" if len(blocks) == 1 else "parted by empty lines"
    if any(len(block) > MAX_TURNS for block in blocks):
        blocks, unit = [list(day) for _, day in groupby(messages, lambda message: message.date)], "each day"

    form = "a log with time stamps" if is_log else "a WhatsApp export"
    layout = TextLayout("", document.encoding, document.byte_order_mark)
    for number, block in enumerate(blocks, start=1):
        turns = mark_unspoken([turn for turn in map(_read_message, block) if turn])
        speakers = quote(dict.fromkeys(turn.speaker for turn in turns))
        reading = Reading(form, ("each message, without notices and media",), speakers, (unit,))
        origin = Origin("transcript", "".join(line for message in block for line in message.lines), layout)
        place = f"{source.label}, line {block[0].line}"
        yield Dialogue(f"{source.label}:{number}", turns, place, origin=origin, reading=reading)


def _split_messages(lines: list[str], label: str) -> list[_Message]:
    messages: list[_Message] = []
    for number, line in enumerate(lines, start=1):
        if stamp := STAMPED.match(line):
            follows_gap = number > 1 and not lines[number - 2].strip()
            messages.append(_Message(number, stamp["date"] or stamp["late_date"], [line], follows_gap))
        elif messages:
            messages[-1].lines.append(line)
        elif line.strip():
            raise InputError(f"{label}, line {number}: no date and time open it. Use --input-format transcript.")
    return messages


def _read_message(message: _Message) -> Turn | None:
    """Return a message's turn, or ``None`` if it is one of the app's notices."""
    first, *others = (line.rstrip("\r\n") for line in message.lines)
    stamp = STAMPED.match(first)
    sent = SENDER.match(stamp["rest"]) if stamp else None
    if sent is None or sum(word[0].isalpha() for word in sent["name"].split()) > MAX_NAME_WORDS:
        return None
    speaker = sent["name"].strip(f"{MARKS}~ \u202f")
    opening = sent["text"].strip()
    is_placeholder = bool(PLACEHOLDER.fullmatch(opening))
    text = INLINE_NOTE.sub("", "\n".join(others if is_placeholder else [opening, *others]).strip()).strip()
    if not text:
        return Turn("", speaker, has_other_content=True)
    return read_speech(text, speaker)
