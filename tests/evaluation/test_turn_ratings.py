import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from modeling_dicoh.evaluation.rules import score_by_rules
from modeling_dicoh.evaluation.turn_ratings import compute_auc

from chats import HOTEL, read_lines, write_lines


@given(st.lists(st.tuples(st.integers(0, 5), st.sampled_from([0, 0.25, 0.5, 0.75, 1]))))
def test_the_auc_leaves_out_doubtful_replies(rows):
    scores, ratings = np.array([(1, 0), (3, 1), *rows], dtype=float).T
    is_clear = ratings != 0.5
    assert compute_auc(scores, ratings) == pytest.approx(roc_auc_score(ratings[is_clear] > 0.5, scores[is_clear]))


def test_each_rule_finds_its_fault():
    long = " ".join(f"word{number}" for number in range(40))
    chat = ["a b c d e.", "f g h i f g h i", "A b c x!", long, f"{long[::-1]}."]
    assert list(score_by_rules(chat)) == [1, 4 / 5, 1 / 2, 1 / 2, 1]


def test_evaluate_measures_rated_replies_at_each_threshold(dicoh, scorer, tmp_path):
    loop = "Yes, breakfast is served. " * 30
    endings = [(HOTEL[3], 1, []), (HOTEL[3], 0, ["ignores"]), (loop, 0, ["garbled"]), (loop, 0.25, ["repeats"])]
    endings += [(loop, 0.5, []), (loop, 1, []), ("", 0, [])]
    records = []
    for text, rating, reasons in endings:
        labels = {"turn_ratings": [1, None, None, rating], "turn_reasons": [None, None, None, reasons]}
        records.append({"utterances": [*HOTEL[:3], text], **labels})
    output = tmp_path / "figures.jsonl"
    outcome = dicoh("evaluate", write_lines(tmp_path / "rated.jsonl", records), "-o", output)

    figures = [figure for figure in read_lines(output.read_text()) if figure["variant"] == "all"]
    values = {figure["metric"]: figure["value"] for figure in figures}
    assert [values[name] for name in ("precision", "breaks-caught", "right-reason")] == [80, 75, 50]
    assert values["auc"] == pytest.approx(5.5 / 8)
    assert figures[2]["threshold"] == scorer.model.config.threshold
    assert all(figure["rules_baseline"] is not None for figure in figures[:4])
    assert "accuracy" in values
    assert "left out 7 rated turns that are no replies" in outcome.err
    assert "(stored)" in outcome.out
    assert "\n0.7 " in outcome.out


def test_the_paper_s_head_says_that_it_cannot_use_them(dicoh, tmp_path):
    path = write_lines(tmp_path / "rated.jsonl", [{"utterances": HOTEL, "turn_ratings": [None, 1, 1, 0]}])
    outcome = dicoh("evaluate", path, "--model", "paper")
    assert "ratings are not used" in outcome.err
    assert "AUC" not in outcome.out
