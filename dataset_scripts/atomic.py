"""Writes output so that it appears whole or not at all."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

from xopen import xopen

from .errors import InputError

STAGE_PREFIX = ".dicoh-partial-"


def is_stream(target: Path) -> bool:
    """Tell whether a path is a pipe or a device such as /dev/stdout, which is written to and never replaced."""
    return target.exists() and not (target.is_file() or target.is_dir())


@contextmanager
def stage_output(target: Path, within: Path | None = None) -> Iterator[Path]:
    """Give a path to write a file or a folder to, which takes the place of ``target`` if the block ends well.

    It lies in a temporary folder beside the target, or ``within`` another folder of the same file system.
    """
    if is_stream(target):
        yield target
        return
    resolved = target.resolve()
    try:
        resolved.parent.mkdir(parents=True, exist_ok=True)
        stage = Path(tempfile.mkdtemp(prefix=STAGE_PREFIX, dir=within or resolved.parent))
    except OSError as error:
        raise InputError(f"{target}: cannot write there ({error.strerror}). Choose another output.") from error
    try:
        path = stage / resolved.name
        yield path
        if resolved.exists():
            _copy_access(resolved, path)
        if path.is_dir() and resolved.is_dir():
            resolved.rename(stage / f"{resolved.name}.replaced")
        os.replace(path, resolved)
    finally:
        shutil.rmtree(stage, ignore_errors=True)


def _copy_access(old: Path, new: Path) -> None:
    """Let the same people read the new output as could read the one that it replaces."""
    if hasattr(os, "chown"):
        status = old.stat()
        with suppress(OSError):  # Only root may give a file away, and others only to a group of theirs.
            os.chown(new, -1, status.st_gid)
            os.chown(new, status.st_uid, -1)
    with suppress(PermissionError):  # Some file systems have no modes.
        shutil.copymode(old, new)


@contextmanager
def open_text(target: Path, encoding: str = "utf-8", within: Path | None = None) -> Iterator[TextIO]:
    """Open a staged text file, compressed if its name says so."""
    if target.is_dir():
        raise InputError(f"{target}: this is a folder. Name a file.")
    with stage_output(target, within) as path, open_text_writer(path, encoding) as stream:
        yield stream


def open_text_writer(path: Path, encoding: str) -> TextIO:
    return xopen(path, "wt", compresslevel=6, threads=0, encoding=encoding, newline="")
