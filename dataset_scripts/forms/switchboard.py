"""The Switchboard Dialog Act corpus (Jurafsky, Shriberg and Biasca 1997), in Christopher Potts's CSV form."""

import csv
import io
import re
from collections.abc import Iterator

from ..dialogue import Dialogue
from ..errors import InputError
from ..messages import Turn
from ..options import ReadOptions
from ..source import Source

SUFFIX = ".utt.csv"
COLUMNS = ("caller", "text", "act_tag")
PLACEHOLDER = "_"  # One token, for a row that holds only noise.
CONTINUATION = "+"
MARKS = re.compile(r"\*.*|<<.*?>>|<.*?>|\{[A-Z]?|[}\[\]+#]|\(\(|\)\)|-?/|--", re.DOTALL)
WHOLE_TAGS = {"qy^d": "qy^d", "qw^d": "qw^d", "b^m": "b^m", "nn^e": "ng", "ny^e": "na"}
MERGED_TAGS = {"qr": "qy", "fe": "ba", "fx": "sv"} | {
    tag: "_".join(tags)
    for tags in (("oo", "co", "cc"), ("aap", "am"), ("arp", "nd"), ("fo", "o", "fw", '"', "by", "bc"))
    for tag in tags
}


def clean_text(text: str) -> str:
    """The words of a row, without transcription marks."""
    words = " ".join(MARKS.sub(" ", text).split())
    return words if any(map(str.isalnum, words)) else PLACEHOLDER


def act_class(tag: str) -> str | None:
    """One of the 42 standard classes; ``None`` for a continuation, which has no act of its own."""
    tag = re.split("[,;]", tag)[0].strip()
    if tag in WHOLE_TAGS:
        return WHOLE_TAGS[tag]
    tag = re.sub(r"[()@*]", "", re.sub(r"(?<=.)\^.*", "", tag))
    return None if tag in (CONTINUATION, "") else MERGED_TAGS.get(tag, tag)


def read_switchboard(source: Source, options: ReadOptions) -> Iterator[Dialogue | InputError]:
    rows = csv.DictReader(io.StringIO(source.document(options.encoding).text, newline=""), restval="")
    if missing := [name for name in COLUMNS if name not in (rows.fieldnames or ())]:
        raise InputError(f'{source.label}: no "{missing[0]}" column. A {SUFFIX} file has {", ".join(COLUMNS)}.')
    turns = tuple(Turn(clean_text(row["text"]), row["caller"], act_class(row["act_tag"])) for row in rows)
    yield Dialogue(source.name.removesuffix(SUFFIX), turns, source.label)
