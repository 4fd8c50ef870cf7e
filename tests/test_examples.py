"""The examples, the README and the docstrings do what they show."""

import doctest
import importlib
import re
import runpy
import shutil
import subprocess
import sys

import pandas as pd
import pytest

from chats import ROOT, write_lines


def run_example(name, capsys, monkeypatch, *arguments):
    monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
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
    launcher = [sys.executable, "-m", "accelerate.commands.launch", "--cpu", "--num_processes", "1"]
    arguments = [tmp_path / "pairs", tmp_path / "model", "me/example", "--epochs", "1"]
    output = subprocess.check_output([*launcher, ROOT / "examples/train_and_push.py", *arguments], text=True)
    original, shuffled = re.findall(r"\d\.\d\d", output.splitlines()[-1])
    assert original > shuffled
    assert hub.repositories["model", "me/example"].private


def test_fine_tune_weighted(dicoh, language_model, tmp_path, capsys, monkeypatch):
    dicoh("weigh", ROOT / "examples/conversations.jsonl", "-o", tmp_path / "weighted.jsonl", "--format", "records")
    arguments = [tmp_path / "weighted.jsonl", tmp_path / "tuned", "--model", language_model]
    run_example("fine_tune_weighted.py", capsys, monkeypatch, *arguments)
    before, after = ((folder / "model.safetensors").read_bytes() for folder in (language_model, tmp_path / "tuned"))
    assert len(before) == len(after)
    assert before != after


def test_rating_study(tmp_path, capsys, monkeypatch):
    """The ratings are made up, so that the statistics can be worked out by hand."""
    records = [{"context": ["=1+1"], "responses": {"first": f"a{n}", "second": f"b{n}"}} for n in range(2)]
    study = tmp_path / "study"
    run_example("rating_study.py", capsys, monkeypatch, "sheet", write_lines(tmp_path / "in.jsonl", records), study)
    sheet = pd.read_csv(study / "sheet.csv")
    assert (list(sheet), set(sheet["context"])) == (["item", "context", "response", "rating"], {"'=1+1"})
    with pytest.raises(SystemExit, match="nothing is rated"):
        run_example("rating_study.py", capsys, monkeypatch, "analyse", study / "key.csv", study / "sheet.csv")
    for judge, separator, ratings in (("x", ",", [1, 2, 4, 5]), ("y", ";", [1, 2, 4, 4])):
        filled = sheet.sort_values("response").assign(rating=ratings)
        filled.to_csv(tmp_path / f"{judge}.csv", sep=separator, index=False, encoding="utf-8-sig")
    arguments = ["analyse", study / "key.csv", tmp_path / "x.csv", tmp_path / "y.csv"]
    assert run_example("rating_study.py", capsys, monkeypatch, *arguments)[2:] == [
        "first: mean rating 1.50",
        "second: mean rating 4.25",
        "first against second: rank-sum p = 0.333",  # 2 of the 6 ways to choose two ranks are as extreme.
        "Krippendorff's alpha (interval): 0.95",  # 1 - (2 / 8) / (270 / 56)
    ]


@pytest.mark.parametrize("page", ["README.md", "docs/walkthrough.md", "docs/python.md"])
def test_a_page_shows_what_really_happens(dicoh, page, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(ROOT / "examples", tmp_path / "examples").parent)
    blocks, names = re.findall(r"(?s)```(console|python)\n(.*?)```", (ROOT / page).read_text("utf-8")), {}
    assert blocks
    for language, text in blocks:
        if language == "python":
            exec(text, names)
        else:
            command, shown = text.split("\n", 1)
            outcome = dicoh(*command.removeprefix("$ dicoh").split())
            assert outcome.out + outcome.err == shown


@pytest.mark.parametrize(
    "name",
    [
        "dataset_scripts.perturbed.perturbations",
        "modeling_dicoh.model.configuration_dicoh",
        "modeling_dicoh.model.modeling_coherence",
        "modeling_dicoh.integrations.batch_scorer",
        "modeling_dicoh.scoring.scorer",
        "modeling_dicoh.tokenization.glove",
        "modeling_dicoh.evaluation.recall",
    ],
)
def test_docstrings(name):
    failed, attempted = doctest.testmod(importlib.import_module(name))
    assert (failed, attempted > 0) == (0, True)
