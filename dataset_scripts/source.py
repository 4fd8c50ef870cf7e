"""A file to read, wherever it lies: on disk, in a zip archive, behind gzip."""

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


class Document(NamedTuple):
    text: str
    encoding: str
    byte_order_mark: bool


class TextLayout(NamedTuple):
    """What a text file has besides its dialogues."""

    head: str  # A header, and all above it.
    encoding: str
    byte_order_mark: bool


@dataclass(frozen=True)
class Source:
    entry: Entry
    label: str  # How messages name it.
    on_hub: bool = False  # Then the label is a dataset's id.
    is_copy: bool = False  # Whether the entry is a temporary copy of standard input or of a pipe.

    @property
    def name(self) -> str:
        return self.entry.name[:-3] if self.entry.name.lower().endswith(".gz") else self.entry.name

    @property
    def suffix(self) -> str:
        return PurePath(self.name).suffix.lower()

    def child(self, name: str) -> "Source":
        return Source(self.entry / name, f"{self.label.rstrip('/')}/{name}")

    def sibling(self, name: str) -> "Source":
        """The file of that name beside this one, gzipped or not."""
        folder = cast(Entry, self.entry.parent)
        if (folder / f"{name}.gz").exists():
            name += ".gz"
        return Source(folder / name, self.label.removesuffix(self.entry.name) + name)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        with self.entry.open("rb") as stream:
            if cast(io.BufferedReader, stream).peek(2).startswith(GZIP_MAGIC):
                with gzip.open(stream) as unzipped:
                    yield cast(IO[bytes], unzipped)
            else:
                yield stream

    def head(self) -> bytes:
        with self.open() as stream:
            return stream.read(4096)

    def content(self) -> bytes:
        content = io.BytesIO()
        with self.open() as stream:
            while chunk := stream.read(2**20):
                if content.write(chunk) and content.tell() > MAX_DOCUMENT_BYTES:
                    raise InputError(
                        f"{self.label}: this form is read whole, up to {MAX_DOCUMENT_BYTES >> 20} MB. "
                        "Split the file, or use JSON Lines or Parquet."
                    )
        return content.getvalue()

    def document(self, encoding: str | None) -> Document:
        """The whole file as text, with its line ends as they are."""
        content = self.content()
        if encoding is None and content:
            from bs4 import UnicodeDammit

            decoded = UnicodeDammit(content, user_encodings=["utf-8", "cp1252"])
            text, encoding = decoded.unicode_markup or "", decoded.original_encoding
        else:
            text = content.decode(encoding or "utf-8")
        if "\0" in text:
            line = text.count("\n", 0, text.index("\0")) + 1
            raise InputError(
                f"{self.label}, line {line}: a NUL character, so this is not text in {encoding}. "
                "Remove it, or name the file's --encoding."
            )
        return Document(text.removeprefix("\ufeff"), encoding or "utf-8", content.startswith(BYTE_ORDER_MARKS))

    def lines(self, encoding: str | None) -> list[str]:
        """The lines without their ends. Unlike ``str.splitlines``, only CR and LF end a line."""
        return [line.rstrip("\n") for line in io.StringIO(self.document(encoding).text, newline=None)]
