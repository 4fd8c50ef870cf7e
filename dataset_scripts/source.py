"""A file to read, whether it lies on disk or in a zip archive, and whether or not it is gzipped."""

import codecs
import gzip
import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import IO, NamedTuple, cast

from .errors import InputError
from .limits import MAX_DOCUMENT_BYTES

Entry = Path | zipfile.Path
GZIP_MAGIC = b"\x1f\x8b"
BYTE_ORDER_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
SAMPLE_BYTES = 4096
CHUNK_BYTES = 2**20


class Sample(NamedTuple):
    """The start of a file, from which its form is recognised."""

    head: bytes
    text: str  # Only its ASCII characters.
    lines: list[str]  # The lines of that text, with their ends.


class Document(NamedTuple):
    """The whole text of a file, and how it was encoded."""

    text: str
    encoding: str
    byte_order_mark: bool

    def split_lines(self) -> list[str]:
        """Return the lines with their ends as they are. Unlike in ``str.splitlines``, only CR and LF end a line."""
        return io.StringIO(self.text, newline="").readlines()


class TextLayout(NamedTuple):
    """What a writer must know of a text file besides its dialogues."""

    head: str  # The header, and everything above it.
    encoding: str
    byte_order_mark: bool


@dataclass(frozen=True)
class Source:
    """One file, folder or Hub dataset to read.

    Attributes:
        entry: Its path on disk or in an archive.
        label: How messages name it.
        on_hub: Whether it is a dataset on the Hub. The label is then the dataset's id.
        is_copy: Whether the entry is a temporary copy of standard input or of a pipe.
    """

    entry: Entry
    label: str
    on_hub: bool = False
    is_copy: bool = False

    @property
    def name(self) -> str:
        """The file's name without ``.gz``."""
        name = self.entry.name
        if name.lower().endswith(".gz"):
            return name[: -len(".gz")]
        return name

    @property
    def suffix(self) -> str:
        """The suffix before any ``.gz``, in lower case."""
        return PurePath(self.name).suffix.lower()

    def child(self, name: str) -> "Source":
        """Return the entry of that name in this folder."""
        return Source(self.entry / name, f"{self.label.rstrip('/')}/{name}")

    def sibling(self, name: str) -> "Source":
        """Return the file of that name beside this one, or its gzipped version if there is one."""
        folder = cast(Entry, self.entry.parent)
        if (folder / f"{name}.gz").exists():
            name += ".gz"
        return Source(folder / name, self.label.removesuffix(self.entry.name) + name)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """Yield a stream of the file's bytes, decompressed if they are gzipped."""
        with self.entry.open("rb") as stream:
            if cast(io.BufferedReader, stream).peek(2).startswith(GZIP_MAGIC):
                with gzip.open(stream) as unzipped:
                    yield cast(IO[bytes], unzipped)
            else:
                yield stream

    def head(self) -> bytes:
        """Return the first bytes of the file."""
        with self.open() as stream:
            return stream.read(SAMPLE_BYTES)

    def read_sample(self) -> Sample:
        """Return the start of the file, as bytes and as text."""
        head = self.head()
        # The signs of every form are ASCII, which any of the usual encodings shows once the other bytes are gone.
        text = head.replace(b"\0", b"").decode("ascii", "ignore")
        return Sample(head, text, text.splitlines(keepends=True))

    def read_bytes(self) -> bytes:
        """Return the whole file, or raise an :class:`InputError` if it is too large to hold."""
        content = io.BytesIO()
        with self.open() as stream:
            while chunk := stream.read(CHUNK_BYTES):
                content.write(chunk)
                if content.tell() > MAX_DOCUMENT_BYTES:
                    raise InputError(
                        f"{self.label}: this form is read whole, up to {MAX_DOCUMENT_BYTES >> 20} MB. "
                        "Split the file, or use JSON Lines or Parquet."
                    )
        return content.getvalue()

    def document(self, encoding: str | None) -> Document:
        """Return the whole file as text, with its line ends as they are. Without an encoding, detect one."""
        content = self.read_bytes()
        if encoding is None and content:
            from bs4 import UnicodeDammit

            decoded = UnicodeDammit(content, user_encodings=["utf-8", "cp1252"])
            text = decoded.unicode_markup or ""
            encoding = decoded.original_encoding
        else:
            text = content.decode(encoding or "utf-8")
        if "\0" in text:
            line = text.count("\n", 0, text.index("\0")) + 1
            raise InputError(
                f"{self.label}, line {line}: a NUL character, so this is not text in {encoding}. "
                "Remove it, or name the file's --encoding."
            )
        return Document(text.removeprefix("\ufeff"), encoding or "utf-8", content.startswith(BYTE_ORDER_MARKS))

    def read_lines(self, encoding: str | None) -> list[str]:
        """Return the lines of the file without their ends."""
        return [line.rstrip("\r\n") for line in self.document(encoding).split_lines()]
