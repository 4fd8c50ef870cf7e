"""Output that appears whole or not at all."""

import gzip
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from .errors import InputError


@contextmanager
def stage_output(target: Path) -> Iterator[Path]:
    """Give a path to write a file or a folder to, which takes the place of ``target`` if the block ends well."""
    if target.exists() and not (target.is_file() or target.is_dir()):
        yield target  # A pipe or a device such as /dev/stdout: there is nothing to replace.
        return
    resolved = target.resolve()
    try:
        resolved.parent.mkdir(parents=True, exist_ok=True)
        stage = Path(tempfile.mkdtemp(prefix=".dicoh-partial-", dir=resolved.parent))
    except OSError as error:
        raise InputError(f"{target}: cannot write there ({error.strerror}). Choose another output.") from error
    try:
        path = stage / resolved.name
        yield path
        if path.is_dir() and resolved.is_dir():
            resolved.rename(stage / f"{resolved.name}.replaced")
        os.replace(path, resolved)
    finally:
        shutil.rmtree(stage, ignore_errors=True)


def check_outputs(outputs: Sequence[Path], inputs: Iterable[object]) -> None:
    """Refuse outputs that would replace an input, a part of one, or each other."""
    if Path("-") in outputs:
        raise InputError("this command cannot write to standard output. Name a file.")
    if len({output.resolve() for output in outputs}) < len(outputs):
        raise InputError(f"{outputs[0]}: both outputs have this name. Give each its own.")
    for given in (own.resolve() for own in inputs if isinstance(own, Path) and own.exists()):
        for output in outputs:
            target = output.resolve()
            if given.is_relative_to(target) or (output.exists() and output.samefile(given)):
                raise InputError(f"{output}: this would write over the input. Name another output.")
            if target.is_relative_to(given):
                raise InputError(f"{output}: this lies inside the input folder. Name an output outside it.")


@contextmanager
def open_text(target: Path, encoding: str = "utf-8") -> Iterator[TextIO]:
    """A staged text file, gzipped if its name says so."""
    if target.is_dir():
        raise InputError(f"{target}: this is a folder. Name a file.")
    with stage_output(target) as path, open_text_writer(path, encoding) as stream:
        yield stream


def open_text_writer(path: Path, encoding: str) -> TextIO:
    return (gzip.open if path.suffix == ".gz" else open)(path, "wt", encoding=encoding, newline="")
