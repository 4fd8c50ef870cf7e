"""Tests on the public corpora. They run when DICOH_DATA names a folder laid out as in docs/data.md."""

import re
import zipfile
from collections import Counter

import pytest
import torch

from dataset_scripts import ReadOptions, read_dialogues
from dataset_scripts.dialogue import texts
from dataset_scripts.forms.subtitle_cues import Cue, read_cues
from dataset_scripts.perturbed.pairs import make_pair_groups
from dataset_scripts.source import Source
from modeling_dicoh.evaluation.accuracy import pair_credit, rank_pair_groups
from modeling_dicoh.evaluation.run import Protocol, evaluate, evaluate_dialogues, evaluate_turn_ratings
from modeling_dicoh.storage.record import find_record
from modeling_dicoh.storage.shipped import FOLDERS


@pytest.fixture(scope="module")
def dailydialog(data):
    return list(read_dialogues(data / "dailydialog", ReadOptions().quietly()))


def find_recorded(scorer, corpus):
    return [result for result in find_record(scorer.model)["results"] if result["corpus"] == corpus]


def test_dailydialog(dailydialog):
    assert Counter(dialogue.split for dialogue in dailydialog) == {"train": 11_118, "validation": 1000, "test": 1000}
    assert [dialogue.id for dialogue in dailydialog if dialogue.turns[0].act is None] == ["train-7852"]


@pytest.mark.parametrize("name", [name for name in FOLDERS if name != "large"])  # It would take minutes.
def test_recorded_agreement_is_what_the_checkpoint_reaches(data, load_shipped, name):
    scorer = load_shipped(name)
    (found,) = evaluate(scorer, [data / "ratings/usr_personachat_turns.jsonl.gz"], Protocol())
    (recorded,) = find_recorded(scorer, found.corpus)
    assert (found.count, found.value) == (recorded["count"], pytest.approx(recorded["value"], abs=0.002))


@pytest.mark.parametrize("name", ["default", "dailydialog", "paper"])  # A sentence encoder would take minutes.
def test_recorded_accuracy_is_what_the_checkpoint_reaches(dailydialog, load_shipped, name):
    scorer = load_shipped(name)
    found = evaluate_dialogues(scorer, "dailydialog", dailydialog, Protocol(perturbations=["uo"], min_utterances=5))
    recorded = [result for result in find_recorded(scorer, "dailydialog") if result["task"] == "uo"]
    assert [measurement.count for measurement in found] == [741, 547]
    for measurement, result in zip(found, recorded, strict=True):
        assert measurement.value == pytest.approx(result["value"], abs=0.05)


def test_recorded_figures_on_real_failures_are_what_the_default_reaches(data, scorer):
    chats = list(read_dialogues(data / "ratings/mt_bench.jsonl.gz"))
    found = list(evaluate_turn_ratings(scorer, "mt_bench", chats, Protocol()))[:4]
    recorded = [result["value"] for result in find_recorded(scorer, "mt_bench")[:4]]
    assert [measurement.value for measurement in found] == pytest.approx(recorded, rel=0.03)


def test_the_fast_path_gives_the_plain_model_s_scores(dailydialog, scorer):
    validation = [dialogue for dialogue in dailydialog if dialogue.split == "validation"]
    groups = list(make_pair_groups(validation[:250], "ui", count=2))
    dialogues = []
    for group in groups:
        dialogues += [texts(turns) for turns in (group.original, *group.perturbed)]

    plain = {}
    with torch.no_grad(), torch.backends.mkldnn.flags(enabled=False):
        for utterances in dialogues:
            plain[utterances] = scorer.model(**scorer.tokenizer("\n".join(utterances), return_tensors="pt"))
    for utterances, result in zip(dialogues, scorer.score(dialogues), strict=True):
        assert result.turn_scores == pytest.approx(plain[utterances].turn_scores[0].tolist(), abs=1e-4)

    plain_credit = 0
    for group in groups:
        perturbed_scores = [plain[texts(turns)].score.item() for turns in group.perturbed]
        plain_credit += pair_credit(plain[texts(group.original)].score, perturbed_scores).mean()
    fast_credit = sum(credits.mean() for credits in rank_pair_groups(scorer, groups))
    assert fast_credit == pytest.approx(plain_credit, abs=0.001 * len(groups))


def test_switchboard(data):
    turns = []
    for dialogue in read_dialogues(data / "swda.zip", ReadOptions().quietly()):
        turns += dialogue.turns
    acts = Counter(turn.act for turn in turns)
    assert (len(turns), len(acts) - 1) == (223_606, 42)
    assert acts.most_common(4) == [("sd", 75_403), ("b", 38_381), ("sv", 26_527), (None, 18_691)]
    assert not any(re.search(r"[{}\[\]+#/]|<.*>", turn.text) for turn in turns)


def test_no_cue_of_a_real_film_is_lost_or_swallowed(data):
    with zipfile.ZipFile(data / "films/subtitles.zip") as archive:
        for entry in zipfile.Path(archive).iterdir():
            document = Source(entry, entry.name).document(None)
            cues = list(read_cues(document, entry.name, is_vtt=False)[1])
            assert {type(cue) for cue in cues} == {Cue}, entry.name
            assert len(cues) == len(re.findall(r"\d *-+> *-?\d", document.text)), entry.name


def test_subtitles_read_the_same_in_every_encoding(data):
    said = {}
    for path in (data / "samples/subtitles").iterdir():
        said[path.stem] = tuple(texts(dialogue.turns) for dialogue in read_dialogues(path))
    assert len({dialogues for name, dialogues in said.items() if name.startswith("bom-")}) == 1
    assert said["utf-8"] == said["windows-1252"]


def test_plays_and_cornell(data):
    assert sum(len(scene.turns) for scene in read_dialogues(data / "films/plays.zip")) == 21_989
    assert len(list(read_dialogues(data / "samples/cornell"))) == 201


def test_real_chat_logs_are_filtered_without_loss(dicoh, data, tmp_path):
    for path in (data / "samples/chat_logs").iterdir():
        outputs = [tmp_path / f"{name}{path.suffix}" for name in ("kept", "rejects")]
        assert dicoh("filter", path, "-o", outputs[0], "--rejects", outputs[1], "--keep", "0.7").status == 0
        before = Counter(repr(dialogue.fields) for dialogue in read_dialogues(path))
        after = Counter(repr(dialogue.fields) for dialogue in read_dialogues(outputs))
        assert before == after
