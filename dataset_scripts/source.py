"""A file to read, whether it lies on disk or in a zip archive, and whether or not it is compressed."""

import codecs
import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import IO, Any, NamedTuple, cast

from xopen import xopen

from .errors import InputError
from .limits import MAX_DOCUMENT_BYTES, MAX_RECORD_CHARACTERS, make_size_error

Entry = Path | zipfile.Path
COMPRESSED_SUFFIXES = (".gz", ".zst", ".bz2", ".xz")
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
    delimiter: str = ""  # Between the cells of a table.
    has_quoting: bool = True


def strip_compression(name: str) -> str:
    """Return a file's name without ``.gz`` or the like."""
    return name.rpartition(".")[0] if name.lower().endswith(COMPRESSED_SUFFIXES) else name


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
        """The file's name without the suffix of its compression."""
        return strip_compression(self.entry.name)

    @property
    def suffix(self) -> str:
        """The suffix before that of any compression, in lower case."""
        return PurePath(self.name).suffix.lower()

    def child(self, name: str) -> "Source":
        """Return the entry of that name in this folder."""
        return Source(self.entry / name, f"{self.label.rstrip('/')}/{name}")

    def sibling(self, name: str) -> "Source":
        """Return the file of that name beside this one, or its compressed version if there is one."""
        folder = cast(Entry, self.entry.parent)
        name += next((suffix for suffix in COMPRESSED_SUFFIXES if (folder / f"{name}{suffix}").exists()), "")
        return Source(folder / name, self.label.removesuffix(self.entry.name) + name)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """Yield a stream of the file's bytes, decompressed if they are compressed."""
        with self.entry.open("rb") as stream:
            # Without a name, xopen goes by the content. A browser may unpack a download and keep its name.
            cast(Any, getattr(stream, "raw", stream)).name = ""
            with xopen(stream, "rb", threads=0) as unpacked:
                yield unpacked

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

    def has_byte_order_mark(self) -> bool:
        """Tell whether the file starts with a byte-order mark."""
        return self.head().startswith(BYTE_ORDER_MARKS)

    def detect_encoding(self) -> str:
        """Return the encoding that a byte-order mark shows, or else that of the first stretch that is not ASCII."""
        from bs4.dammit import EncodingDetector, UnicodeDammit

        if encoding := EncodingDetector.strip_byte_order_mark(self.head())[1]:
            return encoding
        with self.open() as stream:
            while chunk := stream.read(CHUNK_BYTES) + stream.readline(4 * MAX_RECORD_CHARACTERS):
                if not chunk.isascii():
                    return UnicodeDammit(chunk, user_encodings=["utf-8", "cp1252"]).original_encoding or "utf-8"
        return "utf-8"

    def document(self, encoding: str | None) -> Document:
        """Return the whole file as text, with its line ends as they are. Without an encoding, detect one."""
        content = self.read_bytes()
        encoding = encoding or self.detect_encoding()
        text = content.decode(encoding)
        if "\0" in text:
            raise self._refuse_nul(text.count("\n", 0, text.index("\0")) + 1, encoding)
        return Document(text.removeprefix("\ufeff"), encoding, self.has_byte_order_mark())

    def stream_lines(self, encoding: str) -> Iterator[str]:
        """Yield the lines of the file with their ends, holding only one."""
        with self.open() as stream:
            text = io.TextIOWrapper(stream, encoding, newline="")
            for number, line in enumerate(iter(lambda: text.readline(MAX_RECORD_CHARACTERS + 1), ""), start=1):
                if len(line) > MAX_RECORD_CHARACTERS:
                    raise make_size_error().at(f"{self.label}, line {number}")
                if "\0" in line:
                    raise self._refuse_nul(number, encoding)
                yield line.removeprefix("\ufeff") if number == 1 else line

    def _refuse_nul(self, line: int, encoding: str) -> InputError:
        return InputError(
            f"{self.label}, line {line}: a NUL character, so this is not text in {encoding}. "
            "Remove it, or name the file's --encoding."
        )

    def read_lines(self, encoding: str | None) -> list[str]:
        """Return the lines of the file without their ends."""
        return [line.rstrip("\r\n") for line in self.document(encoding).split_lines()]
