"""From what a user names (files, folders, archives, standard input, a Hub id) to a stream of dialogues."""

import csv
import os
import re
import shutil
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TypeVar

from .dialogue import Dialogue
from .errors import InputError, first_line
from .forms import cornell, dailydialog
from .forms.arrow import is_saved_dataset, read_hub_dataset, read_saved_dataset
from .forms.table import READERS, SUFFIXES, form_by_content, form_by_name
from .limits import MAX_ARCHIVE_DEPTH, check_turns
from .options import ReadOptions
from .source import Source
from .splits import parse_split

Input = str | os.PathLike[str] | Source
Item = TypeVar("Item")
Found = Iterator[Dialogue | InputError]
MANIFEST = "dicoh-pairs.json"  # Marks a folder of pairs.
HUB_ID = re.compile(r"[\w.-]+/[\w.-]+(:[\w.-]+)?")
PAPERWORK = re.compile(r"(readme|license|licence|copying|notice|changelog)\b.*|.*-metadata\.csv", re.IGNORECASE)
UNREADABLE = (OSError, EOFError, zlib.error, zipfile.BadZipFile, csv.Error, NotImplementedError, RuntimeError)


def read_dialogues(inputs: Input | Iterable[Input], options: ReadOptions | None = None) -> Iterator[Dialogue]:
    """Stream the dialogues of one input or several, in order.

    Args:
        inputs: Files in any supported form, folders, zip archives, ``-`` for standard input, Hub dataset ids.
        options: Column names, the encoding, and what to do with bad records.

    Raises:
        InputError: For a bad record (unless ``options.on_invalid`` is set), and for an input with no dialogues.
    """
    options = options or ReadOptions()
    with resolve_inputs([inputs] if isinstance(inputs, str | os.PathLike | Source) else inputs) as sources:
        for source in sources:
            yield from drop_invalid(read_source(source, options), source, options)


def drop_invalid(stream: Iterable[Item | InputError], source: Source, options: ReadOptions) -> Iterator[Item]:
    """What one input gave, less its errors: those are raised or reported. Giving nothing is an error too."""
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
    """The inputs as sources that can be read more than once. A missing one is reported before any is read."""
    with ExitStack() as stack:
        sources = [given if isinstance(given, Source) else _resolve(os.fspath(given), stack) for given in inputs]
        # Either of Cornell's two files stands for both, so naming both must not read the corpus twice.
        named = {str(source.entry) for source in sources}
        yield [
            source
            for source in sources
            if source.name != cornell.LINES or str(source.sibling(cornell.CONVERSATIONS).entry) not in named
        ]


def _resolve(given: str, stack: ExitStack) -> Source:
    path = Path(given).expanduser()
    if given != "-" and given and (path.is_file() or path.is_dir()):
        return Source(path, given)
    if given == "-" or (given and path.exists()):
        spool = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="dicoh-"))) / "stream"
        with spool.open("wb") as copy:
            shutil.copyfileobj(sys.stdin.buffer if given == "-" else stack.enter_context(path.open("rb")), copy)
        return Source(spool, "stdin" if given == "-" else given, is_copy=True)
    # "data/chats.jsonl" has the shape of a Hub id too, but is a mistyped path.
    if HUB_ID.fullmatch(given) and not path.parent.exists() and not names_a_file(Source(path, given)):
        return Source(path, given, on_hub=True)
    raise InputError(f"{given}: no such file or folder. Check the path.")


def names_a_file(source: Source) -> bool:
    return bool(form_by_name(source)) or source.suffix == ".txt"


def read_source(source: Source, options: ReadOptions, depth: int = 0, named: bool = True) -> Found:
    """Read one file or folder. A file that was not ``named`` by the user may be left out, with a note."""
    try:
        if source.on_hub:
            yield from _checked(read_hub_dataset(source, options), None)
        elif source.entry.is_dir() and is_saved_dataset(source):
            yield from _checked(read_saved_dataset(source, options), split_of_file(source))
        elif source.entry.is_dir():
            yield from _read_folder(source, options, depth)
        elif named or (names_a_file(source) and not PAPERWORK.fullmatch(source.name)):
            yield from _read_file(source, options, depth)
        else:
            options.on_note(f"{source.label}: left out; its name is not that of a file of dialogues.")
    except InputError as error:
        yield error
    except UnicodeError as error:
        yield InputError(f"{source.label}: the text is not in that encoding ({error}). Name another --encoding.")
    except UNREADABLE as error:
        cause = getattr(error, "strerror", None) or first_line(error)
        yield InputError(f"{source.label}: cannot be read ({cause}). Check that the file is whole and readable.")


def _read_archive(source: Source, options: ReadOptions, depth: int) -> Found:
    if depth > MAX_ARCHIVE_DEPTH:
        raise InputError(f"{source.label}: archives are nested more than {MAX_ARCHIVE_DEPTH} deep. Unpack them.")
    with source.open() as stream, zipfile.ZipFile(stream) as archive:
        yield from _read_folder(Source(zipfile.Path(archive), source.label), options, depth)


def _read_folder(folder: Source, options: ReadOptions, depth: int) -> Found:
    for child in _children(folder):
        yield from read_source(child, options, depth, named=False)


def list_parts(source: Source) -> list[Source]:
    """The files of a folder, at any depth, which can be read apart from each other. Any other input is one part."""
    if not source.entry.is_dir() or is_saved_dataset(source):
        return [source]
    return [part for child in _children(source) for part in list_parts(child)]


def list_files_read(source: Source) -> Iterator[Path]:
    """Yield every file on disk that reading a source may open, following links."""
    if not isinstance(source.entry, Path):
        return
    if source.entry.is_file():
        yield source.entry
        if source.name in (cornell.CONVERSATIONS, cornell.LINES) or dailydialog.TEXT_FILE.fullmatch(source.name):
            yield from source.entry.parent.glob("movie_*.txt*")
            yield from source.entry.parent.glob("dialogues_act*")
        return
    visited = set()
    for folder, subfolders, names in os.walk(source.entry, followlinks=True):
        if os.path.realpath(folder) in visited:
            subfolders.clear()
            continue
        visited.add(os.path.realpath(folder))
        yield from (Path(folder, name) for name in names)


def strip_form_suffix(name: str) -> str:
    """Remove ``.gz`` and the suffix of a form from a file's name, and nothing else."""
    source = Source(Path(name), name)
    if source.suffix in SUFFIXES or source.suffix == ".txt":
        return source.name[: -len(source.suffix)]
    return source.name


def _children(folder: Source) -> Iterator[Source]:
    names = sorted({entry.name for entry in folder.entry.iterdir()} - {"__MACOSX"})
    if {"train", "train.zip"}.intersection(names) and "dialogues_text.txt" in names:
        names.remove("dialogues_text.txt")  # DailyDialog holds every dialogue twice: here, and in its splits.
    if MANIFEST in names:
        raise InputError(
            f"{folder.label}: this is a folder of pairs, which only train and evaluate take. Give dialogues."
        )
    for child in map(folder.child, names):
        if not (_is_companion(child) or child.name.startswith((".", "~$"))):
            yield child


def _is_companion(source: Source) -> bool:
    """Whether a corpus's reader takes this file along with another, or knows that it holds no dialogue."""
    if source.name == cornell.LINES:
        return source.sibling(cornell.CONVERSATIONS).entry.exists()
    return source.name in cornell.OTHER_FILES or bool(dailydialog.LABEL_FILE.fullmatch(source.name))


def _read_file(source: Source, options: ReadOptions, depth: int) -> Found:
    if options.form and options.form not in READERS:
        raise InputError(f"unknown form {options.form!r}. Use one of: {', '.join(READERS)}.")
    form = (
        "zip" if source.suffix == ".zip" else options.form or form_by_name(source) or form_by_content(source, options)
    )
    if form == "zip":
        return _read_archive(source, options, depth + 1)
    return _checked(READERS[form](source, options), split_of_file(source))


def _checked(stream: Found, split: str | None) -> Found:
    for found in stream:
        if isinstance(found, Dialogue):
            found.split = found.split or split
            try:
                check_turns(found.turns)
            except InputError as error:
                found = error.at(found.place)
        yield found


def split_of_file(source: Source) -> str | None:
    """The split in a name such as ``train.jsonl`` or ``test-00000-of-00002.parquet``."""
    return parse_split(re.split(r"\.|-\d", source.name)[0])
