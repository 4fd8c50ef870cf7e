"""The table of forms, and the look-ups that are derived from it.

To add a form, write its reader in a module of this folder and add one entry to ``FORMS``. The command line imports
this module to print its help, so a reader imports any large library inside its functions.
"""

import re
import zipfile
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from ..dialogue import Dialogue
from ..errors import InputError
from ..options import ReadOptions
from ..reading import Reading
from ..source import Sample, Source
from . import (
    arrow,
    cornell,
    dailydialog,
    delimited,
    exports,
    json_records,
    subtitles,
    switchboard,
    tei,
    transcripts,
    whatsapp,
    workbooks,
)
from .arrow_writers import DatasetWriter, ParquetWriter
from .text_writers import BlockWriter, CsvWriter, JsonArrayWriter, JsonLinesWriter
from .workbook_writer import WorkbookWriter

JSON_LINES_SUFFIXES = (".jsonl", ".ndjson")
TEXT_SUFFIX = ".txt"  # Several forms use it, so only the content tells which one a file has.
ARCHIVE_SUFFIX = ".zip"
ZIP_MAGIC = b"PK\x03\x04"
# These would pass for a transcript, or fail with a puzzling message.
UNSUPPORTED_SUFFIXES = (
    *(".xls", ".ods", ".doc", ".docx", ".rtf", ".pdf", ".html"),
    *(".ass", ".ssa", ".yaml", ".yml", ".pkl", ".arrow"),
)


class Writer(Protocol):
    """Writes dialogues to one output."""

    def add(self, dialogue: Dialogue) -> None:
        """Take the next dialogue."""

    def finish(self) -> None:
        """Write whatever remains, and close the output."""


@dataclass(frozen=True)
class OutputFormat:
    """One way in which a form is written back.

    Attributes:
        open_writer: Makes the writer from the output's path and the ``Origin`` of the first dialogue.
        suffixes: The suffixes that suit the output. Messages suggest the first.
        can_join: Whether several inputs with equal layouts can be written to one output.
        can_compress: Whether the writer compresses an output whose name ends in ``.gz`` or the like.
        is_folder: Whether the output is a folder.
    """

    open_writer: Callable[[Path, Any], Writer]
    suffixes: tuple[str, ...]
    can_join: bool = False
    can_compress: bool = True
    is_folder: bool = False


@dataclass(frozen=True)
class Companions:
    """The other files that lie beside a corpus's main file.

    Attributes:
        patterns: Glob patterns for the files that the reader may open, which no output may replace.
        is_skipped: Tells whether a file in a folder is passed over without a note.
        find_main_file: Returns the file whose reading includes the given one, if there is such a file.
    """

    patterns: tuple[str, ...] = ()
    is_skipped: Callable[[Source], bool] = lambda source: False
    find_main_file: Callable[[Source], Source | None] = lambda source: None


@dataclass(frozen=True)
class Form:
    """One form of input: how it is recognised, read and written back.

    Attributes:
        name: What ``--input-format`` calls it.
        read: Yields each dialogue of a source, and an error in place of each bad record.
        suffixes: The suffixes, in lower case, that mark a file of this form.
        file_name: A pattern for whole file names that mark the form. It wins over any form's suffixes.
        matches_content: Tells whether the start of a file shows this form, where the name does not.
        content_rank: Lower ranks are tried first. A sign that other forms may also show needs a high rank.
        zip_member: For a form that is itself a zip archive, the member that marks it.
        matches_folder: For a form that is a whole folder, tells whether a folder has it.
        count: Returns the number of dialogues faster than reading them would, or ``None`` if it cannot.
        writers: How to write dialogues back, for each name that the reader puts in ``Origin.form``. A form
            without any can still be written as JSON Lines.
        companions: The files that belong with one of this form.
        reading: What the summary says of a form that is always read alike. Other readers give each dialogue its own.
    """

    name: str
    read: Callable[[Source, ReadOptions], Iterator[Dialogue | InputError]]
    suffixes: tuple[str, ...] = ()
    file_name: re.Pattern[str] | None = None
    matches_content: Callable[[Sample, ReadOptions], bool] | None = None
    content_rank: int = 0
    zip_member: str | None = None
    matches_folder: Callable[[Source], bool] | None = None
    count: Callable[[Source], int | None] | None = None
    writers: Mapping[str, OutputFormat] = field(default_factory=dict)
    companions: Companions = Companions()
    reading: Reading | None = None

    def describe(self) -> Reading:
        """Return the reading of a dialogue whose reader gave it none."""
        return self.reading or Reading(self.name)


FORMS: tuple[Form, ...] = (
    Form(
        "json",
        json_records.read_json,
        suffixes=(*JSON_LINES_SUFFIXES, ".json"),
        matches_content=json_records.looks_like_json,
        count=json_records.count_lines,
        writers={
            "jsonl": OutputFormat(JsonLinesWriter, (*JSON_LINES_SUFFIXES, ".json"), can_join=True),
            "json": OutputFormat(JsonArrayWriter, (".json",), can_join=True),
        },
        companions=Companions(is_skipped=exports.is_account_file),
    ),
    Form(
        "parquet",
        arrow.read_parquet,
        suffixes=(".parquet", ".pq"),
        matches_content=arrow.looks_like_parquet,
        count=arrow.count_parquet_rows,
        writers={"parquet": OutputFormat(ParquetWriter, (".parquet", ".pq"), can_join=True, can_compress=False)},
    ),
    Form(
        "dataset",
        arrow.read_saved_dataset,
        matches_folder=arrow.is_saved_dataset,
        writers={"dataset": OutputFormat(DatasetWriter, ("",), can_compress=False, is_folder=True)},
    ),
    Form(
        "csv",
        delimited.read_csv,
        suffixes=(".csv", ".tsv"),
        matches_content=delimited.looks_like_csv,
        content_rank=3,
        writers={"csv": OutputFormat(CsvWriter, (".csv",)), "tsv": OutputFormat(CsvWriter, (".tsv", ".csv"))},
    ),
    Form(
        "xlsx",
        workbooks.read_xlsx,
        suffixes=(".xlsx", ".xlsm"),
        zip_member=workbooks.WORKBOOK_PART,
        writers={"xlsx": OutputFormat(WorkbookWriter, (".xlsx",), can_compress=False)},
    ),
    Form(
        "transcript",
        transcripts.read_transcript,
        matches_content=lambda sample, options: True,  # Any text can be read as one, so it is tried last.
        content_rank=100,
        writers={"transcript": OutputFormat(BlockWriter, (TEXT_SUFFIX,), can_join=True)},
    ),
    Form("whatsapp", whatsapp.read_whatsapp, matches_content=whatsapp.looks_like_whatsapp, content_rank=-1),
    Form(
        "subtitles",
        subtitles.read_subtitles,
        suffixes=(".srt", ".vtt"),
        matches_content=subtitles.looks_like_subtitles,
        writers={"srt": OutputFormat(BlockWriter, (".srt",)), "vtt": OutputFormat(BlockWriter, (".vtt",))},
        reading=Reading("subtitles", ("the cues",), ("voice tags and labels",), ("the cues between pauses",)),
    ),
    Form(
        "cornell",
        cornell.read_cornell,
        file_name=cornell.FILE_NAME,
        matches_content=cornell.looks_like_cornell,
        content_rank=2,
        companions=Companions(("movie_*.txt*",), cornell.is_metadata, cornell.find_main_file),
        reading=Reading("Cornell Movie-Dialogs", (cornell.LINES,), ("the character",), (cornell.CONVERSATIONS,)),
    ),
    Form(
        "tei",
        tei.read_tei,
        suffixes=(".xml", ".tei"),
        matches_content=tei.looks_like_tei,
        reading=Reading("a TEI play", ("each speech",), ('"who"',), ("each scene",)),
    ),
    Form(
        "dailydialog",
        dailydialog.read_dailydialog,
        file_name=dailydialog.TEXT_FILE,
        matches_content=dailydialog.looks_like_dailydialog,
        content_rank=1,
        companions=Companions(("dialogues_act*",), dailydialog.is_labels_or_copy),
        reading=Reading("DailyDialog", ("each utterance",), ("two, by turns",), ("each line",)),
    ),
    Form(
        "switchboard",
        switchboard.read_switchboard,
        file_name=switchboard.FILE_NAME,
        reading=Reading("Switchboard", ('"text"',), ('"caller"',), ("each file",)),
    ),
)


def list_form_names() -> list[str]:
    """Return the names that ``--input-format`` accepts. It applies to files, so forms of folders are left out."""
    return [form.name for form in FORMS if form.matches_folder is None]


def is_known_suffix(suffix: str) -> bool:
    """Tell whether a suffix is that of an archive or of one particular form."""
    return suffix == ARCHIVE_SUFFIX or any(suffix in form.suffixes for form in FORMS)


def detect_form(source: Source, options: ReadOptions) -> Form | None:
    """Return the form of a file, or ``None`` if it is an archive of other files.

    The form that the options name wins over the file's name, which wins over its content.
    """
    chosen = _get_form(options.form) if options.form else None
    if source.suffix == ARCHIVE_SUFFIX:
        return None
    return chosen or find_form_by_name(source) or _find_form_by_content(source, options)


def _get_form(name: str) -> Form:
    names = list_form_names()
    if name not in names:
        raise InputError(f"unknown form {name!r}. Use one of: {', '.join(names)}.")
    return next(form for form in FORMS if form.name == name)


def find_form_by_name(source: Source) -> Form | None:
    """Return the form that a file's name shows, if it shows one."""
    for form in FORMS:
        if form.file_name and form.file_name.fullmatch(source.name):
            return form
    for form in FORMS:
        if source.suffix in form.suffixes:
            return form
    return None


def _find_form_by_content(source: Source, options: ReadOptions) -> Form | None:
    if source.suffix in UNSUPPORTED_SUFFIXES:
        raise InputError(
            f"{source.label}: {source.suffix} files are not read. Save it as JSON Lines, CSV, xlsx, SRT or text."
        )
    sample = source.read_sample()
    if sample.head.startswith(ZIP_MAGIC):
        return _find_zipped_form(source)
    for form in sorted(FORMS, key=lambda form: form.content_rank):
        if form.matches_content and form.matches_content(sample, options):
            return form
    raise AssertionError("any text matches the transcript form")


def _find_zipped_form(source: Source) -> Form | None:
    with source.open() as stream, zipfile.ZipFile(stream) as archive:
        members = archive.namelist()
    for form in FORMS:
        if form.zip_member in members:
            return form
    return None


def find_folder_form(folder: Source) -> Form | None:
    """Return the form of a folder that is read as a whole, or ``None`` if its files are read one by one."""
    for form in FORMS:
        if form.matches_folder and form.matches_folder(folder):
            return form
    return None


def find_main_file(source: Source) -> Source | None:
    """Return the file whose reading includes this one, if its form has such a file. That file may not exist."""
    for form in FORMS:
        if main_file := form.companions.find_main_file(source):
            return main_file
    return None


def is_companion(source: Source) -> bool:
    """Tell whether a file in a folder is read along with another, or is known to add no dialogue."""
    main_file = find_main_file(source)
    if main_file and main_file.entry.exists():
        return True
    return any(form.companions.is_skipped(source) for form in FORMS)


def list_companion_patterns(source: Source) -> list[str]:
    """Return glob patterns that cover every file beside this one that its reader may open."""
    named_form = find_form_by_name(source)
    if named_form is None or not named_form.companions.patterns:
        return []
    patterns: list[str] = []
    for form in FORMS:  # Not only the named form, since `--input-format` can choose another corpus's reader.
        patterns += form.companions.patterns
    return patterns


def get_output_format(name: str) -> OutputFormat:
    """Return how to write back the dialogues whose ``Origin.form`` is ``name``."""
    for form in FORMS:
        if name in form.writers:
            return form.writers[name]
    raise KeyError(name)
