"""A run keeps the recipe, the rule for splits and the corpora that it began with."""

import shutil

import pytest
import yaml

from dataset_scripts import InputError
from modeling_dicoh import train
from modeling_dicoh.storage.record import read_record
from modeling_dicoh.training import loop, recipe_files

from chats import ROOT, orders, read_lines, write_lines

OLDER = ROOT / "tests/formats/1"


def stop_after_one_epoch(monkeypatch, *arguments, **options):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(loop.TrainingLoop, "_report", interrupt)
        with pytest.raises(KeyboardInterrupt):
            train(*arguments, **options)


def change_shipped_recipe(monkeypatch, tmp_path):
    later = shutil.copytree(recipe_files.RECIPES, tmp_path / "recipes")
    settings = yaml.safe_load((later / "turn.yaml").read_text()) | {"word_dropout": 0.5}
    (later / "turn.yaml").write_text(yaml.safe_dump(settings))
    monkeypatch.setattr(recipe_files, "RECIPES", later)


def test_two_versions_of_a_bot_are_two_corpora(workshop, tmp_path):
    paths = [write_lines(tmp_path / f"bot.v{number}.jsonl", orders()[number::2]) for number in (0, 1)]
    train(paths, tmp_path / "model", recipe=workshop.turn, vectors=workshop.vectors, epochs=1)
    assert list(read_record(tmp_path / "model")["corpora"]) == ["bot.v0", "bot.v1"]


def test_an_older_run_keeps_its_rule_and_its_merged_corpora(tmp_path):
    records = read_lines((OLDER / "orders.jsonl").read_text())
    paths = [
        write_lines(tmp_path / "orders.v1.jsonl", records[:5]),
        write_lines(tmp_path / "orders.v2.jsonl", records[5:]),
    ]
    folder = shutil.copytree(OLDER / "unfinished", tmp_path / "run")
    train(paths, folder, recipe=OLDER / "recipe.yaml", vectors=OLDER / "vectors.txt", resume=True)
    record = read_record(folder)
    assert record["corpora"] == read_record(OLDER / "turn")["corpora"]
    assert record["settings"]["recipe"]["split_rule"] == "rank"


@pytest.mark.parametrize("recipe", ["accurate", "turn"])
def test_an_older_run_refuses_another_recipe(tmp_path, recipe):
    folder = shutil.copytree(OLDER / "unfinished", tmp_path / "run")
    with pytest.raises(InputError, match=r'different "|Leave out --vectors'):
        train(OLDER / "orders.jsonl", folder, recipe=recipe, vectors=OLDER / "vectors.txt", resume=True)


def test_an_older_run_resumes_against_the_recipes_of_its_release(tmp_path, monkeypatch):
    folder = shutil.copytree(OLDER / "unfinished", tmp_path / "run")
    settings = yaml.safe_load((OLDER / "recipe.yaml").read_text()) | {"base": "turn"}
    del settings["word_dropout"]
    (tmp_path / "mine.yaml").write_text(yaml.safe_dump(settings))
    change_shipped_recipe(monkeypatch, tmp_path)
    train(OLDER / "orders.jsonl", folder, recipe=tmp_path / "mine.yaml", vectors=OLDER / "vectors.txt", resume=True)
    assert read_record(folder)["settings"]["recipe"]["word_dropout"] == 0.05


def test_a_setting_that_is_left_out_on_resuming_is_noticed(workshop, tmp_path, monkeypatch):
    options = {"recipe": workshop.turn, "vectors": workshop.vectors}
    stop_after_one_epoch(monkeypatch, workshop.dialogues, tmp_path, seed=3, **options)
    with pytest.raises(InputError, match='different "seed"'):
        train(workshop.dialogues, tmp_path, resume=True, **options)


def test_a_recipe_may_still_name_a_corpus_by_what_comes_before_its_first_dot(workshop, trained, tmp_path):
    path = write_lines(tmp_path / "bot.v1.jsonl", orders())
    train(path, tmp_path / "model", recipe=workshop.turn, vectors=workshop.vectors, corpus_passes={"bot": 3})
    assert read_record(tmp_path / "model")["epochs"][0]["step"] > 2 * read_record(trained)["epochs"][0]["step"]


def test_a_run_keeps_its_recipe_when_the_shipped_one_changes(workshop, trained, tmp_path, monkeypatch):
    options = {"recipe": workshop.turn, "vectors": workshop.vectors}
    stop_after_one_epoch(monkeypatch, workshop.dialogues, tmp_path / "run", **options)

    change_shipped_recipe(monkeypatch, tmp_path)

    with pytest.raises(InputError, match='different "word_dropout"'):
        train(workshop.dialogues, tmp_path / "run", resume=True, word_dropout=0.5, **options)
    train(workshop.dialogues, tmp_path / "run", resume=True, **options)
    assert read_record(tmp_path / "run")["weights_sha256"] == read_record(trained)["weights_sha256"]
