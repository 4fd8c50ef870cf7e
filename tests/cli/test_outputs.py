"""No command writes over what it reads, loosens a file's permissions, or works for an output that it cannot write."""

import errno
import gzip
import os
import stat
import sys

import pytest

from modeling_dicoh import Scorer
from modeling_dicoh.training import run

from chats import orders, write_lines

COMMANDS = {
    "score": ["score", "-o"],
    "filter": ["filter", "--keep", "0.5", "-o"],
    "rejects": ["filter", "--keep", "0.5", "-o", "kept.jsonl", "--rejects"],
    "compare": ["compare", "--by", "side", "-o"],
    "weigh": ["weigh", "-o"],
    "evaluate": ["evaluate", "-o"],
}


@pytest.fixture(autouse=True)
def chats(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_lines(tmp_path / "in.jsonl", [order | {"side": index % 2} for index, order in enumerate(orders()[:6])])


@pytest.fixture(params=COMMANDS)
def write(request, dicoh):
    """Runs each command that writes a file. `explain` is tested apart, since it writes no JSON Lines."""
    command, *flags = COMMANDS[request.param]
    return lambda source, output: dicoh(command, source, *flags, output)


@pytest.fixture
def no_scoring(monkeypatch):
    monkeypatch.setattr(Scorer, "from_pretrained", lambda *_, **__: pytest.fail("the model was loaded"))


def test_a_file_that_is_redirected_to_standard_input_is_not_overwritten(write, chats, monkeypatch, no_scoring):
    before = chats.read_bytes()
    with chats.open() as stream:
        monkeypatch.setattr(sys, "stdin", stream)
        assert "write over the input" in write("-", chats).error
    assert chats.read_bytes() == before


@pytest.fixture
def pipe_in(chats, monkeypatch):
    """Runs a command with the chats coming through a pipe."""
    content = chats.read_bytes()

    def run(command, *arguments):
        reading_end, writing_end = os.pipe()
        os.write(writing_end, content)
        os.close(writing_end)
        with open(reading_end) as stream:
            monkeypatch.setattr(sys, "stdin", stream)
            return command(*arguments)

    return run


def test_nor_is_one_that_comes_through_a_pipe(write, pipe_in, chats):
    before = chats.read_bytes()
    assert "write over the input" in pipe_in(write, "-", chats).error
    assert chats.read_bytes() == before


def test_nor_is_one_that_is_unzipped_into_a_pipe(dicoh, pipe_in, chats, tmp_path):
    (tmp_path / "in.jsonl.gz").write_bytes(gzip.compress(chats.read_bytes()))
    assert "write over the input" in pipe_in(dicoh, "score", "-", "-o", "in.jsonl.gz").error


def test_a_filter_that_keeps_all_of_a_pipe_can_be_run_again(dicoh, pipe_in):
    for _ in range(2):
        assert pipe_in(dicoh, "filter", "-", "-o", "kept.jsonl", "--min-score", 0).status == 0


def test_a_link_that_leads_back_to_itself_gets_a_message(dicoh, chats):
    os.symlink("loop.jsonl", "loop.jsonl")
    assert "loop.jsonl: " in dicoh("score", chats, "-o", "loop.jsonl").error


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_nor_is_one_that_a_link_leads_to(write, chats, tmp_path, link, no_scoring):
    (tmp_path / "logs/deep").mkdir(parents=True)
    link(chats, tmp_path / "logs/deep/link.jsonl")
    for source, output in (("logs", chats), ("logs/deep/link.jsonl", chats), (chats, "logs/deep/link.jsonl")):
        assert "write over the input" in write(source, output).error


def test_nor_is_one_in_a_linked_folder(dicoh, chats, tmp_path, no_scoring):
    for name in ("logs", "elsewhere"):
        (tmp_path / name).mkdir()
    moved = chats.rename(tmp_path / "elsewhere/in.jsonl")
    (tmp_path / "logs/more").symlink_to(moved.parent)
    assert "write over the input" in dicoh("score", "logs", "-o", moved).error


@pytest.mark.parametrize("mode", [0o600, 0o660])
def test_a_replaced_output_keeps_its_mode(write, chats, tmp_path, mode):
    output = tmp_path / "out.jsonl"
    output.touch()
    output.chmod(mode)
    assert write(chats, output).status == 0
    assert output.stat().st_size
    assert stat.S_IMODE(output.stat().st_mode) == mode


def test_so_do_a_report_a_folder_of_pairs_and_a_checkpoint(dicoh, chats, trained, tmp_path):
    dicoh("pairs", chats, "-o", "pairs")
    dicoh("explain", chats, "-o", "report.html")
    Scorer.from_pretrained(trained).save_pretrained("model")
    modes = {tmp_path / "report.html": 0o600, tmp_path / "pairs": 0o700, tmp_path / "model/weights.safetensors": 0o600}
    for path, mode in modes.items():
        path.chmod(mode)
    assert dicoh("pairs", chats, "-o", "pairs", "--seed", 1).status == 0
    assert dicoh("explain", chats, "-o", "report.html").status == 0
    Scorer.from_pretrained(trained).save_pretrained("model")
    assert {path: stat.S_IMODE(path.stat().st_mode) for path in modes} == modes


@pytest.mark.parametrize(
    "output", ["in.jsonl/out.jsonl", "x" * 300 + ".jsonl", "folder.jsonl"], ids=["in a file", "too long", "a folder"]
)
def test_an_output_that_cannot_be_written_is_refused_before_any_scoring(write, chats, tmp_path, output, no_scoring):
    (tmp_path / "folder.jsonl").mkdir()
    assert output in write(chats, output).error
    assert sorted(os.listdir()) == ["folder.jsonl", "in.jsonl"]


def test_so_is_one_in_a_folder_without_permission(write, chats, monkeypatch, no_scoring):
    def refuse(path, *_):  # Root may write anywhere, so a mode would not do.
        raise PermissionError(errno.EACCES, "Permission denied", path)

    monkeypatch.setattr(os, "mkdir", refuse)
    assert "cannot write there (Permission denied)" in write(chats, "out.jsonl").error


def test_so_is_a_checkpoint_s_folder_before_any_training(dicoh, chats, monkeypatch):
    monkeypatch.setattr(run, "load_corpora", lambda *_: pytest.fail("the input was read"))
    assert "cannot write there" in dicoh("train", chats, "-o", "in.jsonl/model").error
