import csv
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from dataset_scripts import read_dialogues, sheets
from dataset_scripts.dialogue import Dialogue
from dataset_scripts.ratings import attach_ratings
from modeling_dicoh.curation.rating_sheet import draw_sample
from modeling_dicoh.evaluation.turn_ratings import RatedReplies, compute_auc
from modeling_dicoh.scoring.result import DialogueScore
from modeling_dicoh.training.coherence.before_and_after import report_change

from chats import BROKEN, GERMAN, HOTEL, messages, orders, read_lines, write_lines

STORED = Path(__file__).parents[1] / "formats/1/sheet.csv"


def read_rows(path):
    with path.open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream))


def fill(path, rate):
    rows = read_rows(path)
    for row in rows:
        row["turn_rating"] = rate(row) if row["to_rate"] else ""
    pd.DataFrame(rows).to_csv(path, index=False)
    return path


def evaluate(dicoh, path, *flags):
    """Return the figures by metric and threshold, and the messages."""
    outcome = dicoh("evaluate", path, "-o", path.with_name("figures.jsonl"), *flags)
    assert outcome.status == 0, outcome.err
    figures = read_lines(path.with_name("figures.jsonl").read_text())
    return {(figure["metric"], figure["threshold"]): figure for figure in figures}, outcome.err


@pytest.fixture
def pile(tmp_path):
    """Orders, of which every third ends on a reply that does not belong."""
    records = []
    for number, order in enumerate(orders()):
        last = BROKEN[3] if number % 3 == 0 else order["utterances"][3]
        records.append({"messages": messages([*order["utterances"][:2], f"{order['utterances'][2]} ", last])})
    return write_lines(tmp_path / "chats.jsonl", records)


@pytest.fixture
def sheet(dicoh, pile, tmp_path):
    assert dicoh("explain", pile, "-o", tmp_path / "sheet.csv", "--role", "assistant", "--show", 40).status == 0
    return tmp_path / "sheet.csv"


def rate_penguins(row):
    return "Bad" if row["text"] == BROKEN[3] else "good"


def test_a_sheet_is_blank_and_asks_for_the_replies_that_count(dicoh, pile, sheet):
    rows = read_rows(sheet)
    assert len({row["dialogue_id"] for row in rows}) == 40
    assert {(row["speaker"], row["to_rate"], row["turn_rating"]) for row in rows} == {
        ("user", "", ""),
        ("assistant", "yes", ""),
    }
    assert "nothing in the sheet is rated" in dicoh("evaluate", sheet).err
    assert "may hold your ratings" in dicoh("explain", pile, "-o", sheet).error


def test_a_sheet_scores_as_its_source_and_runs_no_formula(dicoh, scorer, tmp_path):
    chat = [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": "=1+1, what is that, and is the pool open today?"},
        {"role": "assistant", "content": None, "tool_calls": [{"id": "a"}]},
        {"role": "tool", "content": "The pool is open until nine."},
        {"role": "assistant", "content": "- Two.\n- Yes, the pool is open until nine."},
        *messages(["007", "'Tis a fine number."]),
    ]
    path = write_lines(tmp_path / "a.jsonl", [{"messages": chat}, GERMAN, [HOTEL[0], "Yes. " * 7000]])
    outcome = dicoh("explain", path, "-o", tmp_path / "sheet.csv")
    assert "Not drawn from: 1 cannot be judged, 1 have a message that is too long for a cell." in outcome.err
    assert [row["text"][:2] for row in read_rows(tmp_path / "sheet.csv")] == ["Be", "'=", "Th", "'-", "'0", "''"]
    (source,), (copy,) = scorer.score([chat]), scorer.score(read_dialogues(tmp_path / "sheet.csv"))
    assert list(filter(None, copy.turn_scores)) == pytest.approx(list(filter(None, source.turn_scores)))


@given(st.text().filter(lambda text: "\r" not in text))
def test_a_guarded_text_comes_back(text):
    assert sheets.unguard_text(sheets.guard_text(text)) == text
    assert not sheets.guard_text(text).lstrip().startswith(("=", "+", "-", "@"))


def test_the_sample_favours_the_threshold_and_draws_from_the_whole_input():
    scores = [0.01] * 500 + [0.3] * 100 + [0.99] * 5000
    scored = [(Dialogue(n, ()), DialogueScore(n, score, [1, score], 1, [], [])) for n, score in enumerate(scores)]
    drawn = draw_sample(scored, 100, 0.25, lambda dialogue: False).drawn
    by_size = {size: [dialogue.id for dialogue, group in drawn if group.size == size] for size in (500, 100, 5000)}
    assert [len(ids) for ids in by_size.values()] == [15, 50, 35]
    assert np.mean(by_size[5000]) == pytest.approx(3100, abs=700)


def test_the_stored_sheet_is_weighted_back_to_its_input(dicoh, tmp_path):
    """It has a flagged bad reply from a group of 10, and one missed bad and one good reply from a group of 180."""
    assert sheets.FORMAT_VERSION == 1
    (tmp_path / "sheet.csv").write_bytes(STORED.read_bytes())
    figures, messages = evaluate(dicoh, tmp_path / "sheet.csv")
    assert figures["breaks-caught", 0.1]["value"] == pytest.approx(100 * 10 / (10 + 90))
    assert figures["precision", 0.1]["value"] == 100
    assert "weighted to stand for the 220" in messages
    assert "the figures say nothing of 30 of those" in messages
    assert "blank replies in rated dialogues are left out (1)" in messages


@pytest.mark.parametrize(("cells", "cause"), [("M,10,2", "a later release"), ("M,,1", "missing or damaged")])
def test_a_sheet_that_cannot_be_weighted_is_refused(dicoh, tmp_path, cells, cause):
    (tmp_path / "sheet.csv").write_bytes(STORED.read_bytes().replace(b"M,10,1", cells.encode()))
    assert cause in dicoh("evaluate", tmp_path / "sheet.csv").err


def test_sheets_can_be_joined_but_not_thinned(dicoh, pile, sheet, tmp_path):
    dicoh("explain", pile, "-o", tmp_path / "more.csv", "--show", 5)
    pd.DataFrame(read_rows(sheet) + read_rows(tmp_path / "more.csv")).to_csv(tmp_path / "both.csv", index=False)
    assert len(list(read_dialogues(tmp_path / "both.csv"))) == 45
    pd.DataFrame(row for row in read_rows(sheet) if row["to_rate"]).to_csv(sheet, index=False)
    assert "lacks a turn" in dicoh("evaluate", sheet).error


def test_the_weighted_auc():
    rng = np.random.default_rng(0)
    scores, ratings, weights = rng.integers(5, size=50), rng.integers(2, size=50), rng.random(50)
    assert compute_auc(scores, ratings, weights) == pytest.approx(roc_auc_score(ratings, scores, sample_weight=weights))


def test_a_sheet_that_was_sorted_and_saved_as_a_workbook_reads_the_same(sheet, tmp_path):
    pd.read_csv(fill(sheet, rate_penguins)).sort_values("text").to_excel(tmp_path / "sheet.xlsx", index=False)
    first, second = (
        {attach_ratings(chat).turns for chat in read_dialogues(path)} for path in (sheet, tmp_path / "sheet.xlsx")
    )
    assert first == second
    assert {turn.rating for turns in first for turn in turns} == {None, 0, 1}


def test_a_sheet_with_retyped_headers_is_still_a_sheet(sheet, tmp_path):
    table = pd.read_csv(fill(sheet, rate_penguins))
    table.loc[0, "text"] = "'=1+1"
    table.rename(columns=lambda name: name.replace("_", " ").title()).to_csv(tmp_path / "retyped.csv", index=False)
    retyped = list(read_dialogues(tmp_path / "retyped.csv"))
    assert retyped[0].turns[0].text == "=1+1"
    assert list(map(sheets.read_group, retyped)) == list(map(sheets.read_group, read_dialogues(sheet)))


def test_from_a_half_filled_sheet_to_a_model_that_filters(dicoh, pile, sheet, tmp_path):
    fill(sheet, lambda row: rate_penguins(row) if int(row["dialogue_id"].split("-")[1]) <= 30 else "")
    tuned = tmp_path / "tuned"
    outcome = dicoh("train", sheet, "-o", tuned, "--model", "default", "--epochs", 1)
    assert "The model may have got worse" in outcome.err
    trained_on = json.loads((tuned / "config.json").read_text())["credits"][-1]["dialogues"]
    assert 20 <= trained_on <= 26
    assert (
        "rejected 18."
        in dicoh("filter", pile, "-o", tmp_path / "kept.jsonl", "--model", tuned, "--role", "assistant").err
    )

    figures, messages = evaluate(dicoh, sheet, "--model", tuned, "--split", "all")
    seen = trained_on + int(re.search(r"(\d+) to validate on", outcome.err)[1])
    assert figures["auc", None]["count"] == 2 * (30 - seen)
    assert f"the ratings of {seen} dialogues that it was trained on are left out" in messages
    outcome = dicoh("explain", pile, "-o", tmp_path / "next.csv", "--model", tuned)
    assert f"The sheet has {54 - seen} dialogues" in outcome.err
    assert "all held out" not in outcome.err


def test_a_sheet_that_cannot_be_trained_on_says_so_before_it_is_rated(dicoh, workshop, trained, tmp_path):
    sheet = tmp_path / "sheet.csv"
    assert "all held out" in dicoh("explain", workshop.dialogues, "--model", trained, "-o", sheet).err
    outcome = dicoh("train", fill(sheet, lambda _: 1), "-o", tmp_path / "tuned", "--model", trained)
    assert "each is too short or held out" in outcome.err


@pytest.mark.parametrize(("sign", "words"), [(1, "from 0.500 to 1.000"), (-1, "The model got worse")])
def test_with_enough_ratings_the_change_is_told(caplog, monkeypatch, sign, words):
    monkeypatch.setattr("logging.Logger.callHandlers", lambda logger, record: caplog.handler.handle(record))
    caplog.set_level("INFO", "modeling_dicoh")
    ratings = np.arange(40) % 2
    before = RatedReplies(ratings, np.zeros(40), *[np.ones(40)] * 5, 0)
    report_change(before, before._replace(scores=sign * ratings))
    assert words in caplog.text


def test_a_fall_too_small_to_show_is_not_called_worse(caplog, monkeypatch):
    monkeypatch.setattr("logging.Logger.callHandlers", lambda logger, record: caplog.handler.handle(record))
    caplog.set_level("INFO", "modeling_dicoh")
    ratings = np.arange(400) % 2
    scores = ratings + np.arange(400) / 1000
    before = RatedReplies(ratings, scores, *[np.ones(400)] * 5, 0)
    report_change(before, before._replace(scores=np.where(np.arange(400) == 1, 0.397, scores)))
    assert "from 1.000 to 1.000" in caplog.text
    assert "worse" not in caplog.text
