import bz2
import gzip
import io
import lzma
import sys
import zipfile

import pyarrow as pa
import pytest

from dataset_scripts import InputError, ReadOptions, read_dialogues
from dataset_scripts.dialogue import texts

from forms import DIALOGUES, NAMES, TEXTS, write_form

FILES = [name for name in NAMES if "." in name]
COMPRESSORS = {
    ".gz": gzip.compress,
    ".bz2": bz2.compress,
    ".xz": lzma.compress,
    ".zst": lambda content: pa.compress(content, "zstd", asbytes=True),
}


def read_texts(inputs, **options):
    return [list(texts(dialogue.turns)) for dialogue in read_dialogues(inputs, ReadOptions(**options))]


@pytest.mark.parametrize("name", NAMES)
def test_every_form_gives_the_same_dialogues(tmp_path, name):
    assert read_texts(write_form(tmp_path, name)) == DIALOGUES


@pytest.mark.parametrize("name", FILES)
def test_compression_and_standard_input_change_nothing(tmp_path, monkeypatch, name):
    content = write_form(tmp_path, name).read_bytes()
    for suffix, compress in COMPRESSORS.items():
        (tmp_path / f"{name}{suffix}").write_bytes(compress(content))
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        archive.writestr(f"logs/{name}", content)
        archive.writestr(f"__MACOSX/logs/._{name}", b"\0\5")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    assert read_texts([*tmp_path.glob(f"{name}.*"), tmp_path / "all.zip", "-"]) == DIALOGUES * 6


@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_a_damaged_compressed_file_gets_a_message_and_an_unpacked_one_is_read(said, suffix):
    content = TEXTS["messages.jsonl"].encode()
    packed = COMPRESSORS[suffix](content)
    for damaged in (packed[:-30], packed[:10] + b"\xff" * 20 + packed[30:]):
        with pytest.raises(InputError, match="cannot be read"):
            said(f"a.jsonl{suffix}", damaged)
    assert said(f"a.jsonl{suffix}", content) == DIALOGUES


@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
@pytest.mark.parametrize("name", TEXTS)
def test_line_ends_and_a_byte_order_mark_change_nothing(said, name, line_end):
    assert said(name, "\ufeff" + TEXTS[name].replace("\r\n", "\n").replace("\n", line_end)) == DIALOGUES


@pytest.mark.parametrize("encoding", ["utf-16", "utf-32", "cp1252"])
@pytest.mark.parametrize("name", [name for name in TEXTS if "json" not in name])
def test_usual_encodings_are_recognised(said, name, encoding):
    assert said(name, TEXTS[name].replace("room", "café’s room").encode(encoding))[0][0].startswith(
        "Hi, I'd like a café’s"
    )


def test_a_named_encoding_wins_and_a_wrong_one_is_reported(said):
    content = "Привет.\nПока.".encode("cp1251")
    assert said("a.txt", content, encoding="cp1251") == [["Привет.", "Пока."]]
    with pytest.raises(InputError, match="Name another --encoding"):
        said("a.txt", content, encoding="utf-8")


def test_a_folder_is_read_in_order_and_says_what_it_leaves_out(tmp_path):
    for name in ("plain.txt", "cornell", "array.json"):
        write_form(tmp_path, name)
    for name in ("photo.png", "README.txt", ".DS_Store"):
        (tmp_path / name).write_text("not\ndialogue")
    notes = []
    assert read_texts(tmp_path, on_note=notes.append) == DIALOGUES * 3
    assert [note.split(": ")[0].rpartition("/")[2] for note in notes] == ["README.txt", "photo.png"]


def test_naming_both_of_cornell_s_files_reads_it_once(tmp_path):
    assert read_texts(sorted(write_form(tmp_path, "cornell").iterdir())) == DIALOGUES


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.jsonl", b"", "no dialogues"),
        ("a.csv", b"\n\n", "no dialogues"),
        ("a.srt", b"", "no dialogues"),
        ("a.zip", b"PK\x03\x04 cut short", "cannot be read"),
        ("a.parquet", b"PAR1 cut short", "not readable as Parquet"),
        ("a.xlsx", b"not a workbook", "cannot be read"),
        ("a.xml", b"<TEI><sp>", "not well-formed"),
        ("a.xml", b"<html/>", "no speeches"),
        ("a.xml", b"<a>" * 5000 + b"</a>" * 5000, "nested too deeply"),
        ("a.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "not text"),
        ("a.docx", b"PK", "files are not read"),
        ("movie_lines.txt", b"L1 +++$+++ u +++$+++ m +++$+++ A +++$+++ Hi", "in one folder"),
    ],
)
def test_a_bad_file_gets_a_message(read, name, content, cause):
    with pytest.raises(InputError, match=cause):
        read(name, content)


def test_files_named_after_splits_give_their_split(read):
    names = ["train.jsonl", "dev.jsonl", "test-00000-of-00001.jsonl", "testimony.jsonl"]
    assert [read(name, '["a", "b"]\n["c", "d"]')[0].split for name in names] == ["train", "validation", "test", None]
