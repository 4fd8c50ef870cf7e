"""Output that appears whole or not at all."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .errors import InputError


@contextmanager
def staged(target: Path) -> Iterator[Path]:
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
