import json
import shutil

import pytest
import torch
from transformers import AutoModel, AutoTokenizer

from dataset_scripts import InputError
from modeling_dicoh import Scorer, train
from modeling_dicoh.model.packing import flatten
from modeling_dicoh.storage.record import read_record, write_record
from modeling_dicoh.training.coherence.starting_point import create_model
from modeling_dicoh.training.recipe_files import load_recipe

from chats import encoder_recipe

TEXT = "do you have tea"
CLS = {"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}


@pytest.fixture
def make_recipe(sentence_encoder, tmp_path):
    """Return a function that gives the tiny encoder the files of Sentence Transformers, and names it in a recipe."""

    def make(pooling, settings=None, modules=("Normalize",), name="encoder"):
        folder = shutil.copytree(sentence_encoder, tmp_path / name, dirs_exist_ok=True)
        listed = [{"path": "1", "type": f"sentence_transformers.models.{kind}"} for kind in ("Pooling", *modules)]
        (folder / "1").mkdir(exist_ok=True)
        (folder / "modules.json").write_text(json.dumps(listed))
        (folder / "1/config.json").write_text(json.dumps(pooling))
        (folder / "config_sentence_transformers.json").write_text(json.dumps(settings or {}))
        return encoder_recipe(tmp_path, folder)

    return make


def encode(scorer):
    return scorer.model.encoder.encode(*flatten(scorer.lexicon.encode([TEXT])))[0, 0]


@pytest.mark.parametrize(
    ("pooling", "settings", "name", "prefix"),
    [
        (CLS, {"prompts": {"query": "milk ", "document": ""}}, "encoder", ""),
        ({"pooling_mode": "mean"}, {"prompts": {"a": "milk "}, "default_prompt_name": "a"}, "encoder", "milk "),
        ({"pooling_mode": "cls"}, {"prompts": {"query": "milk ", "passage": "juice "}}, "encoder", "milk "),
        ({"pooling_mode_mean_tokens": True, "include_prompt": True}, {}, "e5-small-v2", "query: "),
    ],
)
def test_the_sentence_vector_is_the_one_that_its_makers_meant(make_recipe, tmp_path, pooling, settings, name, prefix):
    scorer = Scorer(*create_model(load_recipe(make_recipe(pooling, settings, name=name)), [], None))
    batch = AutoTokenizer.from_pretrained(tmp_path / name)(prefix + TEXT, return_tensors="pt")
    states = AutoModel.from_pretrained(tmp_path / name)(**batch).last_hidden_state[0].detach()
    expected = states[0] if "cls" in str(pooling) else states.mean(dim=0)
    torch.testing.assert_close(encode(scorer), expected / expected.norm(), atol=1e-5, rtol=0)


@pytest.mark.parametrize(
    ("pooling", "modules", "cause"),
    [({"pooling_mode_max_tokens": True}, (), "its pooling is max_tokens"), (CLS, ("Dense",), "a Dense module")],
)
def test_an_encoder_that_cannot_be_followed_is_refused(make_recipe, pooling, modules, cause):
    with pytest.raises(InputError, match=cause):
        create_model(load_recipe(make_recipe(pooling, modules=modules)), [], None)


def test_a_head_keeps_its_pooling_and_an_older_run_stays_mean_pooled(make_recipe, workshop, tmp_path):
    options = {"inputs": workshop.dialogues, "output": tmp_path / "head", "recipe": make_recipe(CLS), "epochs": 1}
    trained = train(**options)
    loaded = Scorer.from_pretrained(tmp_path / "head")
    torch.testing.assert_close(encode(loaded), encode(trained))
    assert loaded.model.config.format_version == 3
    assert train(**options, resume=True).model.config.pooling == "cls"

    record = read_record(tmp_path / "head")
    del record["settings"]["follows its encoder"]
    write_record(tmp_path / "head", record)
    assert train(**options, resume=True).model.config.pooling == "mean"
