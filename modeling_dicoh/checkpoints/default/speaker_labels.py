# Generated from dataset_scripts/speaker_labels.py by scripts/ship.py. Do not edit.
"""Reads text in which a label such as ``Ann:`` opens each turn.

The pipeline gets a copy of this module, so it imports only the standard library and the module that reads messages.
"""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from .messages import UNSPOKEN_ROLES, Turn, is_visible, mark_unspoken, read_speech, role_of

COLOUR_CODE = re.compile(r"\x1b\[[\d;]*m")
TIME_STAMP = r"[\[(][\d\s:.,/apmAPMTZ+-]+[\])]\s*|\d\d?:\d\d(?::\d\d)?(?: ?[AaPp][Mm])?\s+(?:-\s+)?"
TIME_STAMP += r"|\d{4}-\d\d-\d\d[ T][\d:.,+Z]+\s+"
NAME = r"[^\W\d_][\w.'’#()-]{0,40}(?:\s[\w.'’#()-]{1,40}){0,3}|\d+"
# A name is up to four words and a colon, perhaps in Markdown. The colons of "https://" and "10:30" end none.
LABEL = re.compile(
    rf"\s{{0,40}}(?:#{{1,6}} )?(?:{TIME_STAMP})?(?P<bold>\*\*|__)?\[?(?P<name>{NAME})\]?(?: ?(?:{TIME_STAMP}))?"
    r"(?:(?P=bold))?\s?[:：](?!//|(?<=\d:)\d)(?:(?P=bold))?(?P<text>.*)"
)
HEADING = re.compile(r"(?:#{1,6} |\*\*)\W{0,4}(?P<name>\w+)(?:\*\*)?")  # It is a label only if it names a role.
# Other styles, which count only where a whole text keeps to one of them and its names recur.
OTHER_LABELS = (
    rf"(?:[-*>]|\d+\.) (?:\*\*)?(?P<name>{NAME})(?:\*\*)?:(?:\*\*)?(?P<text> .*)",  # In a list or a quotation.
    r"[\d:]+\s+From (?P<name>.{1,40}?)(?: to .{1,40}?)? ?:(?P<text>.*)",  # Zoom's chat.
    r"\[?(?P<name>[^\W\d][^\[\]:]{0,40}?)\]?\s+\[?\d\d?:\d\d(?::\d\d)?(?: ?[AP]M)?\]?(?P<text>)",  # Above the text.
    r"(?:\[[\d:]+\] )?<(?P<name>[\w -]{1,30})>(?P<text> .*)",  # IRC.
    r"(?P<name>[^\s:][^:]{0,40}):(?P<text> .*)",
)
# A chat that was rendered for training, with ChatML's marks or with "###" in the middle of lines.
TEMPLATE_START = re.compile(r"\s*(<\|im_start\|>|### ?Human:)")
TEMPLATE_MARK = re.compile(r"<\|im_start\|>(\w+)\n|### ?(Human|Assistant):")
FENCE = re.compile(r"(?:^\s*|: )(?:```|~~~)(?P<language>[\w+#-]*)$")
RULE = re.compile(r"\s*([-=*_])\1{2,}")
LIST_ITEM = re.compile(r"\s*([-*•|>]|\d+[.)])\s|\s{2}|\t")
# Words that stand before a colon inside a turn, or above a transcript.
NOT_A_NAME = re.compile(
    r"(step|note|tip|warning|example|option|part|summary|p\.?s\.?|n\.?b\.?|date|title|subject|topic|participants"
    r"|time|location|duration|source|tags|url)"
    r"( \d+)?",
    re.IGNORECASE,
)
SIDES = dict.fromkeys(("you", "me", "customer", "client", "visitor"), "user") | dict.fromkeys(
    ("claude", "gemini", "copilot", "cursor", "agent", "operator", "support", "manager", "supervisor"), "assistant"
)
MAX_TITLE_LINES = 5
LEAST_LABELLED_SHARE = 0.05


class Label(NamedTuple):
    """The name that opens a line, and the rest of that line."""

    name: str
    text: str


class Transcript(NamedTuple):
    """Lines, and which of them open a turn."""

    lines: list[str]  # Without their ends and colour codes.
    labels: dict[int, Label]  # By the index of the line. Empty if the text does not name its speakers.
    other_labels: list[str]  # Those that were taken for part of a turn.
    has_roles: bool  # Whether it is a chat between a user and an assistant.

    def read_turns(self, start: int, end: int) -> tuple[Turn, ...]:
        """Return the turns that open in a range of lines. Each lasts until the next."""
        places = [place for place in range(start, end) if place in self.labels]
        turns = []
        for place, following in zip(places, [*places[1:], end], strict=True):
            name, opening = self.labels[place]
            rest = self.lines[place + 1 : following]
            while rest and is_gap(rest[-1]):
                rest.pop()
            turns.append(read_speech("\n".join([opening, *rest]).strip(), name))
        return mark_unspoken(turns)


def is_gap(line: str) -> bool:
    """Tell whether a line is empty, or is a rule such as ``---``."""
    return not line.strip() or bool(RULE.fullmatch(line))


def split_lines(text: str) -> list[str]:
    """Return the lines of one dialogue. In a rendered chat, each role's mark becomes a label at the start of one."""
    if TEMPLATE_START.match(text):
        text = TEMPLATE_MARK.sub(lambda mark: f"\n{mark[1] or mark[2]}: ", text).replace("<|im_end|>", "")
    return text.split("\n")


def read_dialogue_text(text: str) -> tuple[Turn, ...]:
    """Read one dialogue: by its labels if it names its speakers, and otherwise as one utterance a line."""
    lines = split_lines(text)
    transcript = find_speakers(lines)
    if not transcript.labels:
        # A blank line keeps its place, but is nobody's empty reply.
        return tuple(read_speech(line) if is_visible(line) else Turn(line, spoken=False) for line in lines)
    turns = transcript.read_turns(0, len(lines))
    if preamble := "\n".join(transcript.lines[: min(transcript.labels)]).strip():
        return (Turn(preamble, spoken=False), *turns)
    return turns


def find_speakers(raw_lines: Sequence[str]) -> Transcript:
    """Find the lines that open with a speaker's label.

    Outside code and any header, the speakers are the roles if it is a chat with an assistant; failing that, the
    names before colons; and failing that, those in one of ``OTHER_LABELS``.
    """
    lines = [COLOUR_CODE.sub("", line).rstrip() for line in raw_lines]
    code, body = _find_code(lines), _skip_header(lines)
    places = [place for place in range(body, len(lines)) if place not in code]
    candidates = {place: label for place in places if (label := _match_label(lines[place]))}

    labels = _choose_roles(candidates, lines, body)
    has_roles = bool(labels)
    labels = labels or _choose_names(candidates, lines, code, body) or _match_other_style(lines, places)
    others = [
        label.name for place, label in candidates.items() if labels and place > min(labels) and place not in labels
    ]
    return Transcript(lines, labels, list(dict.fromkeys(others)), has_roles)


def _skip_header(lines: list[str]) -> int:
    """Return the index of the line after Markdown's front matter, or after a first block that opens like "Date:"."""
    if lines and lines[0] == "---" and "---" in lines[1:]:
        end = lines.index("---", 1)
        return end + 1 if not any(_get_side(line.partition(":")[0]) == "user" for line in lines[:end]) else 0
    end = next((place for place, line in enumerate(lines) if is_gap(line)), len(lines))
    labels = [label.name for label in map(_match_label, lines[:end]) if label]
    is_header = labels and NOT_A_NAME.fullmatch(labels[0]) and len(set(labels)) == len(labels)
    has_speakers = len({_get_side(name) for name in labels} & {"user", "assistant"}) > 1
    return end if is_header and not has_speakers and _count_filled(lines[end:]) > 1 else 0


def _choose_roles(candidates: dict[int, Label], lines: list[str], body: int) -> dict[int, Label]:
    """Return the labels of a chat with an assistant, whose answers are full of other lines like "Cost: low"."""
    sides = {place: _get_side(label.name) for place, label in candidates.items()}
    roles = [place for place, side in sides.items() if side]
    if not {"user", "assistant"} <= set(sides.values()) or _count_filled(lines[body : roles[0]]) > MAX_TITLE_LINES:
        return {}
    counts = Counter(label.name for label in candidates.values())
    recurring = [name for name, count in counts.items() if count > 1]
    if recurring and not any(map(_get_side, recurring)) and not {"user", "assistant"} <= set(map(role_of, counts)):
        return {}  # As under a header that says who the customer is.
    # Whoever answers between two of the user's turns speaks too.
    places, names = list(candidates), set()
    for before, place, after in zip(places, places[1:], places[2:], strict=False):
        if sides[before] == sides[after] == "user":
            names.add(candidates[place].name)
    return {place: label for place, label in candidates.items() if sides[place] or label.name in names}


def _match_other_style(lines: list[str], places: list[int]) -> dict[int, Label]:
    filled = [place for place in places if not is_gap(lines[place])]
    for pattern in map(re.compile, OTHER_LABELS):
        if not any(pattern.fullmatch(lines[place]) for place in filled[:2]):
            continue
        labels = {}
        for place in filled:
            if match := pattern.fullmatch(lines[place]):
                labels[place] = Label(match["name"], match["text"])
        names = {label.name for label in labels.values()}
        if 1 < len(names) <= 2 * len(labels) / 3 and 4 * len(labels) >= len(filled):
            return labels
    return {}


def _find_code(lines: list[str]) -> set[int]:
    """Return the indices of the lines in fenced code. A fence that is never closed holds none."""
    code: set[int] = set()
    opening = None
    for place, line in enumerate(lines):
        if fence := FENCE.search(line[-60:]):
            if opening is None or fence["language"]:
                opening = place
            else:
                code.update(range(opening + 1, place + 1))
                opening = None
    return code


def _match_label(line: str) -> Label | None:
    if (match := LABEL.match(line)) and not match["name"].startswith("From "):  # That is Zoom's style.
        name = match["name"].rstrip("_")
        bare = name.removesuffix(" said")  # As in a chat that was copied from a browser.
        return Label(bare if _get_side(bare) else name, match["text"])
    if (match := HEADING.fullmatch(line)) and _get_side(match["name"]) in ("user", "assistant", "system"):
        return Label(match["name"], "")
    return None


def _get_side(name: str) -> str | None:
    """Return the chat role that a name stands for, if any."""
    role = role_of(name) or ""
    role = SIDES.get(role, role)
    return role if role in ("user", "assistant") or role in UNSPOKEN_ROLES else None


def _count_filled(lines: Sequence[str]) -> int:
    return sum(not is_gap(line) for line in lines)


def _choose_names(candidates: dict[int, Label], lines: list[str], code: set[int], body: int) -> dict[int, Label]:
    """Return the labels that are speakers' names, or none if the text does not name its speakers.

    "Look: it is raining." is an utterance too. So the text must open with a name, and either most of its lines have
    one or two of the names recur.
    """
    counts = Counter(label.name for label in candidates.values())
    labels = {}
    for place, label in candidates.items():
        opens_sentence = any(word[0].islower() for word in label.name.split()[1:])
        if not NOT_A_NAME.fullmatch(label.name) and (counts[label.name] > 1 or not opens_sentence):
            labels[place] = label
    if not labels:
        return {}
    recurring = {label.name for label in labels.values() if counts[label.name] > 1}
    first = min(labels)
    if _count_filled(lines[body:first]) > (MAX_TITLE_LINES if recurring else 0):
        return {}

    prose = 0
    for place in range(first, len(lines)):
        is_part_of_turn = place in code or place in candidates or LIST_ITEM.match(lines[place])
        prose += not (is_part_of_turn or is_gap(lines[place]))
    share = len(labels) / (len(labels) + prose)
    if len(labels) == 1 and _count_filled(lines) > 1:
        return {}
    return labels if share >= (LEAST_LABELLED_SHARE if len(recurring) > 1 else 0.5) else {}
