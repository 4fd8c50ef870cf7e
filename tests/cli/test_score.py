import csv
import hashlib
import shutil
import subprocess
import sys

import pytest

from modeling_dicoh import Scorer
from modeling_dicoh.cli import COMMANDS, job
from modeling_dicoh.scoring import batching

from chats import BROKEN, HOTEL, messages, read_lines, write_lines
from forms import DIALOGUES, NAMES, write_form


@pytest.fixture
def chats(tmp_path):
    return write_lines(
        tmp_path / "chats.jsonl", [{"id": "a1", "utterances": HOTEL}, {"id": 2, "messages": messages(BROKEN)}]
    )


def test_piped_output_is_one_unrounded_record_a_dialogue(dicoh, scorer, chats):
    outcome = dicoh("score", chats)
    assert outcome.records == [result.to_dict() for result in scorer.score(read_lines(chats.read_text()))]
    assert list(outcome.records[0]) == ["id", "score", "turn_scores", "weakest_turn", "warnings", "breaks"]
    assert outcome.err.startswith("Scored 2 dialogues")


def test_the_same_dialogue_gets_the_same_score_in_each_form(dicoh, scorer, tmp_path):
    scores = [record["score"] for record in dicoh("score", *(write_form(tmp_path, name) for name in NAMES)).records]
    assert scores == pytest.approx([result.score for result in scorer.score(DIALOGUES)] * len(NAMES), abs=1e-5)


def test_a_terminal_gets_a_table_in_which_escapes_stay_text(dicoh, tmp_path, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    header, row = dicoh(
        "score", write_lines(tmp_path / "a.jsonl", [{"id": "\x1b[2J\n", "utterances": BROKEN}])
    ).out.splitlines()
    assert header.split() == ["id", "score", "weakest", "turn", "breaks"]
    assert row.split()[:6:2] == [r"\x1b[2J\n", "3", "3"]


def test_a_formula_stays_text_in_csv(dicoh, tmp_path):
    dicoh("score", write_lines(tmp_path / "a.jsonl", [{"id": "=1+1", "utterances": BROKEN}]), "-o", tmp_path / "a.csv")
    (row,) = csv.DictReader((tmp_path / "a.csv").read_text().splitlines())
    assert (row["id"], row["weakest_turn"]) == ("'=1+1", "3")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.jsonl"], "missing.jsonl: no such file"),
        (["logs/missing.jsonl"], "logs/missing.jsonl: no such file"),
        (["empty.jsonl"], "empty.jsonl: no dialogues"),
        (["chats.jsonl", "--model", "huge"], "huge: unknown model"),
        (["chats.jsonl", "--model", "."], "not a complete DiCoh checkpoint"),
        (["chats.jsonl", "--device", "abacus"], "device abacus is not available"),
        (["chats.jsonl", "-o", "./chats.jsonl"], "write over the input"),
        (["chats.jsonl", "-o", "chats.jsonl/out.jsonl"], "chats.jsonl/out.jsonl: "),
        (["chats.jsonl", "-o", "out.parquet"], "JSON Lines or CSV"),
        (["chats.jsonl", "--role", "assistent"], "no dialogue has a reply by 'assistent'"),
    ],
)
def test_a_mistake_gets_one_line(dicoh, chats, monkeypatch, arguments, message):
    monkeypatch.chdir(chats.parent)
    chats.with_name("empty.jsonl").touch()
    assert message in dicoh("score", *arguments).error


def test_an_output_appears_whole_or_not_at_all(dicoh, chats, tmp_path, monkeypatch):
    monkeypatch.setattr(batching, "BATCH_CHARACTERS", 1)
    output = tmp_path / "scores.jsonl"
    assert "Wrote" in dicoh("score", chats, "-o", output).err
    before = output.read_text()
    chats.write_text(chats.read_text() * 2 + "{broken\n")
    assert "chats.jsonl, line 5: not valid JSON" in dicoh("score", chats, "-o", output).err
    assert output.read_text() == before

    outcome = dicoh("score", chats, "-o", output, "--skip-invalid")
    assert len(read_lines(output.read_text())) == 4
    assert sorted(tmp_path.iterdir()) == [chats, output]
    for phrase in ("line 5", "Skipped 1 invalid record", "Replaced"):
        assert phrase in outcome.err


def test_a_long_run_shows_its_rate_and_time_left(dicoh, chats, monkeypatch):
    monkeypatch.setitem(job.PROGRESS_AFTER_SECONDS, False, 0)
    outcome = dicoh("score", chats)
    assert len(outcome.records) == 2
    assert "2/2 [00:00<00:00" in outcome.err
    assert "dialogues/s" in outcome.err


def test_help_and_usage_errors_import_neither_torch_nor_transformers():
    cases = [["--help"], [], ["score"], ["filter", "a", "-o", "b", "--keep", "7"], ["score", "missing.jsonl"]]
    cases += [[command.__name__.rpartition(".")[2], "--help"] for command in COMMANDS]
    code = f"""
import contextlib, sys
from modeling_dicoh.cli import main
for arguments in {cases}:
    with contextlib.suppress(SystemExit):
        main(arguments)
print("heavy:", [name for name in ("torch", "transformers", "datasets") if name in sys.modules])
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).endswith("heavy: []\n")


def test_the_summary_says_what_was_read(dicoh, tmp_path):
    (path := tmp_path / "a.csv").write_text("chat,text,ts\n1,Hello.,2\n1,Hi.,1\n")
    said = dicoh("score", path).err.splitlines()
    assert said[1:] == ['Read 1 dialogue as CSV (text: "text"; speaker: none; dialogue: "chat"; order: "ts").']


@pytest.mark.parametrize("command", ["score", "explain", "filter", "weigh", "evaluate"])
def test_the_summary_names_the_checkpoint_and_its_weights(dicoh, workshop, trained, tmp_path, command):
    digest = hashlib.sha256((trained / "weights.safetensors").read_bytes()).hexdigest()[:8]
    output = tmp_path / ("out.html" if command == "explain" else "out.jsonl")
    outcome = dicoh(command, workshop.dialogues, "--model", trained, "--precision", "bf16", "-o", output)
    assert f"Model: {trained}, weights {digest}, in bf16." in outcome.err


def test_the_digest_is_of_the_weights_that_were_loaded(dicoh, chats, trained, tmp_path, monkeypatch):
    weights = shutil.copytree(trained, tmp_path / "model") / "weights.safetensors"
    digest, score = hashlib.sha256(weights.read_bytes()).hexdigest()[:8], Scorer.score

    def replace_weights_and_score(*arguments, **options):
        weights.unlink()
        weights.write_bytes(b"those of a later run")
        return score(*arguments, **options)

    monkeypatch.setattr(Scorer, "score", replace_weights_and_score)
    assert f"weights {digest}." in dicoh("score", chats, "--model", weights.parent).err


@pytest.mark.parametrize("model", ["default", "paper"])
def test_bfloat16_moves_the_scores_a_little(dicoh, chats, model):
    exact = [record["score"] for record in dicoh("score", chats, "--model", model).records]
    narrow = [record["score"] for record in dicoh("score", chats, "--model", model, "--precision", "bf16").records]
    assert exact != narrow == pytest.approx(exact, abs=0.02)
