"""Turns what a user names (files, folders, archives, standard input, Hub ids) into a stream of dialogues."""

import csv
import os
import re
import shutil
import sys
import tempfile
import zipfile
import zlib
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, TypeVar

from .dialogue import Dialogue
from .errors import InputError, first_line
from .forms import table
from .forms.arrow import HUB_ID, read_hub_dataset
from .forms.records import is_exchange_record
from .limits import MAX_ARCHIVE_DEPTH, check_turns
from .options import ReadOptions
from .reading import UNKNOWN_READING, Reading, Tally, report_readings
from .source import Source
from .splits import parse_split

Input = str | os.PathLike[str] | Source
Item = TypeVar("Item")
Found = Iterator[Dialogue | InputError]
MANIFEST = "dicoh-pairs.json"  # Marks a folder of pairs.
FENCE = re.compile(r"\s*```[\w-]*\s*[\r\n]")
PAPERWORK = re.compile(r"(readme|license|licence|copying|notice|changelog)\b.*|.*-metadata\.csv", re.IGNORECASE)
HIDDEN_PREFIXES = (".", "~$")  # The second marks the lock file of a workbook that is open.
UNREADABLE = (OSError, EOFError, zipfile.BadZipFile, zlib.error, csv.Error, NotImplementedError, RuntimeError)


def read_dialogues(inputs: Input | Iterable[Input], options: ReadOptions | None = None) -> Iterator[Dialogue]:
    """Stream the dialogues of one input or several, in order.

    Args:
        inputs: One input, or several. Each is a file in any supported form, a folder, a zip archive, ``-`` for
            standard input, or a Hub dataset id (``owner/name``, perhaps with ``:config`` and ``/split``).
        options: Column names, the encoding, and what to do with bad records. The defaults recognise every form.

    Yields:
        Each dialogue, with its ``id``, its ``turns`` and the ``fields`` of its record.

    Raises:
        InputError: If an input is missing or has no dialogues or no text, or if a record is bad and
            ``options.on_invalid`` is not set.
    """
    options = options or ReadOptions()
    if isinstance(inputs, str | os.PathLike | Source):
        inputs = [inputs]
    readings: Counter[Reading] = Counter()
    with resolve_inputs(inputs) as sources:
        for source in sources:
            tally = Tally()
            for dialogue in drop_invalid(read_source(source, options), source, options):
                tally.add(dialogue.reading, dialogue.turns)
                yield dialogue
            tally.check_text(source.label)
            readings += tally.counts
    report_readings(readings, options)


def drop_invalid(stream: Iterable[Item | InputError], source: Source, options: ReadOptions) -> Iterator[Item]:
    """Yield the valid items of one input, and raise or report its errors.

    Args:
        stream: The items and errors that reading the input gave. An empty stream is an error too.
        source: The input, which that error names.
        options: Its ``on_invalid``, if set, receives the errors, which are otherwise raised.
    """
    is_empty = True
    for found in stream:
        is_empty = False
        if not isinstance(found, InputError):
            yield found
        elif options.on_invalid:
            options.on_invalid(found)
        else:
            raise found
    if is_empty:
        raise InputError(f"{source.label}: no dialogues in it. Check that this is the input you meant.")


@contextmanager
def resolve_inputs(inputs: Iterable[Input]) -> Iterator[list[Source]]:
    """Yield the inputs as sources that can be read more than once. A missing one is reported before any is read."""
    with ExitStack() as stack:
        sources = [_resolve_input(given, stack) for given in inputs]
        yield _drop_included_files(sources)


def _drop_included_files(sources: list[Source]) -> list[Source]:
    """Leave out each file that is read along with another of the sources, so that no corpus is read twice."""
    paths = {str(source.entry) for source in sources}
    kept = []
    for source in sources:
        main_file = table.find_main_file(source)
        if main_file is None or str(main_file.entry) not in paths:
            kept.append(source)
    return kept


def _resolve_input(given: Input, stack: ExitStack) -> Source:
    if isinstance(given, Source):
        return given
    label = os.fspath(given)
    if label == "-":
        return _copy_stream(sys.stdin.buffer, "stdin", stack)
    path = Path(label).expanduser()
    if label and (path.is_file() or path.is_dir()):
        return Source(path, label)
    if label and path.exists():  # A pipe or a device, which can be read only once.
        return _copy_stream(stack.enter_context(path.open("rb")), label, stack)
    # "data/chats.jsonl" has the shape of a Hub id too, but is a mistyped path.
    if HUB_ID.fullmatch(label) and not Path(path.parts[0]).exists() and not _has_readable_name(Source(path, label)):
        return Source(path, label, on_hub=True)
    raise InputError(f"{label}: no such file or folder. Check the path.")


def _copy_stream(stream: IO[bytes], label: str, stack: ExitStack) -> Source:
    """Copy a stream to a temporary file that lasts as long as ``stack``."""
    folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="dicoh-"))
    path = Path(folder, "stream")
    with path.open("wb") as copy:
        shutil.copyfileobj(stream, copy)
    return Source(path, label, is_copy=True)


def _has_readable_suffix(source: Source) -> bool:
    return source.suffix == table.TEXT_SUFFIX or table.is_known_suffix(source.suffix)


def _has_readable_name(source: Source) -> bool:
    return _has_readable_suffix(source) or table.find_form_by_name(source) is not None


def read_source(source: Source, options: ReadOptions, depth: int = 0, named: bool = True) -> Found:
    """Yield the dialogues of one source, and an error in place of each record or file that cannot be read.

    Args:
        source: A file, a folder, an archive or a Hub dataset.
        options: How to read it.
        depth: The number of archives that it lies in.
        named: Whether the user named it. A file that was only found in a folder is left out, with a note, unless
            its name is that of a file of dialogues.
    """
    try:
        if source.on_hub:
            yield from _check_dialogues(read_hub_dataset(source, options), source, options)
        elif source.entry.is_dir():
            yield from _read_folder(source, options, depth)
        elif named or (_has_readable_name(source) and not PAPERWORK.fullmatch(source.name)):
            yield from _read_file(source, options, depth)
        else:
            options.on_note(f"{source.label}: left out; its name is not that of a file of dialogues.")
    except InputError as error:
        yield error
    except UnicodeError as error:
        yield InputError(f"{source.label}: the text is not in that encoding ({error}). Name another --encoding.")
    except Exception as error:
        if not is_unreadable(error):
            raise
        cause = getattr(error, "strerror", None) or first_line(error)
        yield InputError(f"{source.label}: cannot be read ({cause}). Check that the file is whole and readable.")


def is_unreadable(error: Exception) -> bool:
    """Tell whether an error means a damaged or missing file. Each decompressor has a kind of its own."""
    return isinstance(error, UNREADABLE) or type(error).__name__ in ("LZMAError", "ZstdError", "IsalError")


def _read_file(source: Source, options: ReadOptions, depth: int) -> Found:
    form = table.detect_form(source, options)
    if form is None:
        return _read_archive(source, options, depth + 1)
    if FENCE.match(source.read_sample().text):
        raise InputError(f"{source.label}, line 1: a Markdown fence (```) is around the file. Remove its two lines.")
    return _check_dialogues(form.read(source, options), source, options, form.describe())


def _read_folder(folder: Source, options: ReadOptions, depth: int) -> Found:
    form = table.find_folder_form(folder)
    if form is None:
        return _read_children(folder, options, depth)
    return _check_dialogues(form.read(folder, options), folder, options, form.describe())


def _read_archive(source: Source, options: ReadOptions, depth: int) -> Found:
    if depth > MAX_ARCHIVE_DEPTH:
        raise InputError(f"{source.label}: archives are nested more than {MAX_ARCHIVE_DEPTH} deep. Unpack them.")
    with source.open() as stream, zipfile.ZipFile(stream) as archive:
        yield from _read_children(Source(zipfile.Path(archive), source.label), options, depth)


def _read_children(folder: Source, options: ReadOptions, depth: int) -> Found:
    for child in _list_children(folder):
        yield from read_source(child, options, depth, named=False)


def _list_children(folder: Source) -> Iterator[Source]:
    """Yield a folder's entries in the order of their names, without hidden files and companions."""
    names = {entry.name for entry in folder.entry.iterdir()}
    if MANIFEST in names:
        raise InputError(
            f"{folder.label}: this is a folder of pairs, which only train and evaluate take. Give dialogues."
        )
    for name in sorted(names - {"__MACOSX"}):
        child = folder.child(name)
        if not table.is_companion(child) and not child.name.startswith(HIDDEN_PREFIXES):
            yield child


def _check_dialogues(stream: Found, source: Source, options: ReadOptions, reading: Reading = UNKNOWN_READING) -> Found:
    """Replace each dialogue that is past the limits with an error, and note ids that repeat.

    A dialogue without a split gets that of the file's name, and one without a reading gets ``reading``.
    """
    split = None if source.on_hub else split_of_file(source)
    id_hashes = array("q")  # A set of the ids would make memory grow with the input.
    for found in stream:
        if isinstance(found, Dialogue):
            found.split = found.split or split
            if found.reading is UNKNOWN_READING:
                found.reading = reading
            if not is_exchange_record(found.fields):  # Those of one dialogue share its id.
                id_hashes.append(hash(str(found.id)))
            try:
                check_turns(found.turns)
            except InputError as error:
                found = error.at(found.place)
        yield found
    if repeats := _count_repeats(id_hashes):
        options.on_note(
            f"{source.label}: ids repeat ({repeats:,} of {len(id_hashes):,}), so match results to dialogues by order."
        )


def _count_repeats(hashes: "array[int]") -> int:
    import numpy as np

    ordered = np.frombuffer(hashes, dtype=np.int64)
    ordered.sort()
    return int((ordered[1:] == ordered[:-1]).sum())


def list_parts(source: Source) -> list[Source]:
    """Return the parts of a source that can be read separately: a folder's files at any depth, or else the source."""
    if not source.entry.is_dir() or table.find_folder_form(source):
        return [source]
    parts = []
    for child in _list_children(source):
        parts += list_parts(child)
    return parts


def list_files_read(source: Source) -> Iterator[Path]:
    """Yield every file on disk that reading a source may open, following links."""
    if not isinstance(source.entry, Path):
        return
    if source.entry.is_file():
        yield source.entry
        for pattern in table.list_companion_patterns(source):
            yield from source.entry.parent.glob(pattern)
        return
    visited = set()
    for folder, subfolders, names in os.walk(source.entry, followlinks=True):
        real_path = os.path.realpath(folder)
        if real_path in visited:  # Links can form a loop.
            subfolders.clear()
            continue
        visited.add(real_path)
        for name in names:
            yield Path(folder, name)


def strip_form_suffix(name: str) -> str:
    """Remove the suffixes of a compression and of a form from a file's name, and nothing else."""
    source = Source(Path(name), name)
    if _has_readable_suffix(source):
        return source.name[: -len(source.suffix)]
    return source.name


def split_of_file(source: Source) -> str | None:
    """Return the split that a name such as ``train.jsonl`` or ``test-00000-of-00002.parquet`` shows, if any."""
    stem = re.split(r"\.|-\d", source.name)[0]
    return parse_split(stem)
