import re
import subprocess
import sys

import pytest

from dataset_scripts import InputError, ReadOptions, read_dialogues
from dataset_scripts.dialogue import Dialogue, Origin, texts
from dataset_scripts.forms import table
from dataset_scripts.forms.table import Companions, Form, OutputFormat
from dataset_scripts.messages import Turn

from chats import BROKEN, HOTEL, read_lines
from forms import DIALOGUES

SIGNATURE = "#toy\n"
RULE = ("--min-turn-score", 0.1)


def format_toy(dialogues):
    """Return a file of the toy form: a signature, then one dialogue a line, with bars between utterances."""
    return SIGNATURE + "".join("|".join(dialogue) + "\n" for dialogue in dialogues)


def read_toy(source, options):
    for number, line in enumerate(source.read_lines(options.encoding)[1:], start=2):
        turns = tuple(map(Turn, line.split("|")))
        yield Dialogue(number, turns, f"{source.label}, line {number}", origin=Origin("toy", line))


class ToyWriter:
    def __init__(self, path, origin):
        self.path = path
        self.text = SIGNATURE

    def add(self, dialogue):
        self.text += dialogue.origin.content + "\n"

    def finish(self):
        self.path.write_text(self.text)


TOY = Form(
    "toy",
    read_toy,
    suffixes=(".toy",),
    file_name=re.compile(r"toys-\d+\.csv"),
    matches_content=lambda sample, options: sample.text.startswith(SIGNATURE),
    writers={"toy": OutputFormat(ToyWriter, (".toy",))},
    companions=Companions(("index.*",), is_skipped=lambda source: source.name == "index.txt"),
)


@pytest.fixture
def write_toy(tmp_path, monkeypatch):
    """Add the toy form to the table, and return a function that writes a file of it."""
    monkeypatch.setattr(table, "FORMS", (*table.FORMS, TOY))

    def write(name, signature=SIGNATURE):
        path = tmp_path / name
        path.write_text(format_toy(DIALOGUES).replace(SIGNATURE, signature))
        return path

    return write


def read_texts(path, **options):
    return [list(texts(dialogue.turns)) for dialogue in read_dialogues(path, ReadOptions(**options))]


@pytest.mark.parametrize("name", ["chats.toy", "CHATS.TOY", "toys-1.csv"])
def test_a_new_form_is_read_by_its_name(write_toy, name):
    assert read_texts(write_toy(name, signature="#unsigned\n")) == DIALOGUES


@pytest.mark.parametrize("name", ["chats", "chats.txt"])
def test_a_new_form_is_read_by_its_content(write_toy, name):
    assert read_texts(write_toy(name)) == DIALOGUES


def test_a_new_form_is_read_in_a_folder_without_its_companions(write_toy, tmp_path):
    write_toy("a.toy")
    write_toy("b.toy")
    (tmp_path / "index.txt").write_text("a.toy\nb.toy\n")
    notes = []
    assert read_texts(tmp_path, on_note=notes.append) == DIALOGUES * 2
    assert notes == []


def test_a_new_form_is_offered_by_the_flag(write_toy, dicoh, tmp_path):
    path = write_toy("chats.json", signature="#unsigned\n")
    outcome = dicoh("filter", path, "--input-format", "toy", "-o", tmp_path / "kept.jsonl", *RULE)
    assert outcome.status == 0, outcome.err
    assert read_lines((tmp_path / "kept.jsonl").read_text()) == [{"id": 2, "utterances": HOTEL}]


def test_a_new_form_is_written_back(write_toy, dicoh, tmp_path):
    kept, rejects = tmp_path / "kept.toy", tmp_path / "rejects.toy"
    outcome = dicoh("filter", write_toy("chats.toy"), "-o", kept, "--rejects", rejects, *RULE)
    assert outcome.status == 0, outcome.err
    assert kept.read_text() == format_toy([HOTEL])
    assert rejects.read_text() == format_toy([BROKEN])


def test_a_new_form_s_output_is_checked(write_toy, dicoh, tmp_path):
    path = write_toy("chats.toy")
    (tmp_path / "index.toy").touch()
    assert "Use NAME.toy" in dicoh("filter", path, "-o", tmp_path / "kept.csv", *RULE).error
    assert "write over the input" in dicoh("filter", path, "-o", tmp_path / "index.toy", *RULE).error


@pytest.mark.parametrize("form", ["yaml", "dataset", "zip"])
def test_only_a_form_of_files_can_be_named(read, form):
    with pytest.raises(InputError, match=f"unknown form '{form}'. Use one of: json, parquet, csv,"):
        read("a.txt", "Hi.\nHello.", form=form)


def test_dailydialog_s_copy_of_its_splits_is_not_read_again(tmp_path):
    line = "Tea ? __eou__ No . __eou__\n"
    (tmp_path / "dialogues_text.txt").write_text(line)
    assert [dialogue.id for dialogue in read_dialogues(tmp_path)] == ["dailydialog-1"]
    (tmp_path / "train").mkdir()
    (tmp_path / "train" / "dialogues_train.txt").write_text(line)
    assert [dialogue.id for dialogue in read_dialogues(tmp_path)] == ["train-1"]


def test_no_two_forms_claim_one_name_suffix_or_writer():
    names, suffixes, writers = [], [], []
    for form in table.FORMS:
        names.append(form.name)
        suffixes += form.suffixes
        writers += form.writers
    for claimed in (names, suffixes, writers):
        assert len(set(claimed)) == len(claimed)


def test_listing_the_forms_for_help_imports_no_large_library():
    code = (
        "import sys; from modeling_dicoh.cli import build_parser; build_parser().format_help();"
        "print({'torch', 'pyarrow', 'openpyxl', 'bs4', 'datasets', 'pysubs2', 'webvtt'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
