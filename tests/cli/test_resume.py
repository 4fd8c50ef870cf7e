import json
import os
import shutil
import signal
import subprocess
import sys

import pytest

from modeling_dicoh import Scorer
from modeling_dicoh.scoring import batching
from modeling_dicoh.scoring.resuming import JOURNAL_FILE, find_progress_folder

from chats import ROOT, messages, orders, write_lines

SMALL_BATCH = 2000  # Seven of the orders.
RECORDS = [{"id": order["id"], "messages": messages(order["utterances"])} for order in orders()]
# It signals itself once three batches are in the journal, or for signal 0 waits there.
STOPPED = f"""
import os, signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)  # A job in the background is made to ignore it.
from modeling_dicoh.cli import script
from modeling_dicoh.scoring import batching, resuming
batching.BATCH_CHARACTERS, append, number = {SMALL_BATCH}, resuming.Progress._append, int(sys.argv.pop())
def append_or_stop(progress, record):
    if progress.done > 20:
        print("stopping", file=sys.__stdout__, flush=True)
        os.kill(os.getpid(), number) if number else sys.stdin.read()
    append(progress, record)
resuming.Progress._append = append_or_stop
script()
"""


@pytest.fixture(autouse=True)
def chats(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(batching, "BATCH_CHARACTERS", SMALL_BATCH)
    return write_lines(tmp_path / "in.jsonl", RECORDS)


@pytest.fixture
def score(dicoh):
    return lambda *flags, output="out.jsonl": dicoh("score", "in.jsonl", "-o", output, *flags)


@pytest.fixture
def scored(monkeypatch):
    """The ids of the dialogues that reach the model."""
    ids, score_batch = [], Scorer._score_batch

    def note(scorer, dialogues, role):
        ids.extend(dialogue.id for dialogue in dialogues)
        return score_batch(scorer, dialogues, role)

    monkeypatch.setattr(Scorer, "_score_batch", note)
    return ids


def break_record(chats, index=30):
    lines = chats.read_text().splitlines(keepends=True)
    chats.write_text("".join([*lines[:index], "{broken\n", *lines[index:]]))


@pytest.fixture
def journal(score, chats, tmp_path):
    """That of a run which met a broken record. The record has been removed since."""
    break_record(chats)
    assert "The scores of 28 dialogues are kept. To go on, add --resume." in score().err
    write_lines(chats, RECORDS)
    return find_progress_folder(tmp_path / "out.jsonl") / JOURNAL_FILE


def check_against_an_unbroken_run(score, outcome, *flags, output="out.jsonl"):
    assert outcome.status == 0, outcome.err
    unbroken = score(*flags, output=f"whole-{output}")
    with open(output, "rb") as resumed, open(f"whole-{output}", "rb") as whole:
        assert resumed.read() == whole.read()
    assert next(line for line in unbroken.err.splitlines() if line.startswith("Scored")) in outcome.err
    assert sorted(os.listdir()) == ["in.jsonl", output, f"whole-{output}"]


def test_it_goes_on_after_a_record_is_mended(score, journal, scored):
    assert not os.path.exists("out.jsonl")
    outcome = score("--resume")
    assert scored == [record["id"] for record in RECORDS[28:]]
    assert "Going on after 28 dialogues." in outcome.err
    check_against_an_unbroken_run(score, outcome)


@pytest.mark.parametrize("output", ["out.jsonl", "out.csv"])
def test_or_skipped(score, chats, output):
    break_record(chats)
    assert score(output=output).status == 1
    outcome = score("--resume", "--skip-invalid", output=output)
    check_against_an_unbroken_run(score, outcome, "--skip-invalid", output=output)


def start_stopping_run(number, threads):
    command = [sys.executable, "-c", STOPPED, "score", "in.jsonl", "-o", "out.jsonl", "--threads", threads, str(number)]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_it_goes_on_after_being_killed(score, number):
    with start_stopping_run(number, threads="2") as run:
        _, said = run.communicate(timeout=200)  # This also waits for the workers, which share its pipes.
    assert run.returncode == {signal.SIGKILL: -9, signal.SIGINT: 130}[number]
    assert "Traceback" not in said
    assert not os.path.exists("out.jsonl")
    outcome = score("--resume")
    assert "Going on after 21 dialogues." in outcome.err
    check_against_an_unbroken_run(score, outcome)


def test_a_second_process_is_kept_out(score):
    with start_stopping_run(0, threads="1") as run:
        run.stdout.readline()
        assert "another run is writing it" in score().error
        run.communicate(timeout=200)
    assert run.returncode == 0


@pytest.mark.parametrize("cut", [1, 100])
def test_a_line_that_was_cut_short_is_scored_again(score, journal, cut):
    journal.write_bytes(journal.read_bytes()[:-cut])
    outcome = score("--resume")
    assert "Going on after 21 dialogues." in outcome.err
    check_against_an_unbroken_run(score, outcome)


@pytest.mark.parametrize(
    ("flags", "records", "message"),
    [
        (["--model", "dailydialog"], RECORDS, "the model has changed"),
        (["--role", "assistant"], RECORDS, "--role has changed"),
        (["--precision", "bf16"], RECORDS, "--precision has changed"),
        ([], RECORDS[1:], "among dialogues 1 to 7"),
        ([], RECORDS[:20], "among dialogues 15 to 21"),
        ([], [*RECORDS[:9], RECORDS[9] | {"messages": RECORDS[0]["messages"]}, *RECORDS[10:]], "dialogues 8 to 14"),
    ],
)
def test_a_change_is_refused_and_nothing_is_lost(score, journal, chats, flags, records, message):
    before = journal.read_bytes()
    write_lines(chats, records)
    outcome = score("--resume", *flags)
    assert (outcome.status, journal.read_bytes()) == (1, before)
    assert message in outcome.err
    assert not os.path.exists("out.jsonl")


def test_so_is_a_new_threshold_in_the_same_folder(score, chats, trained, tmp_path_factory):
    model = shutil.copytree(trained, tmp_path_factory.mktemp("copy") / "model")
    break_record(chats)
    score("--model", model)
    config = json.loads((model / "config.json").read_text())
    (model / "config.json").write_text(json.dumps(config | {"threshold": 0.9}))
    assert "the model has changed" in score("--resume", "--model", model).err


def test_without_the_flag_it_starts_again_and_says_so(score, journal):
    outcome = score("--role", "assistant")
    assert "Starting again, without the scores of 28 dialogues" in outcome.err
    check_against_an_unbroken_run(score, outcome, "--role", "assistant")


def test_a_new_start_that_fails_at_once_destroys_nothing(score, journal):
    assert "unknown model" in score("--model", "huge").err
    assert "Going on after 28 dialogues." in score("--resume").err


def test_a_link_in_the_journal_s_place_is_not_followed(score, journal, chats):
    journal.unlink()
    journal.symlink_to(chats)
    assert "by a link" in score().error


def test_with_nothing_to_go_on_from_it_begins(score):
    outcome = score("--resume")
    assert "no unfinished run" in outcome.err
    check_against_an_unbroken_run(score, outcome)


def test_a_wrong_role_leaves_nothing(score):
    assert "no dialogue has a reply" in score("--role", "nobody").error
    assert os.listdir() == ["in.jsonl"]


@pytest.mark.parametrize("flags", [[], ["-o", "/dev/null"], ["-o", "out.jsonl", "--ray"]])
def test_it_needs_a_file(dicoh, flags):
    assert "Give -o FILE, and no --ray" in dicoh("score", "in.jsonl", "--resume", *flags).error


def test_a_journal_of_version_1_goes_on(dicoh, tmp_path):
    stored = ROOT / "tests/formats/1"
    find_progress_folder(tmp_path / "out.jsonl").mkdir()
    shutil.copy(stored / JOURNAL_FILE, find_progress_folder(tmp_path / "out.jsonl"))
    outcome = dicoh("score", stored / "orders.jsonl", "-o", "out.jsonl", "--model", stored / "turn", "--resume")
    assert (outcome.status, outcome.err.splitlines()[0]) == (0, "Going on after 3 dialogues.")
