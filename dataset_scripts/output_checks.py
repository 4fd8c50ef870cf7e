"""Refuses, before any work is done, an output that cannot be written or that would destroy an input."""

import hashlib
import os
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from .atomic import STAGE_PREFIX, is_stream
from .errors import InputError
from .inputs import is_unreadable, list_files_read
from .source import Source


def check_outputs(
    outputs: Sequence[Path], sources: Sequence[Source], *, may_be_folders: bool = False, may_equal_input: bool = False
) -> None:
    """Raise an :class:`InputError` for an output that must not or cannot be written.

    Args:
        outputs: The paths that a command will write.
        sources: What it reads.
        may_be_folders: Whether the command can write a folder.
        may_equal_input: Whether an earlier run can have left a copy of the input at an output. The command must then
            ask :func:`equals_piped_input` itself, before it writes anything else there.
    """
    if Path("-") in outputs:
        raise InputError("this command cannot write to standard output. Name a file.")
    for output in outputs:
        try:
            output.resolve()
        except RuntimeError as error:
            raise InputError(f"{output}: this link leads back to itself. Name another output.") from error
    if len({output.resolve() for output in outputs}) < len(outputs):
        raise InputError(f"{outputs[0]}: both outputs have this name. Give each its own.")
    for output in outputs:
        if is_stream(output):
            continue
        if not may_equal_input and equals_piped_input(output, sources):
            raise refuse_to_overwrite(output)
        for source in sources:
            if _holds_input(output, source) or (source.is_copy and _is_standard_input(output)):
                raise refuse_to_overwrite(output)
            if _is_on_disk(source) and output.resolve().is_relative_to(Path(str(source.entry)).resolve()):
                raise InputError(f"{output}: this lies inside the input folder. Name an output outside it.")
        if output.is_dir() and not may_be_folders:
            raise InputError(f"{output}: this is a folder. Name a file.")
        check_writable(output)


def refuse_to_overwrite(output: Path) -> InputError:
    return InputError(f"{output}: this would write over the input. Name another output.")


def equals_piped_input(output: Path, sources: Sequence[Source]) -> bool:
    """Tell whether a file holds what came through a pipe, compressed or not. The pipe cannot tell which file fed it."""
    piped = [source for source in sources if source.is_copy]
    if not (piped and output.is_file()):
        return False
    try:
        return _hash_content(Source(output, str(output))) in map(_hash_content, piped)
    except Exception as error:
        if is_unreadable(error):
            return False
        raise


def check_writable(output: Path) -> None:
    """Try the output's name in a scratch folder at its place, which leaves nothing behind."""
    target = output.resolve()
    try:
        if target.exists() and not os.access(target, os.W_OK):
            raise InputError(f"{output}: it is read-only. Choose another output, or allow writing to it.")
        existing_parent = next(parent for parent in target.parents if parent.exists())
        with tempfile.TemporaryDirectory(prefix=STAGE_PREFIX, dir=existing_parent) as scratch:
            Path(scratch, target.relative_to(existing_parent)).mkdir(parents=True)
    except OSError as error:
        raise InputError(f"{output}: cannot write there ({error.strerror}). Choose another output.") from error


def _is_on_disk(source: Source) -> bool:
    return isinstance(source.entry, Path) and source.entry.exists()


def _holds_input(output: Path, source: Source) -> bool:
    """Tell whether replacing the output would replace a file that is read, under any name or link."""
    if not output.exists() or not _is_on_disk(source):
        return False
    target = output.resolve()
    for path in (Path(str(source.entry)), *list_files_read(source)):
        if path.exists() and (path.samefile(target) or path.resolve().is_relative_to(target)):
            return True
    return False


def _is_standard_input(output: Path) -> bool:
    try:
        return os.path.samestat(os.fstat(sys.stdin.fileno()), output.stat())
    except (OSError, ValueError):  # There is no such output yet, or standard input is closed or is no file.
        return False


def _hash_content(source: Source) -> bytes:
    digest = hashlib.sha256()
    with source.open() as stream:
        while chunk := stream.read(2**20):
            digest.update(chunk)
    return digest.digest()
