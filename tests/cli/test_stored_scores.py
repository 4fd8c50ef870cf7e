import csv
import gzip
import json
import subprocess
import sys

import pytest

from chats import BROKEN, GERMAN, HOTEL, ROOT, messages, read_lines, write_lines

RECORDS = [
    {"id": "=sound", "messages": [{"role": "system", "content": "Be brief."}, *messages(HOTEL)]},
    {"id": 7, "messages": messages(BROKEN)},
    {"id": "user-strays", "messages": messages([*HOTEL, BROKEN[3]])},
    {"id": "empty", "messages": messages([*HOTEL[:3], ""])},
    {"id": "german", "messages": messages(GERMAN)},
    {"id": "short", "messages": messages(HOTEL[:1])},
    {"id": "unanswered", "messages": messages(HOTEL)[::2]},
    {"messages": messages(HOTEL)},
]
ASSISTANT = ["--role", "assistant"]


@pytest.fixture(autouse=True)
def chats(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_lines(tmp_path / "in.jsonl", RECORDS)


@pytest.fixture
def run_filter(dicoh, tmp_path):
    """Returns what was kept, and what was said up to the line that names the model or the scores."""

    def run(*flags, source="in.jsonl"):
        outcome = dicoh("filter", source, "-o", "kept.jsonl", *flags)
        assert outcome.status == 0, outcome.err
        return (tmp_path / "kept.jsonl").read_text(), outcome.err.split("Model: ")[0].split("Scores: ")[0]

    return run


@pytest.mark.parametrize("name", ["scores.jsonl", "scores.csv.gz"])
@pytest.mark.parametrize(("scored_as", "role"), [([], []), (ASSISTANT, ASSISTANT), ([], ASSISTANT)])
def test_stored_scores_give_what_the_model_gives(dicoh, run_filter, name, scored_as, role):
    dicoh("score", "in.jsonl", "-o", name, *scored_as)
    for rule in ([], ["--keep", 0.5], ["--min-score", 0.5], ["--trim"], ["--mask", "--min-turn-score", 0.9]):
        assert run_filter(*rule, *role, "--scores", name) == run_filter(*rule, *role)


def test_the_role_of_the_scores_holds_unless_it_must_be_known(dicoh, run_filter):
    dicoh("score", "in.jsonl", "-o", "scores.jsonl", *ASSISTANT)
    assert run_filter("--scores", "scores.jsonl") == run_filter(*ASSISTANT) != run_filter()
    for flags in (["--trim"], ["--role", "user"]):
        assert (
            "another --role" in dicoh("filter", "in.jsonl", "-o", "b.jsonl", "--scores", "scores.jsonl", *flags).error
        )


def test_the_paper_s_scores_serve_too(dicoh, run_filter):
    dicoh("score", "in.jsonl", "-o", "scores.csv", "--model", "paper")
    assert run_filter("--keep", 0.5, "--scores", "scores.csv") == run_filter("--keep", 0.5, "--model", "paper")


def test_the_input_may_be_named_another_way(dicoh, run_filter, chats):
    dicoh("score", "in.jsonl", "-o", "scores.jsonl")
    assert run_filter("--scores", "scores.jsonl", source=chats) == run_filter()


def test_but_another_file_of_that_name_is_refused(dicoh, tmp_path):
    dicoh("score", "in.jsonl", "-o", "scores.jsonl")
    (tmp_path / "other").mkdir()
    write_lines(tmp_path / "other/in.jsonl", RECORDS)
    assert (
        "line 8: its id is" in dicoh("filter", "other/in.jsonl", "-o", "kept.jsonl", "--scores", "scores.jsonl").error
    )


def test_a_table_that_a_spreadsheet_saved_again(dicoh, run_filter, tmp_path):
    dicoh("score", "in.jsonl", "-o", "scores.csv")
    (tmp_path / "saved.csv").write_text((tmp_path / "scores.csv").read_text() + ",,,,,\n", "utf-8-sig", newline="\r\n")
    assert run_filter("--scores", "saved.csv") == run_filter()


def test_a_table_with_a_title_other_headings_and_decimal_commas(dicoh, run_filter, tmp_path):
    dicoh("score", "in.jsonl", "-o", "scores.csv")
    header, *rows = csv.reader((tmp_path / "scores.csv").read_text().splitlines())
    with (tmp_path / "saved.csv").open("w", newline="") as file:
        writer = csv.writer(file, delimiter=";")
        writer.writerows([["Scores, May"], [], [f" {name.replace('_', ' ').title()}" for name in header], ["  "]])
        writer.writerows([name, score.replace(".", ","), *others] for name, score, *others in rows)
    assert run_filter("--keep", 0.5, "--scores", "saved.csv") == run_filter("--keep", 0.5)


@pytest.mark.parametrize("name", ["score-file.jsonl", "score-file.csv"])
def test_a_score_file_of_the_first_release(run_filter, name):
    stored = ROOT / "tests/formats/1"
    kept, said = run_filter("--scores", stored / name, source=stored / "scored-chats.jsonl")
    assert [record["id"] for record in read_lines(kept)] == ["hotel"]
    assert "not known" in said


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: rows[:-1], "it ends before a score for in.jsonl, line 8"),
        (lambda rows: rows + rows, "line 9: there are more scores than dialogues"),
        (lambda rows: rows[1:], "its id is 7, but that of in.jsonl, line 1 is '=sound'"),
        (lambda rows: [rows[0] | {"turn_scores": [0.5]}], "it has 1 turn scores, but in.jsonl, line 1 has 5 turns"),
        (lambda rows: [rows[0] | {"score": 7}], '"score" is missing or is not as in a score file'),
        (lambda rows: [rows[0] | {"breaks": [{"turn": 9, "reason": None}]}], "it names a turn that"),
        (lambda rows: [rows[0], []], 'line 2: "score" is missing'),
        (lambda _: RECORDS, "Give a file that dicoh score wrote"),
        (lambda _: [], "it ends before"),
    ],
)
@pytest.mark.parametrize("way", [[], ["--mask"]])
def test_scores_that_do_not_match_are_refused(dicoh, tmp_path, change, message, way):
    write_lines(tmp_path / "scores.jsonl", change(dicoh("score", "in.jsonl").records))
    assert message in dicoh("filter", "in.jsonl", "-o", "kept.jsonl", "--scores", "scores.jsonl", *way).error
    assert not (tmp_path / "kept.jsonl").exists()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--scores", "missing.jsonl"], "no such file"),
        (["--scores", ROOT / "examples/support-log.csv"], 'nor a table with an "id" and a "score" column'),
        (["--scores", "."], "not a file"),
        (["--scores", "cut.jsonl.gz"], "cannot be read"),
        (["--scores", "scores.jsonl", "--model", "accurate"], "Leave out --model"),
        (["--scores", "scores.jsonl", "--rejects", "scores.jsonl"], "write over the input"),
    ],
)
def test_a_mistake_gets_one_line(dicoh, tmp_path, flags, message):
    dicoh("score", "in.jsonl", "-o", "scores.jsonl")
    (tmp_path / "cut.jsonl.gz").write_bytes(gzip.compress((tmp_path / "scores.jsonl").read_bytes())[:-20])
    assert message in dicoh("filter", "in.jsonl", "-o", "kept.jsonl", *flags).error


def test_no_model_is_loaded(dicoh):
    dicoh("score", "in.jsonl", "-o", "scores.jsonl")
    arguments = json.dumps(["filter", "in.jsonl", "-o", "kept.jsonl", "--scores", "scores.jsonl"])
    code = f"import sys; from modeling_dicoh.cli import main; print(main({arguments}), 'torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "0 False\n"
