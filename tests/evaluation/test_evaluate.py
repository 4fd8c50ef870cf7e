import shutil
from random import Random

import evaluate
import numpy as np
import pytest
from scipy.stats import spearmanr

from dataset_scripts import read_dialogues
from dataset_scripts.messages import Turn
from dataset_scripts.splits import assign_splits
from modeling_dicoh import COHERENCE_MEASUREMENT, PAIRWISE_ACCURACY_METRIC, Scorer, train
from modeling_dicoh.evaluation.overlap import TrainingOverlap
from modeling_dicoh.intervals import cluster_estimate, mean_estimate, spearman

from chats import BROKEN, HOTEL, ROOT, messages, orders, read_lines, write_lines


@pytest.fixture
def measure(dicoh, tmp_path):
    def run(*arguments):
        outcome = dicoh("evaluate", *arguments, "-o", tmp_path / "figures.jsonl")
        assert "95% interval" in outcome.out, outcome.err
        return read_lines((tmp_path / "figures.jsonl").read_text())

    return run


def test_accuracy_is_averaged_within_each_dialogue_and_a_tie_is_half(measure, scorer, tmp_path):
    short = HOTEL[:3]
    true, *others = scorer.score(
        [[short[i] for i in order] for order in [(0, 1, 2), (0, 2, 1), (1, 0, 2), (1, 2, 0), (2, 0, 1), (2, 1, 0)]]
    )
    (row,) = measure(write_lines(tmp_path / "a.jsonl", [short, ["Hello.", "hello ."]]), "--perturbation", "uo")
    assert row["value"] == pytest.approx(50 * np.mean([true.score > other.score for other in others]) + 25)
    assert (row["count"], row["split"]) == (2, "all")


def test_dialogues_and_their_pairs_folder_give_the_same_figures(dicoh, measure, workshop, trained, tmp_path):
    dicoh("pairs", workshop.dialogues, "-o", tmp_path / "orders")
    direct = measure(workshop.dialogues, "--model", trained)
    assert [(row["task"], row["split"], row["count"]) for row in direct] == [
        (kind, "test", 3) for kind in ("uo", "ui", "ur", "euo")
    ]
    assert direct == measure(tmp_path / "orders", "--model", trained)


def test_overlap_with_training_is_reported_apart(measure, tmp_path):
    records = [("train", HOTEL), ("test", [text.upper() for text in HOTEL[:3]]), ("test", BROKEN)]
    path = write_lines(tmp_path / "a.jsonl", [{"split": split, "utterances": lines} for split, lines in records])
    assert [(row["variant"], row["count"]) for row in measure(path, "--perturbation", "ui")] == [
        ("all", 2),
        ("no-overlap", 1),
    ]


def test_overlap_means_half_of_the_adjacent_pairs():
    overlap = TrainingOverlap([map(Turn, "abc")])
    assert [overlap.overlaps(map(Turn, letters)) for letters in ("abx", "abxy", "cba")] == [True, False, False]


@pytest.mark.parametrize("name", ["mine_turns", "mine"])
def test_ratings_are_compared_with_the_last_turn_or_the_dialogue(measure, scorer, tmp_path, name):
    rng = Random(0)
    records = [
        {"utterances": [*order["utterances"][:3], reply], "rating": rng.random()}
        for order in orders()[:20]
        for reply in (HOTEL[3], "Thanks.")
    ]
    path = write_lines(tmp_path / f"{name}.jsonl", records)
    (row,) = measure(path, "--split", "all")
    ratings = [record["rating"] for record in records]
    scores = [result.turn_scores[-1] if name == "mine_turns" else result.score for result in scorer.score(records)]
    lengths = [len(" ".join(record["utterances"][-1 if name == "mine_turns" else 0 :]).split()) for record in records]
    assert row["value"] == pytest.approx(spearmanr(scores, ratings).statistic)
    assert row["length_baseline"] == pytest.approx(spearmanr(lengths, ratings).statistic)
    assert row["low"] < row["value"] < row["high"]
    counts = [measure(path, *flags)[0]["count"] for flags in ([], ["--split", "validation"])]
    assert sum(counts) == 40
    assert name == "mine" or counts[0] % 2 == 0, "replies to one context stay in one half"


def test_written_replies_are_compared_in_pairs(measure, tmp_path):
    replies = {
        "positive_responses": HOTEL[3:],
        "random_negative_responses": BROKEN[3:4],
        "adversarial_negative_responses": HOTEL[3:],
    }
    rows = measure(write_lines(tmp_path / "a.jsonl", [{"context": HOTEL[:3], **replies}]), "--split", "all")
    assert [(row["task"], row["value"]) for row in rows] == [("random-replies", 100), ("adversarial-replies", 50)]


def test_a_missing_rating_is_named(dicoh, tmp_path):
    path = write_lines(
        tmp_path / "a.jsonl", [{"utterances": HOTEL, "rating": 1}, {"utterances": BROKEN, "rating": "high"}]
    )
    assert 'line 2: "rating" is not a number' in dicoh("evaluate", path, "--split", "all").error


def test_a_log_in_which_few_ratings_are_numbers_is_no_rated_set(measure, tmp_path):
    records = [order | {"rating": "n/a" if index else 5} for index, order in enumerate(orders()[:4])]
    assert {row["metric"] for row in measure(write_lines(tmp_path / "a.jsonl", records))} == {"accuracy"}


def test_nor_is_one_in_which_few_have_a_rating(dicoh, measure, tmp_path):
    records = [order | {"rating": index} if index < 4 else order for index, order in enumerate(orders()[:12])]
    (tmp_path / "logs").mkdir()
    path = write_lines(tmp_path / "logs/a.jsonl", records)
    for source in (path, path.parent):
        assert [(row["metric"], row["count"]) for row in measure(source)] == [("accuracy", 12)] * 4
    assert '"rating" of 4 of its 12 dialogues is not used' in dicoh("evaluate", path).err
    (row,) = measure(path, "--rated", "dialogue", "--split", "all")
    assert (row["metric"], row["count"]) == ("spearman", 4)


def test_a_renamed_training_file_is_still_measured_on_its_test_split(measure, workshop, trained, tmp_path):
    renamed = write_lines(tmp_path / "renamed.jsonl", orders()[::-1])
    expected = [(row["split"], row["count"]) for row in measure(workshop.dialogues, "--model", trained)]
    assert [(row["split"], row["count"]) for row in measure(renamed, "--model", trained)] == expected
    assert expected[0] == ("test", 3)


def test_so_is_that_of_an_older_checkpoint_by_the_rule_that_it_had(measure, tmp_path):
    stored = ROOT / "tests/formats/1"
    renamed = shutil.copy(stored / "orders.jsonl", tmp_path / "renamed.jsonl")
    for path in (stored / "orders.jsonl", renamed):
        assert {(row["split"], row["count"]) for row in measure(path, "--model", stored / "turn")} == {("test", 2)}


def test_also_once_that_checkpoint_has_been_changed_or_trained_further(measure, tmp_path):
    stored = ROOT / "tests/formats/1"
    renamed = shutil.copy(stored / "orders.jsonl", tmp_path / "renamed.jsonl")
    scorer = Scorer.from_pretrained(stored / "turn")
    scorer.model.head.key.weight.data += 1
    scorer.save_pretrained(tmp_path / "changed")
    others = [[*BROKEN, f"Number {number}."] for number in range(20)]
    train(others, tmp_path / "tuned", model=stored / "turn", epochs=1)
    for model in (tmp_path / "changed", tmp_path / "tuned"):
        assert {(row["split"], row["count"]) for row in measure(renamed, "--model", model)} == {("test", 2)}


def test_pairs_of_training_dialogues_get_a_warning(dicoh, trained, tmp_path):
    dicoh(
        "pairs",
        write_lines(tmp_path / "a.jsonl", [order | {"split": "test"} for order in orders()]),
        "-o",
        tmp_path / "p",
    )
    assert "trained on 45 of these" in dicoh("evaluate", tmp_path / "p", "--model", trained, "--perturbation", "uo").err


def test_dialogues_that_a_model_has_not_seen_are_all_measured_whatever_their_name(measure, trained, tmp_path):
    (row,) = measure(
        write_lines(tmp_path / "orders.jsonl", [HOTEL, BROKEN]), "--model", trained, "--perturbation", "uo"
    )
    assert (row["split"], row["count"]) == ("all", 2)


def test_measuring_on_training_dialogues_is_never_silent(dicoh, workshop, trained, tmp_path):
    assert "trained on 45 of these" in dicoh("evaluate", workshop.dialogues, "--model", trained, "--split", "all").err
    seen = assign_splits(read_dialogues(workshop.dialogues))["train"]
    path = write_lines(tmp_path / "seen.jsonl", [dialogue.fields for dialogue in seen])
    assert "trained on all of these" in dicoh("evaluate", path, "--model", trained).error


def test_the_interval_of_a_mean_matches_the_normal_one():
    assert mean_estimate([0, 1] * 200) == pytest.approx((0.5, 0.5 - 1.96 * 0.025, 0.5 + 1.96 * 0.025), abs=0.006)
    assert mean_estimate([3]) == (3, None, None)


def test_copies_within_a_context_do_not_narrow_the_interval():
    scores, ratings = np.random.default_rng(0).random((2, 30))
    once = cluster_estimate(spearman, [scores, ratings], [[index] for index in range(30)])
    copied = cluster_estimate(spearman, [scores.repeat(5), ratings.repeat(5)], np.arange(150).reshape(30, 5).tolist())
    assert copied == pytest.approx(once)


def test_the_measurement_loads_and_gives_the_scorer_s_scores(scorer):
    dialogues = [HOTEL, messages(BROKEN), ["Alone."]]
    result = evaluate.load(COHERENCE_MEASUREMENT).compute(data=dialogues)
    expected = [result.score for result in scorer.score(dialogues)]
    assert result["scores"] == pytest.approx(expected)
    assert result["mean_score"] == pytest.approx(np.mean(expected[:2]))
    assert result["weakest_turns"][1:] == [3, None]


def test_the_measurement_loads_each_model_once(trained, monkeypatch):
    loaded, load = [], Scorer.from_pretrained
    monkeypatch.setattr(Scorer, "from_pretrained", lambda model: loaded.append(model) or load(model))
    measurement = evaluate.load(COHERENCE_MEASUREMENT)
    models = [None, None, str(trained), str(trained)]
    scores = [measurement.compute(data=[HOTEL], model=model)["mean_score"] for model in models]
    assert loaded == [None, str(trained)]
    assert scores[0] == scores[1] != scores[2] == scores[3]


def test_the_metric_loads_and_counts_a_tie_as_half():
    metric = evaluate.load(PAIRWISE_ACCURACY_METRIC)
    assert metric.compute(predictions=[[2, 1], [1, 2], [2, 1], [1, 1]], references=[0, 1, 1, 0]) == {"accuracy": 0.625}
