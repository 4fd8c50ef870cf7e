import gzip
import json

import datasets
import openpyxl
import pyarrow.parquet as pq
import pytest

from dataset_scripts import read_dialogues
from dataset_scripts.forms.text_writers import JsonLinesWriter

from chats import BROKEN, GERMAN, HOTEL, messages, orders, read_lines, write_lines
from forms import HEADER, NAMES, NOT_WRITABLE, RECORDS, ROWS, TEXTS, write_form

RULE = ("--min-turn-score", 0.1)


def read_texts(path):
    return [[turn.text for turn in dialogue.turns] for dialogue in read_dialogues(path)]


@pytest.fixture
def split(dicoh):
    def run(path, *flags):
        kept, rejects = path.with_name(f"kept-{path.name}"), path.with_name(f"rejects-{path.name}")
        outcome = dicoh("filter", path, "-o", kept, "--rejects", rejects, *(flags or RULE))
        assert outcome.status == 0, outcome.err
        return kept, rejects

    return run


@pytest.mark.parametrize("name", [name for name in NAMES if name not in NOT_WRITABLE])
def test_kept_and_rejected_come_out_in_the_input_s_form(split, tmp_path, name):
    assert [read_texts(path) for path in split(write_form(tmp_path, name))] == [[HOTEL], [BROKEN]]


@pytest.mark.parametrize("name", [name for name in TEXTS if name.endswith(("jsonl", "sv", "srt", "vtt"))])
def test_keeping_everything_changes_no_byte(split, tmp_path, name):
    kept, _ = split(write_form(tmp_path, name), "--keep", "100%")
    assert kept.read_bytes() == TEXTS[name].encode().replace(b"\r\n\r\n\r\n", b"\r\n\r\n")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_table_keeps_its_encoding(split, tmp_path, encoding):
    (path := tmp_path / "a.csv").write_bytes(TEXTS["semicolons.csv"].replace("NA", "né").encode(encoding))
    assert split(path, "--keep", "1")[0].read_bytes() == path.read_bytes()


def test_json_is_not_spelled_anew(dicoh, split, tmp_path):
    record = f'{{"n":1.10,\n "big": 1e400, "é": "\\u00e9", "utterances": {json.dumps(HOTEL)}}}'
    (path := tmp_path / "a.json").write_text(f"[{record}]", encoding="utf-8")
    kept, rejects = split(path)
    assert record in kept.read_text("utf-8")
    assert json.loads(rejects.read_text()) == []
    dicoh("filter", path, "-o", tmp_path / "a.jsonl.gz", *RULE)
    assert gzip.decompress((tmp_path / "a.jsonl.gz").read_bytes()).decode() == record.replace("\n", "") + "\n"


def test_parquet_keeps_its_schema_and_fields(split, tmp_path):
    path = write_form(tmp_path, "rows.parquet")
    kept, rejects = split(path, "--min-score", 0)
    assert pq.read_table(kept).equals(pq.read_table(path))
    assert (pq.read_table(rejects).num_rows, pq.read_schema(rejects)) == (0, pq.read_schema(path))


def test_a_dataset_dict_keeps_its_splits_even_empty_ones(split, tmp_path):
    parts = {
        name: datasets.Dataset.from_list([record]) for name, record in zip(("train", "test"), RECORDS, strict=True)
    }
    datasets.DatasetDict(parts).save_to_disk(tmp_path / "saved")
    kept = datasets.load_from_disk(split(tmp_path / "saved")[0])
    assert {name: part.to_list() for name, part in kept.items()} == {"train": RECORDS[:1], "test": []}


def test_a_workbook_keeps_its_title_and_text_that_looks_like_a_formula(split, tmp_path):
    path = write_form(tmp_path, "book.xlsx")
    workbook = openpyxl.load_workbook(path)
    workbook.active["D6"] = "=A1"
    workbook.active["D6"].data_type = "s"
    workbook.save(path)
    sheet = openpyxl.load_workbook(split(path)[0]).active
    rows = [list(row) for row in sheet.values]
    assert (rows[0][0], rows[2]) == ("Support chats", HEADER)
    assert [row[:3] for row in rows[3:]] == [row[:3] for row in ROWS if row[0] == "000"]
    assert (sheet["D5"].value, sheet["D5"].data_type) == ("=A1", "s")


@pytest.mark.parametrize("name", NAMES)
def test_any_form_can_come_out_as_json_lines(dicoh, tmp_path, name):
    dicoh("filter", write_form(tmp_path, name), "-o", tmp_path / "out.jsonl", *RULE)
    assert read_texts(tmp_path / "out.jsonl") == [HOTEL]


@pytest.mark.parametrize(
    ("names", "output", "message"),
    [
        (["play.xml"], "out.xml", "cannot be written back"),
        (["cornell"], "out", "cannot be written back"),
        (["commas.csv"], "out.parquet", "the input is csv"),
        (["commas.csv", "plain.txt"], "out.csv", "cannot share a csv file"),
    ],
)
def test_where_it_cannot_write_back_it_offers_json_lines(dicoh, tmp_path, names, output, message):
    error = dicoh("filter", *(write_form(tmp_path, name) for name in names), "-o", tmp_path / output, *RULE).error
    assert message in error
    assert "NAME.jsonl" in error


def test_keep_takes_the_best_share_in_input_order(split, scorer, tmp_path):
    outputs = split(write_lines(tmp_path / "a.jsonl", orders()), "--keep", 0.25)
    kept, rejects = (read_lines(path.read_text()) for path in outputs)
    assert len(kept) == 14
    assert kept == [order for order in orders() if order not in rejects]
    worst_kept = min(result.score for result in scorer.score(kept))
    best_rejected = max(result.score for result in scorer.score(rejects))
    assert worst_kept > best_rejected


def test_a_role_spares_the_other_side_s_breaks(split, tmp_path):
    path = write_lines(tmp_path / "a.jsonl", [{"messages": messages(BROKEN[:4])}])
    kept, _ = split(path, *RULE, "--role", "user")
    assert kept.read_text()
    kept, _ = split(path, *RULE, "--role", "assistant")
    assert not kept.read_text()


def test_what_cannot_be_judged_is_kept_and_counted(dicoh, tmp_path):
    path, kept = write_lines(tmp_path / "a.jsonl", [["Hi."], GERMAN, HOTEL, BROKEN]), tmp_path / "kept.jsonl"
    summary = dicoh("filter", path, "-o", kept, *RULE).err
    assert read_texts(kept) == [["Hi."], GERMAN, HOTEL]
    assert "Kept without judging: 1 with no score, 1 with mostly unknown words" in summary
    assert [line.split() for line in summary.splitlines()[3:7]] == [
        ["0-1", "1", "0", "0%"],
        ["2", "1", "0", "0%"],
        ["3-4", "1", "0", "0%"],
        ["5-8", "1", "1", "100%"],
    ]
    dicoh("filter", path, "-o", kept, *RULE, "--reject-unjudged")
    assert read_texts(kept) == [HOTEL]


def test_it_refuses_to_write_over_its_input(dicoh, tmp_path):
    path = write_lines(tmp_path / "a.jsonl", [HOTEL, BROKEN])
    (tmp_path / "link.jsonl").symlink_to(path)
    assert "write over the input" in dicoh("filter", path, "-o", tmp_path / "link.jsonl", *RULE).error
    assert "write over the input" in dicoh("filter", path, "-o", tmp_path / "b.jsonl", "--rejects", path, *RULE).error
    assert "inside the input" in dicoh("filter", tmp_path, "-o", tmp_path / "b.jsonl", *RULE).error
    assert (
        "both outputs"
        in dicoh("filter", path, "-o", tmp_path / "b.jsonl", "--rejects", tmp_path / "b.jsonl", *RULE).error
    )
    assert read_texts(path) == [HOTEL, BROKEN]


def test_an_interrupted_run_leaves_nothing(dicoh, tmp_path, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    monkeypatch.setattr(JsonLinesWriter, "finish", interrupt)
    path = write_lines(tmp_path / "a.jsonl", [HOTEL, BROKEN])
    assert dicoh("filter", path, "-o", tmp_path / "b.jsonl", "--rejects", tmp_path / "c.jsonl", *RULE).status == 130
    assert list(tmp_path.iterdir()) == [path]


def test_a_skipped_record_shifts_no_decision(dicoh, tmp_path):
    (path := tmp_path / "a.jsonl").write_text(f"{json.dumps(BROKEN)}\n{{oops\n{json.dumps(HOTEL)}\n")
    outcome = dicoh("filter", path, "-o", tmp_path / "b.jsonl", *RULE, "--skip-invalid")
    assert read_texts(tmp_path / "b.jsonl") == [HOTEL]
    assert outcome.err.count("line 2") == 1


def test_turn_scores_need_the_turn_head(dicoh, tmp_path):
    path = write_lines(tmp_path / "a.jsonl", [HOTEL, BROKEN])
    assert "no turn scores" in dicoh("filter", path, "-o", tmp_path / "b.jsonl", *RULE, "--model", "paper").error
