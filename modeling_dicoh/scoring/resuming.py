"""Keeps the results of a run as they come, so that it can go on after it has been stopped.

The journal is JSON Lines: the format version and the settings, and then a line for each finished batch. Whole batches
are kept so that the later ones are cut as in an unbroken run, which makes every digit the same.
"""

import errno
import hashlib
import json
import os
import shutil
import sys
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

from dataset_scripts.atomic import STAGE_PREFIX
from dataset_scripts.dialogue import Dialogue
from dataset_scripts.errors import InputError

from .batching import Batch, BatchScoring
from .result import DialogueScore

FORMAT_VERSION = 1
JOURNAL_FILE = "journal.jsonl"
START_AGAIN = "Leave out --resume to start again."


def find_progress_folder(output: Path) -> Path:
    """Return the hidden folder beside an output that holds its unfinished run. Each user has their own."""
    target, user = output.resolve(), os.getuid() if hasattr(os, "getuid") else 0
    return target.with_name(STAGE_PREFIX + hashlib.sha256(os.fsencode(f"{user}/{target.name}")).hexdigest()[:16])


def _digest(dialogues: Iterable[Dialogue]) -> str:
    """Return a digest of all in some dialogues that bears on their results."""
    digest = hashlib.sha256()
    for dialogue in dialogues:
        turns = [
            (turn.text, turn.speaker, turn.spoken, turn.has_other_content, turn.tool_result) for turn in dialogue.turns
        ]
        digest.update(json.dumps([dialogue.id, turns]).encode())
    return digest.hexdigest()


class Progress:
    """The finished batches of one run.

    Args:
        output: The file that the run will write.
        journal: Its journal, open to read and to write.
    """

    def __init__(self, output: Path, journal: BinaryIO) -> None:
        self.output, self._journal = output, journal
        self.folder = find_progress_folder(output)
        self.done = 0  # The dialogues that have their results.
        self.replayed_batches = 0
        self.has_grown = False  # Whether this run has added to them.
        self._header: dict[str, Any] = {}
        self._goes_on = False
        self._end = 0  # Of the last whole line.
        for line in self._read_lines():
            self._header = self._header or line
            self.done += len(line.get("results", ()))
            self._end = journal.tell()

    def _read_lines(self) -> Iterator[dict[str, Any]]:
        """Yield the journal's lines, up to any that a kill has cut short. What that one held is scored again."""
        self._journal.seek(0)
        for line in self._journal:
            try:
                record = json.loads(line)
            except ValueError:
                return
            if not (line.endswith(b"\n") and isinstance(record, dict)):
                return
            yield record

    def _append(self, record: Mapping[str, Any]) -> None:
        self._journal.seek(self._end)
        self._journal.write(json.dumps(record).encode() + b"\n")
        self._journal.flush()
        self._end = self._journal.tell()

    def clear(self) -> None:
        self.done, self._end, self.has_grown = 0, 0, False
        self._journal.truncate(0)

    def begin(self, settings: Mapping[str, Any], *, resumes: bool) -> None:
        """Note what the results depend on besides the input. Refuse to resume if any of it has changed."""
        self._goes_on = resumes and self.done > 0
        if not self._goes_on:
            self._header = {"format_version": FORMAT_VERSION, "settings": settings}
            return
        if self._header.get("format_version") != FORMAT_VERSION:
            raise InputError(f"{self.output}: its unfinished run is from a later release of dicoh. {START_AGAIN}")
        for name, value in settings.items():
            if self._header["settings"].get(name) != value:
                raise InputError(f"{self.output}: {name} has changed since its run began. {START_AGAIN}")
        self._journal.truncate(self._end)

    def _store(self, digest: str, results: list[DialogueScore]) -> None:
        if not (self._goes_on or self.has_grown):  # Only now, so that a run that fails at once destroys nothing.
            self.clear()
            self._append(self._header)
        self._append({"digest": digest, "results": [result.to_dict() for result in results]})
        self.done += len(results)
        self.has_grown = True

    def replay(self, dialogues: Iterator[Dialogue]) -> Iterator[DialogueScore]:
        """Take from ``dialogues`` those that are done, check that they are unchanged, and yield their results."""
        start = 0
        for batch in islice(self._read_lines(), 1, None) if self._goes_on else ():
            end = start + len(batch["results"])
            if _digest(islice(dialogues, end - start)) != batch["digest"]:
                raise InputError(
                    f"{self.output}: the input has changed since its run began, among dialogues {start + 1:,} to "
                    f"{end:,}, or it is named or read in another way. {START_AGAIN}"
                )
            start = end
            self.replayed_batches += 1
            yield from (DialogueScore(**fields) for fields in batch["results"])

    def record(self, batches: Iterable[Batch], score: BatchScoring) -> Iterator[DialogueScore]:
        """Score batches, and store the results of each before they are yielded."""
        digests: deque[str] = deque()

        def note(batch: Batch) -> Batch:
            digests.append(_digest(batch))
            return batch

        for results in score(map(note, batches)):
            self._store(digests.popleft(), results)
            yield from results


@contextmanager
def open_progress(output: Path) -> Iterator[Progress]:
    """Yield the progress of the run that writes ``output``. It is kept only if the block fails with some work done."""
    folder = find_progress_folder(output)
    folder.parent.mkdir(parents=True, exist_ok=True)
    folder.mkdir(mode=0o700, exist_ok=True)
    if folder.is_symlink() or (folder / JOURNAL_FILE).is_symlink():
        raise InputError(f"{folder}: it leads elsewhere by a link, so dicoh did not make it. Remove it.")
    (folder / JOURNAL_FILE).touch()
    is_needless = False
    try:
        with (folder / JOURNAL_FILE).open("r+b") as journal:
            _lock(journal, output)
            for path in folder.glob(f"{STAGE_PREFIX}*"):  # The half-written output of a run that was killed.
                shutil.rmtree(path)
            progress = Progress(output, journal)
            try:
                yield progress
                is_needless = True
            finally:
                is_needless = is_needless or not progress.done
    finally:
        if is_needless:
            shutil.rmtree(folder, ignore_errors=True)


def _lock(journal: BinaryIO, output: Path) -> None:
    """Keep a second run out, where the file system has locks. Forked workers do not inherit this kind."""
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(journal.fileno(), msvcrt.LK_NBLCK, 1)
        else:
            os.lockf(journal.fileno(), os.F_TLOCK, 0)
    except OSError as error:
        if error.errno in (errno.EACCES, errno.EAGAIN):
            raise InputError(f"{output}: another run is writing it. Wait for that one, or name another file.") from None
