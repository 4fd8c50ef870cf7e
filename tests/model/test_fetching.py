"""A checkpoint's sentence encoder is fetched on first use, whatever the cache holds and whatever changed upstream."""

import json
import re
import shutil
from pathlib import Path

import pytest
from huggingface_hub import constants, snapshot_download
from safetensors.torch import load, save

from modeling_dicoh import Scorer, train
from modeling_dicoh.model.frozen_encoder import load_encoder
from modeling_dicoh.model.tokenizer_files import TOKENIZER_FILES
from modeling_dicoh.storage import locating
from modeling_dicoh.storage.shipped import CHECKPOINTS

from chats import HOTEL, encoder_recipe, write_lines
from hub_stand_in import Repository

ENCODER = "me/encoder"


def empty_the_cache():
    shutil.rmtree(Path(constants.HF_HUB_CACHE, "models--me--encoder"), ignore_errors=True)
    load_encoder.cache_clear()


@pytest.fixture
def upstream(hub, sentence_encoder):
    files = {path.name: path.read_bytes() for path in sentence_encoder.iterdir()}
    hub.repositories["model", ENCODER] = Repository(files=files)
    empty_the_cache()
    return hub.repositories["model", ENCODER]


@pytest.fixture
def score(dicoh, upstream, workshop, tmp_path, monkeypatch):
    """Runs a head that is laid out as the shipped ones are, without a tokenizer. Its first use is still to come."""
    folder = tmp_path / "checkpoints/accurate"
    trained = train(workshop.dialogues, folder, recipe=encoder_recipe(tmp_path, ENCODER), epochs=1)
    expected = [result.score for result in trained.score([HOTEL])]
    for name in TOKENIZER_FILES:
        (folder / name).unlink()
    monkeypatch.setattr(locating, "CHECKPOINTS", folder.parent)
    empty_the_cache()

    def run():
        load_encoder.cache_clear()
        outcome = dicoh("score", write_lines(tmp_path / "chats.jsonl", [HOTEL]), "--model", "accurate")
        if outcome.status == 0:
            assert [record["score"] for record in outcome.records] == pytest.approx(expected)
        return outcome

    return run


def change_weights(repository):
    weights = {name: tensor + 1 for name, tensor in load(repository.files["model.safetensors"]).items()}
    repository.files["model.safetensors"] = save(weights, {"format": "pt"})


def test_the_first_use_fetches_it_and_the_second_needs_no_network(score, hub):
    assert score().status == 0
    requests = hub.requests
    assert score().status == 0
    assert hub.requests == requests


def test_a_cache_with_weights_but_no_tokenizer_is_completed(score):
    snapshot_download(ENCODER, allow_patterns=["config.json", "model.safetensors"])
    assert score().status == 0


def test_a_change_upstream_does_not_strand_the_checkpoint(score, upstream):
    upstream.remember_commit()
    change_weights(upstream)
    assert score().status == 0


def test_where_only_the_main_branch_is_served_that_will_do_if_its_weights_are_the_same(score, upstream):
    upstream.files["README.md"] = b"A later commit."
    assert score().status == 0
    empty_the_cache()
    change_weights(upstream)
    assert "has changed since" in score().err


def test_a_checkpoint_that_names_no_commit_is_saved_with_one(score, upstream, tmp_path):
    path = tmp_path / "checkpoints/accurate/config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"encoder_revision": None}))
    Scorer.from_pretrained("accurate").save_pretrained(tmp_path / "saved")
    assert json.loads((tmp_path / "saved/config.json").read_text())["encoder_revision"] == upstream.remember_commit()


def test_a_failed_first_use_names_the_remedy_and_spoils_nothing(score, hub, upstream):
    del hub.repositories["model", ENCODER]
    assert f"hf download {ENCODER}" in score().err
    hub.repositories["model", ENCODER] = upstream
    assert score().status == 0


@pytest.mark.parametrize("name", ["accurate", "large", "multilingual"])
def test_a_shipped_encoder_is_pinned(name):
    assert re.fullmatch(
        "[0-9a-f]{40}", json.loads((CHECKPOINTS / name / "config.json").read_text())["encoder_revision"]
    )


def test_a_shipped_head_is_saved_with_a_tokenizer(load_shipped, tmp_path):
    scorer = load_shipped("accurate")
    scorer.model.save_pretrained(tmp_path)
    assert Scorer.from_pretrained(tmp_path).score([HOTEL]) == scorer.score([HOTEL])
