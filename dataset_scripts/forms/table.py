"""Which reader a file needs."""

import re
import zipfile
from collections.abc import Callable, Iterator

from ..dialogue import Dialogue
from ..errors import InputError
from ..options import ReadOptions
from ..source import Source
from . import cornell, dailydialog, switchboard
from .arrow import read_parquet
from .delimited import has_header, read_csv
from .json_records import read_json
from .subtitle_cues import TIMING
from .subtitles import read_subtitles
from .tei import read_tei
from .transcripts import read_transcript
from .workbooks import read_xlsx

Reader = Callable[[Source, ReadOptions], Iterator[Dialogue | InputError]]

READERS: dict[str, Reader] = {
    "json": read_json,
    "parquet": read_parquet,
    "csv": read_csv,
    "xlsx": read_xlsx,
    "transcript": read_transcript,
    "subtitles": read_subtitles,
    "cornell": cornell.read_cornell,
    "tei": read_tei,
    "dailydialog": dailydialog.read_dailydialog,
    "switchboard": switchboard.read_switchboard,
}
SUFFIXES = {
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], "json"),
    **dict.fromkeys([".parquet", ".pq"], "parquet"),
    **dict.fromkeys([".csv", ".tsv"], "csv"),
    **dict.fromkeys([".xlsx", ".xlsm"], "xlsx"),
    **dict.fromkeys([".srt", ".vtt"], "subtitles"),
    **dict.fromkeys([".xml", ".tei"], "tei"),
    ".zip": "zip",
}
# They would pass for a transcript, or fail with a puzzling message.
UNSUPPORTED = (
    ".xls",
    ".ods",
    ".doc",
    ".docx",
    ".rtf",
    ".pdf",
    ".html",
    ".ass",
    ".ssa",
    ".yaml",
    ".yml",
    ".pkl",
    ".arrow",
)
JSON_START = re.compile(r'\s*(\{\s*("|\}|$)|\[\s*(["\[\]{]|$))')


def form_by_name(source: Source) -> str | None:
    if dailydialog.TEXT_FILE.fullmatch(source.name):
        return "dailydialog"
    if source.name.endswith(switchboard.SUFFIX):
        return "switchboard"
    if source.name in (cornell.CONVERSATIONS, cornell.LINES):
        return "cornell"
    return SUFFIXES.get(source.suffix)


def form_by_content(source: Source, options: ReadOptions) -> str:
    """The form of standard input, of a ``.txt`` file or of one with no telling name."""
    if source.suffix in UNSUPPORTED:
        raise InputError(
            f"{source.label}: {source.suffix} files are not read. Save it as JSON Lines, CSV, xlsx, SRT or text."
        )
    head = source.head()
    if head.startswith(b"PAR1"):
        return "parquet"
    if head.startswith(b"PK\x03\x04"):
        with source.open() as stream, zipfile.ZipFile(stream) as archive:
            return "xlsx" if "xl/workbook.xml" in archive.namelist() else "zip"
    # The signs of every form are ASCII, which any of the usual encodings shows once the other bytes are gone.
    text = head.replace(b"\0", b"").decode("ascii", "ignore")
    lines = text.splitlines(keepends=True)
    if JSON_START.match(text):
        return "json"
    if text.lstrip().startswith("WEBVTT") or any(map(TIMING.fullmatch, lines[:10])):
        return "subtitles"
    if text.lstrip().startswith(("<?xml", "<TEI")):
        return "tei"
    if "__eou__" in text:
        return "dailydialog"
    if cornell.SEPARATOR in text:
        return "cornell"
    return "csv" if has_header(lines, options) else "transcript"
