"""Reads the Switchboard Dialog Act corpus (Jurafsky, Shriberg and Biasca 1997) in Christopher Potts's CSV form."""

import csv
import re
from collections.abc import Iterator

from ..dialogue import Dialogue
from ..errors import InputError
from ..messages import Turn
from ..options import ReadOptions
from ..source import Source

SUFFIX = ".utt.csv"
FILE_NAME = re.compile(f".*{re.escape(SUFFIX)}", re.DOTALL)
COLUMNS = ("caller", "text", "act_tag")
PLACEHOLDER = "_"  # One token, for a row that holds only noise.
CONTINUATION = "+"
MARKS = re.compile(r"\*.*|<<.*?>>|<.*?>|\{[A-Z]?|[}\[\]+#]|\(\(|\)\)|-?/|--", re.DOTALL)
# The class of these tags depends on the part after "^", which is dropped from all others.
WHOLE_TAGS = {"qy^d": "qy^d", "qw^d": "qw^d", "b^m": "b^m", "nn^e": "ng", "ny^e": "na"}
MERGED_TAGS = {
    "qr": "qy",
    "fe": "ba",
    "fx": "sv",
    **dict.fromkeys(["oo", "co", "cc"], "oo_co_cc"),
    **dict.fromkeys(["aap", "am"], "aap_am"),
    **dict.fromkeys(["arp", "nd"], "arp_nd"),
    **dict.fromkeys(["fo", "o", "fw", '"', "by", "bc"], 'fo_o_fw_"_by_bc'),
}


def clean_text(text: str) -> str:
    """Return the words of a row without transcription marks, or a placeholder if it has no words."""
    words = " ".join(MARKS.sub(" ", text).split())
    return words if any(map(str.isalnum, words)) else PLACEHOLDER


def classify_act(tag: str) -> str | None:
    """Return which of the 42 standard classes a tag is in, or ``None`` for a continuation, which has no act."""
    tag = re.split("[,;]", tag)[0].strip()
    if tag in WHOLE_TAGS:
        return WHOLE_TAGS[tag]
    tag = re.sub(r"(?<=.)\^.*", "", tag)
    tag = re.sub(r"[()@*]", "", tag)
    if tag in (CONTINUATION, ""):
        return None
    return MERGED_TAGS.get(tag, tag)


def read_switchboard(source: Source, options: ReadOptions) -> Iterator[Dialogue | InputError]:
    """Yield the one conversation that a file holds."""
    rows = csv.DictReader(source.document(options.encoding).split_lines(), restval="")
    for name in COLUMNS:
        if name not in (rows.fieldnames or ()):
            raise InputError(f'{source.label}: no "{name}" column. A {SUFFIX} file has {", ".join(COLUMNS)}.')
    turns = []
    for row in rows:
        turns.append(Turn(clean_text(row["text"]), row["caller"], classify_act(row["act_tag"])))
    yield Dialogue(source.name.removesuffix(SUFFIX), tuple(turns), source.label)
