"""The flags that several commands share, and those that no test of a feature passes. Each must have its effect."""

import json

import pytest
import torch

import modeling_dicoh

from chats import BROKEN, HOTEL, messages, orders, read_lines, write_lines
from forms import TEXTS

# Read rightly only with every flag of READING: its name, its columns and its encoding are all unusual.
READING = {
    "--input-format": "csv",
    "--encoding": "utf-16-le",
    "--column": "words",
    "--dialogue-column": "ticket",
    "--speaker-column": "side",
}


@pytest.fixture
def unusual_table(tmp_path):
    lines = ["ticket;speaker;side;words", ";Ann;user;A row of no ticket"]
    for order in orders():
        for message in messages(order["utterances"]):
            name = "Ann" if message["role"] == "user" else "Bo"
            lines.append(f"{order['id']};{name};{message['role']};{message['content']}")
    path = tmp_path / "table.json"
    path.write_bytes("\n".join(lines).encode(READING["--encoding"]))
    return path


def flags_of(settings):
    return [word for flag_and_value in settings.items() for word in flag_and_value]


@pytest.mark.parametrize(
    ("command", "flags", "said"),
    [
        ("score", ["--output", "out.jsonl", "--role", "assistant"], "Scored 54 dialogues"),
        ("explain", ["--output", "out.html", "--role", "assistant"], "Scored 54 dialogues"),
        ("filter", ["--output", "out.jsonl", "--role", "assistant", "--min-score", 0], "Kept 54 of 54"),
        ("compare", ["table.json", "--output", "out.json", "--role", "assistant"], "Scored 108 dialogues"),
        ("weigh", ["--output", "out.jsonl", "--role", "assistant"], "replies: 108"),
        ("evaluate", ["--output", "out.jsonl", "--perturbation", "ui"], "Wrote out.jsonl"),
        ("pairs", ["--output", "out"], "Wrote out"),
        ("train", ["--output", "out", "--epochs", 1], "Saved epoch 1"),
    ],
)
def test_every_command_obeys_the_reading_flags(dicoh, unusual_table, trained, monkeypatch, command, flags, said):
    monkeypatch.chdir(unusual_table.parent)
    model = [] if command == "pairs" else ["--model", trained, "--device", "cpu", "--threads", 1]
    outcome = dicoh(command, "table.json", *flags, *model, *flags_of(READING), "--skip-invalid")
    assert outcome.status == 0, outcome.err
    assert said in outcome.err
    assert "table.json, line 2" in outcome.err


@pytest.mark.parametrize("missing", READING)
def test_each_reading_flag_is_needed_for_that(dicoh, unusual_table, trained, missing):
    others = {flag: value for flag, value in READING.items() if flag != missing}
    flags = ["--model", trained, "--role", "assistant", "--skip-invalid", *flags_of(others)]
    assert "Scored 54 dialogues" not in dicoh("score", unusual_table, *flags).err


def test_pause_decides_where_a_subtitle_dialogue_ends(dicoh, tmp_path):
    (tmp_path / "film.srt").write_text(TEXTS["film.srt"])
    assert len(dicoh("score", tmp_path / "film.srt").records) == 2
    assert len(dicoh("score", tmp_path / "film.srt", "--pause", 90).records) == 1


def test_threads_are_set(dicoh, workshop):
    before = torch.get_num_threads()
    try:
        dicoh("score", workshop.dialogues, "--threads", before + 1)
        assert torch.get_num_threads() == before + 1
    finally:
        torch.set_num_threads(before)


def test_version(dicoh, capsys):
    with pytest.raises(SystemExit):
        dicoh("--version")
    assert capsys.readouterr().out == f"dicoh {modeling_dicoh.__version__}\n"


@pytest.fixture
def monologues(tmp_path):
    """A dialogue in which one speaker has two utterances in a row, and a shorter one."""
    records = [{"utterances": HOTEL[:3], "speakers": ["A", "A", "B"]}, {"utterances": BROKEN[:2]}]
    return write_lines(tmp_path / "a.jsonl", [record | {"split": "test"} for record in records])


@pytest.mark.parametrize(
    ("flags", "orderings"), [([], 5 + 1), (["--min-utterances", 3], 5), (["--whole-turns"], 1 + 1)]
)
def test_the_pair_settings_decide_what_is_perturbed(dicoh, monologues, tmp_path, flags, orderings):
    dicoh("pairs", monologues, "-o", tmp_path / "pairs", *flags)
    manifest = json.loads((tmp_path / "pairs/dicoh-pairs.json").read_text())
    assert manifest["configs"]["uo"]["test"]["pairs"] == 2 * orderings


def test_evaluate_takes_the_pair_settings(dicoh, monologues, tmp_path):
    def counts(*flags):
        dicoh("evaluate", monologues, "--perturbation", "uo", "--perturbation", "euo", "-o", tmp_path / "out", *flags)
        return [row["count"] for row in read_lines((tmp_path / "out").read_text())]

    assert counts("--seed", 1) == [2, 1]
    assert counts("--min-utterances", 3) == [1, 1]
    assert counts("--whole-turns") == [2, 0]


def test_rated_says_what_a_rating_is_of(dicoh, tmp_path):
    path = write_lines(tmp_path / "a.jsonl", [{"utterances": HOTEL, "rating": 5}, {"utterances": BROKEN, "rating": 1}])
    assert "turn-ratings" in dicoh("evaluate", path, "--split", "all", "--rated", "turn").out
    assert "dialogue-ratings" in dicoh("evaluate", path, "--split", "all").out


def test_training_flags_override_the_recipe(dicoh, workshop, tmp_path):
    flags = ["--epochs", 1, "--seed", 7, "--perturbation", "ui", "--perturbation", "ur", "--precision", "bf16"]
    dicoh("train", workshop.dialogues, "-o", tmp_path, "--recipe", workshop.turn, "--vectors", workshop.vectors, *flags)
    settings = json.loads((tmp_path / "training.json").read_text())["settings"]
    recipe = settings["recipe"]
    assert (recipe["epochs"], recipe["seed"], recipe["perturbations"]) == (1, 7, ["ui", "ur"])
    assert settings["precision"] == "bf16"
