"""Training on turn ratings, and the threshold that it fits."""

from itertools import product
from random import Random

import numpy as np
import pytest
import torch
from accelerate import Accelerator

from dataset_scripts import InputError
from dataset_scripts.messages import Turn
from dataset_scripts.objects import as_dialogues
from dataset_scripts.perturbed.pairs import PairGroup
from modeling_dicoh import Scorer, train
from modeling_dicoh.evaluation.accuracy import rank_pair_groups
from modeling_dicoh.storage.record import read_record
from modeling_dicoh.training.coherence.batches import BatchMaker
from modeling_dicoh.training.coherence.corpus import build_corpus
from modeling_dicoh.training.coherence.epochs import plan_epoch
from modeling_dicoh.training.coherence.failures import FailureMaker
from modeling_dicoh.training.coherence.objectives import TurnObjective
from modeling_dicoh.training.coherence.starting_point import continue_model
from modeling_dicoh.training.coherence.task import CoherenceTask
from modeling_dicoh.training.coherence.threshold import fit_threshold
from modeling_dicoh.training.coherence.tool_results import add_tool_results
from modeling_dicoh.training.recipe import Failures
from modeling_dicoh.training.recipe_files import load_recipe

from chats import BROKEN, DAYS, DRINKS, HOTEL, SIZES, read_lines, write_lines


def rate_orders():
    """Orders in which only the ratings say that a reply that promises Sunday is broken."""
    records = []
    for drink, size, day, ready, greeting in product(DRINKS, SIZES, DAYS, DAYS, ("Hello,", "Yes,", "Thanks,")):
        utterances = [f"{greeting} make it {size} {drink}, for {day}.", f"One {size} {drink}, ready on {ready}."]
        is_broken = ready == "sunday"
        labels = {"turn_ratings": [None, 1 - is_broken], "turn_reasons": [None, ["contradicts"] * is_broken]}
        records.append({"utterances": utterances, **labels})
    return records + records[::-1]


def test_a_model_learns_ratings_and_reasons_and_is_measured_on_others(dicoh, workshop, tmp_path):
    path, folder = write_lines(tmp_path / "rated.jsonl", rate_orders()), tmp_path / "model"
    outcome = dicoh("train", path, "-o", folder, "--recipe", workshop.turn, "--vectors", workshop.vectors)
    assert "rated turns to learn from" in outcome.err
    assert "on the validation split's rated replies" in outcome.err

    scorer, record = Scorer.from_pretrained(folder), read_record(folder)
    assert scorer.model.config.threshold == record["epochs"][record["best_epoch"] - 1]["breaks"]["threshold"] != 0.1
    chats = [["Make it small tea, for friday.", f"One small tea, ready on {day}."] for day in ("friday", "sunday")]
    assert [result.breaks for result in scorer.score(chats)] == [[], [{"turn": 1, "reason": "contradicts"}]]

    dicoh("evaluate", path, "--model", folder, "-o", tmp_path / "figures.jsonl")
    auc = read_lines((tmp_path / "figures.jsonl").read_text())[0]
    assert (auc["metric"], auc["split"]) == ("auc", "test")
    assert auc["value"] > 0.95
    assert auc["count"] < len(rate_orders()) / 5

    again = train(path, folder, recipe=workshop.turn, vectors=workshop.vectors, resume=True)
    assert again.model.config.threshold == scorer.model.config.threshold
    write_lines(path, [record | {"turn_ratings": [None, 1]} for record in rate_orders()])
    with pytest.raises(InputError, match='a different "input"'):
        train(path, folder, recipe=workshop.turn, vectors=workshop.vectors, resume=True)


def test_of_a_ratings_only_corpus_nothing_but_the_rated_replies_counts(scorer):
    recipe = load_recipe("turn", ratings_only=["orders"], word_dropout=0, punctuation_dropout=0)

    def compute_loss(ending, recipe):
        records = [
            {"utterances": [*order["utterances"], ending], "turn_ratings": [*order["turn_ratings"], None]}
            | {"split": "validation" if number < 10 else "train"}
            for number, order in enumerate(rate_orders()[:120])
        ]
        corpus = build_corpus("orders", list(as_dialogues(records)), recipe)
        batch = BatchMaker([corpus], recipe, scorer)(plan_epoch([corpus], recipe, 0)[0], Random(0), torch.device("cpu"))
        with torch.no_grad():
            return TurnObjective(scorer.model, recipe)(batch).item(), batch

    loss, batch = compute_loss("Thank you.", recipe)
    assert len(batch.opens) > recipe.dialogues_per_batch
    assert len(batch.pairs) == len(batch.wrong) == 0
    assert compute_loss("Owls hunt by night.", recipe)[0] == pytest.approx(loss, rel=1e-5)
    usual = recipe.model_copy(update={"ratings_only": []})
    assert compute_loss("Owls hunt by night.", usual)[0] != pytest.approx(compute_loss("Thank you.", usual)[0])


def test_a_ratings_only_corpus_needs_ratings(tmp_path):
    path = write_lines(tmp_path / "orders.jsonl", [{"utterances": order["utterances"]} for order in rate_orders()])
    with pytest.raises(InputError, match="orders: it has no turn ratings"):
        train(path, tmp_path / "model", ratings_only=["orders"])


def test_a_corpus_with_a_handful_of_ratings_hardly_counts_in_choosing_the_epoch():
    def build(name, count, loop_rating):
        records = []
        for number, split in product(range(count), ("train", "validation")):
            question = f"Is room {number} free tonight?"
            replies = {f"Yes, room {number} is free tonight.": 1 - loop_rating, "Yes it is. " * 20: loop_rating}
            for reply, rating in replies.items():
                records.append({"utterances": [question, reply], "turn_ratings": [None, rating], "split": split})
        corpus = build_corpus(name, list(as_dialogues(records)), recipe)
        corpus.validation = {}
        return corpus

    recipe = load_recipe("fine-tune")
    task = CoherenceTask(Scorer.from_pretrained(), [build("many", 19, 0), build("few", 1, 1)], recipe)
    result = task.validate(Accelerator(cpu=True))
    assert result["validation"] == {"many": {"rated-replies": 100}, "few": {"rated-replies": 0}}
    assert result["accuracy"] == pytest.approx(95)


def test_a_run_says_what_its_threshold_rests_on(dicoh, workshop, tmp_path):
    flags = ("--recipe", workshop.turn, "--vectors", workshop.vectors, "--epochs", 1)
    unrated = write_lines(tmp_path / "a.jsonl", [{"utterances": order["utterances"]} for order in rate_orders()])
    assert "may have unlearnt some" in dicoh("train", unrated, "-o", tmp_path / "a", *flags).err
    few = write_lines(tmp_path / "b.jsonl", rate_orders()[:20])
    assert "too few validation replies" in dicoh("train", few, "-o", tmp_path / "b", *flags).err
    paper = dicoh("train", few, "-o", tmp_path / "c", *flags, "--recipe", workshop.paper).err
    assert "ratings are not used" in paper


def test_with_too_few_dialogues_the_threshold_and_its_calibration_stay(dicoh, scorer, tmp_path):
    records = rate_orders()[:12]
    path = write_lines(tmp_path / "a.jsonl", [*records, records[0] | {"turn_ratings": [None, 5]}])
    outcome = dicoh("train", path, "-o", tmp_path / "model", "--model", "default", "--epochs", 1, "--skip-invalid")
    assert "Skipped 1 invalid record" in outcome.err
    tuned = Scorer.from_pretrained(tmp_path / "model").model
    assert tuned.config.threshold == scorer.model.config.threshold
    torch.testing.assert_close(tuned.head.calibration, scorer.model.head.calibration)


def test_an_older_checkpoint_gains_the_signals_and_starts_from_its_scores():
    older = Scorer.from_pretrained("dailydialog")
    gained = Scorer(continue_model(older.model, older.tokenizer, load_recipe("fine-tune"), []), older.tokenizer)
    assert gained.model.config.has_signals
    assert gained.score([BROKEN])[0].turn_scores == pytest.approx(older.score([BROKEN])[0].turn_scores, abs=1e-6)


def test_a_checkpoint_with_the_signals_keeps_them(scorer):
    continued = continue_model(scorer.model, scorer.tokenizer, load_recipe("fine-tune"), ["inform"])
    torch.testing.assert_close(continued.state_dict(), scorer.model.state_dict())


def test_the_threshold_is_the_highest_that_is_precise_enough():
    ratings = np.array([0] * 8 + [1] + [0.5] * 3 + [1] * 6 + [0] * 2)
    scores = np.arange(20) / 20
    assert fit_threshold(scores, ratings, 0.9) == pytest.approx(
        {"threshold": 0.575, "precision": 1100 / 12, "recall": 80}
    )
    assert fit_threshold(scores, ratings, 0.6)["recall"] == 100
    assert fit_threshold(scores, ratings, 1.0)["precision"] == 100  # With too few flags, the best F-measure.


def test_speakers_do_not_give_a_shuffle_away(scorer):
    bare = tuple(map(Turn, HOTEL))
    named = tuple(turn._replace(speaker="AB"[place % 2]) for place, turn in enumerate(bare))
    seen = []

    class Recording(Scorer):
        def run(self, dialogues):
            seen.extend(dialogues)
            return super().run(dialogues)

    shuffled = tuple(named[place] for place in (0, 2, 1, 3))
    rank_pair_groups(Recording(scorer.model, scorer.tokenizer), [PairGroup("a", named, [shuffled])])
    assert [(turn.text, turn.speaker) for turn in seen[1]] == list(
        zip([turn.text for turn in shuffled], "ABAB", strict=True)
    )


@pytest.mark.parametrize("kind", Failures.model_fields)
def test_each_failure_spoils_a_reply(kind):
    texts = ["Which way?", "Go past the church and the school, then turn left at the old mill.", "?", "…"]
    failures = list(FailureMaker(texts, Random(0)).draw(Failures(**{kind: 50})))
    assert failures
    for place, text, reason in failures:
        assert place > 0
        assert text.strip() not in ("", texts[place])
        assert reason == {"cut": "cut_off", "echo": "repeats"}.get(kind, "garbled")
        if kind == "cut":
            assert texts[place].startswith(text)
            assert text.split()[-1] in ("the", "and")


def test_a_made_up_tool_result_holds_the_reply_s_new_details():
    turns = (Turn("When does the Glasgow train go?"), Turn("The Glasgow train goes at 9:40 from platform 12."))
    question, answer = add_tool_results(turns, 1.0, None, Random(3))
    assert not question.tool_result
    assert "9:40" in answer.tool_result
    assert "Glasgow" not in answer.tool_result
