"""The examples, the README and the docstrings do what they show."""

import doctest
import importlib
import re
import runpy
import subprocess
import sys

import pytest

from chats import ROOT


def run_example(name, capsys, monkeypatch):
    monkeypatch.setattr(sys, "argv", [name])
    runpy.run_path(str(ROOT / "examples" / name), run_name="__main__")
    return capsys.readouterr().out.splitlines()


def test_score_chats(capsys, monkeypatch):
    assert run_example("score_chats.py", capsys, monkeypatch)[1].endswith("'Penguins raise their chicks on the ice.'")


def test_add_score_column(capsys, monkeypatch):
    (kept,) = run_example("add_score_column.py", capsys, monkeypatch)
    assert "six minutes" in kept


def test_rank_replies(capsys, monkeypatch):
    assert "was shipped today" in run_example("rank_replies.py", capsys, monkeypatch)[0]


def test_train_and_push(dicoh, hub, workshop, tmp_path):
    dicoh("pairs", workshop.dialogues, "-o", tmp_path / "pairs")
    script = [
        ROOT / "examples/train_and_push.py",
        tmp_path / "pairs",
        tmp_path / "model",
        "me/example",
        "--epochs",
        "1",
    ]
    launcher = [sys.executable, "-m", "accelerate.commands.launch", "--cpu", "--num_processes", "1"]
    original, shuffled = re.findall(
        r"\d\.\d\d", subprocess.check_output([*launcher, *script], text=True).splitlines()[-1]
    )
    assert original > shuffled
    assert hub.repositories["model", "me/example"].private


def test_the_readme_shows_the_real_output(dicoh, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    outcome = dicoh("score", ROOT / "examples/conversations.jsonl")
    assert outcome.out + outcome.err in (ROOT / "README.md").read_text("utf-8")


@pytest.mark.parametrize(
    "name",
    [
        "dataset_scripts.perturbations",
        "modeling_dicoh.model.configuration_dicoh",
        "modeling_dicoh.model.modeling_coherence",
        "modeling_dicoh.scoring.batch_scorer",
        "modeling_dicoh.scoring.scorer",
        "modeling_dicoh.tokenization.glove",
    ],
)
def test_docstrings(name):
    failed, attempted = doctest.testmod(importlib.import_module(name))
    assert (failed, attempted > 0) == (0, True)
