import json
import runpy
from pathlib import Path

import pytest
from huggingface_hub import ModelCard
from transformers import pipeline

from modeling_dicoh import DEFAULT_CHECKPOINT, Scorer
from modeling_dicoh.model.modeling_coherence import CODE_FILES
from modeling_dicoh.model.modeling_pairs import PairModel
from modeling_dicoh.storage.card import render_card
from modeling_dicoh.storage.record import find_record
from modeling_dicoh.storage.shipped import CHECKPOINTS, FOLDERS

from chats import ROOT

STALE = "out of date: run python scripts/ship.py"


@pytest.mark.parametrize("name", FOLDERS)
def test_a_shipped_card_agrees_with_its_checkpoint(load_shipped, name):
    scorer = load_shipped(name)
    record = find_record(scorer.model)
    assert record, "the record is of other weights"
    shipped, fresh = (
        ModelCard.load(CHECKPOINTS / name / "README.md"),
        ModelCard(render_card(scorer.model, scorer.tokenizer, record)),
    )
    assert shipped.text == fresh.text, STALE
    assert record["results"]
    recorded = sorted(result["value"] for result in record["results"] if result["variant"] != "other-threshold")
    assert sorted(result.metric_value for result in shipped.data.eval_results) == pytest.approx(recorded, abs=0.05)
    assert shipped.data.eval_results == fresh.data.eval_results, STALE
    assert shipped.data.license == ("cc-by-nc-sa-4.0" if name in ("dailydialog", "paper") else "apache-2.0")
    assert shipped.data.pipeline_tag == "text-classification"
    for example in shipped.data.widget:
        if scorer.model.reader:  # In the widget's pipeline, the language model reads the text in lower case.
            classify = pipeline("text-classification", model=scorer.model, tokenizer=scorer.tokenizer, top_k=None)
            score = {found["label"]: found["score"] for found in classify([example["text"]])[0]}["coherent"]
        else:
            score = scorer.score([example["text"].split("\n")])[0].score
        assert example["output"] == [{"label": "coherent", "score": pytest.approx(score, abs=1e-3)}]


def test_the_top_card_is_the_default_checkpoint_s():
    assert (ROOT / "model_card.md").read_bytes() == Path(DEFAULT_CHECKPOINT, "README.md").read_bytes(), STALE


def test_the_pipeline_s_copies_of_shared_modules_are_today_s():
    copies = runpy.run_path(ROOT / "scripts/ship.py")["render_copies"]()
    assert {path.name for path in copies} == {"messages.py", "result.py", "speaker_labels.py"}
    for path, text in copies.items():
        assert path.read_text("utf-8") == text, STALE


def test_the_default_checkpoint_holds_today_s_code():
    package = CHECKPOINTS.parent
    assert {path.name for path in (package / "model").glob("*.py")} == {
        "__init__.py",
        *CODE_FILES,
        *PairModel.code_files,
    }
    for name in CODE_FILES:
        assert Path(DEFAULT_CHECKPOINT, name).read_text("utf-8") == (package / "model" / name).read_text("utf-8"), STALE


def test_the_default_checkpoint_saw_no_restricted_data_and_predicts_acts(scorer):
    record = find_record(scorer.model)
    restricted = {"dailydialog", "swda", "schema_guided", "cornell", "subtitles", "mt_bench", "conture", "agent_traces"}
    assert restricted.isdisjoint([*record["corpora"], *record["earlier_corpora"]])
    assert scorer.model.config.act_labels == ["commissive", "directive", "inform", "question"]


def test_dailydialog_is_the_first_release_s_default():
    record = find_record(Scorer.from_pretrained("dailydialog").model)
    assert record["weights_sha256"] == "32335d9b4411fd35ae6e47cf736f87587dfd250a3b4ea6c56667ad12968d2d51"


def test_a_trained_folder_s_card_comes_from_its_run(trained):
    card, record = ModelCard.load(trained / "README.md"), json.loads((trained / "training.json").read_text())
    best = record["epochs"][record["best_epoch"] - 1]["validation"]["orders"]
    assert [result.metric_value for result in card.data.eval_results] == [round(value, 1) for value in best.values()]
    assert card.data.license is None
    assert "| orders | not stated | not stated | 45 |" in card.text
    assert str(trained.parent) not in card.content + json.dumps(record)


def test_changed_weights_do_not_inherit_results(trained, tmp_path):
    scorer = Scorer.from_pretrained(trained)
    scorer.save_pretrained(tmp_path)
    scorer.model.head.key.weight.data += 1
    scorer.save_pretrained(tmp_path)
    assert ModelCard.load(tmp_path / "README.md").data.eval_results is None
