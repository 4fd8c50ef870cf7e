import json
import os
import signal
import socket
import subprocess
import sys

import datasets
import pytest
import torch
from safetensors.torch import load_file

from dataset_scripts import InputError
from modeling_dicoh import Scorer, train
from modeling_dicoh.training.coherence.task import CoherenceTask
from modeling_dicoh.training.recipe_files import load_recipe, recipe_names

from chats import orders, read_lines, write_lines


def record(folder):
    return json.loads((folder / "training.json").read_text())


def same_weights(first, second):
    torch.testing.assert_close(
        *(load_file(folder / "weights.safetensors") for folder in (first, second)), rtol=0, atol=0
    )


def arguments(workshop, output, *more):
    given = ["train", workshop.dialogues, "-o", output, "--recipe", workshop.turn, "--vectors", workshop.vectors]
    return [str(argument) for argument in (*given, "--device", "cpu", *more)]


@pytest.mark.parametrize("precision", ["fp32", "fp16", "bf16"])
@pytest.mark.parametrize("head", ["paper", "turn"])
def test_a_model_learns(workshop, tmp_path, head, precision):
    scorer = train(
        workshop.dialogues,
        tmp_path,
        recipe=getattr(workshop, head),
        vectors=workshop.vectors,
        precision=precision,
        epochs=6,
    )
    epochs = record(tmp_path)["epochs"]
    assert epochs[-1]["loss"] < epochs[0]["loss"]
    assert epochs[-1]["validation"]["orders"]["uo"] > 90
    assert scorer.model.config.act_labels == ["inform", "question", "request"]
    assert Scorer.from_pretrained(tmp_path).score(orders()[:1])[0].score == pytest.approx(
        scorer.score(orders()[:1])[0].score
    )
    if head == "paper":
        assert (scorer.model.loss_weights.gammas != 2).all()


def test_precision_is_not_ignored(workshop, trained, tmp_path):
    for precision in ("fp16", "bf16"):
        train(
            workshop.dialogues,
            tmp_path / precision,
            recipe=workshop.turn,
            vectors=workshop.vectors,
            precision=precision,
        )
    assert len({record(folder)["weights_sha256"] for folder in (trained, tmp_path / "fp16", tmp_path / "bf16")}) == 3


@pytest.mark.parametrize("head", ["paper", "turn"])
def test_without_act_labels_the_model_reports_no_acts(workshop, tmp_path, head):
    dialogues = [order["utterances"] for order in orders()]
    scorer = train(dialogues, tmp_path, recipe=getattr(workshop, head), vectors=workshop.vectors, epochs=1)
    assert json.loads((tmp_path / "config.json").read_text())["act_labels"] == []
    assert scorer.model(torch.tensor([[3, 2, 4]])).act_logits is None


def test_a_dataset_dict_keeps_its_splits(workshop, tmp_path):
    splits = {"train": orders()[:20], "validation": orders()[20:24], "test": orders()[24:]}
    given = datasets.DatasetDict({name: datasets.Dataset.from_list(records) for name, records in splits.items()})
    train(given, tmp_path, recipe=workshop.turn, vectors=workshop.vectors, epochs=1)
    assert record(tmp_path)["corpora"] == {"dialogues": 20}


@pytest.mark.parametrize("head", ["paper", "turn"])
def test_a_pairs_folder_trains(dicoh, workshop, tmp_path, head):
    dicoh("pairs", workshop.dialogues, "-o", tmp_path / "pairs")
    flags = ["--recipe", getattr(workshop, head), "--vectors", workshop.vectors, "--epochs", 6]
    assert dicoh("train", tmp_path / "pairs", "-o", tmp_path / "model", *flags).status == 0
    assert record(tmp_path / "model")["epochs"][-1]["validation"]["pairs"]["uo"] > 90


def test_fine_tuning_starts_from_the_checkpoint_and_inherits_its_licence(dicoh, tmp_path):
    scorer = Scorer.from_pretrained("dailydialog")
    path = write_lines(tmp_path / "mine.jsonl", [order["utterances"] for order in orders()])
    assert dicoh("train", path, "-o", tmp_path / "model", "--model", "dailydialog", "--epochs", 1).status == 0
    tuned = Scorer.from_pretrained(tmp_path / "model").model
    assert 0 < (tuned.head.key.weight - scorer.model.head.key.weight).abs().max() < 0.01
    assert tuned.config.act_labels == []
    assert "license: cc-by-nc-sa-4.0" in (tmp_path / "model" / "README.md").read_text(encoding="utf-8")


def test_the_shipped_vectors_are_the_default(workshop, scorer, tmp_path):
    model = train(workshop.dialogues, tmp_path, recipe=workshop.paper, epochs=1).model
    assert torch.equal(model.get_input_embeddings().weight, scorer.model.get_input_embeddings().weight)


def test_the_best_epoch_is_kept(workshop, tmp_path, monkeypatch):
    accuracies = iter([50, 90, 60, 50, 90])
    monkeypatch.setattr(
        CoherenceTask, "validate", lambda *_: {"accuracy": next(accuracies), "validation": {"orders": {"uo": 1}}}
    )
    for epochs in (3, 2):
        train(
            workshop.dialogues, tmp_path / str(epochs), recipe=workshop.paper, vectors=workshop.vectors, epochs=epochs
        )
    assert record(tmp_path / "3")["best_epoch"] == 2
    same_weights(tmp_path / "3", tmp_path / "2")


KILLED_AT_STEP_9 = """
import os, signal, sys
from modeling_dicoh.cli import main
from modeling_dicoh.training import loop

loop.SAVE_EVERY_SECONDS = 0
step, calls = loop.TrainingLoop._step, []

def fatal_step(*arguments):
    calls.append(step(*arguments))
    if len(calls) == 9:
        os.kill(os.getpid(), signal.SIGKILL)
    return calls[-1]

loop.TrainingLoop._step = fatal_step
main(sys.argv[1:])
"""


def test_a_killed_run_resumes_to_the_weights_of_an_unbroken_one(dicoh, workshop, trained, tmp_path):
    command = arguments(workshop, tmp_path / "model")
    killed = subprocess.run(
        [sys.executable, "-c", KILLED_AT_STEP_9, *command], env=os.environ | {"PYTHONHASHSEED": "1"}
    )
    assert killed.returncode == -signal.SIGKILL
    assert "Add --resume" in dicoh(*command).error
    assert 'different "seed"' in dicoh(*command, "--resume", "--seed", 5).err
    resumed = dicoh(*command, "--resume")
    assert "epoch 2/2" in resumed.err
    assert "epoch 1/2" not in resumed.err
    same_weights(tmp_path / "model", trained)
    assert (tmp_path / "model" / "log.jsonl").read_text() == (trained / "log.jsonl").read_text()
    assert "already finished" in dicoh(*command, "--resume").err


def test_a_world_of_two(workshop, trained, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = str(probe.getsockname()[1])
    launcher = ["torch.distributed.run", "--nproc_per_node", "2", "--master_addr", "127.0.0.1", "--master_port", port]
    command = [sys.executable, "-m", *launcher, "-m", "modeling_dicoh", *arguments(workshop, tmp_path, "--epochs", 12)]
    subprocess.run(
        command,
        check=True,
        timeout=300,
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"},
    )
    two = record(tmp_path)
    assert two["settings"]["number of processes"] == 2
    assert two["epochs"][0]["step"] == record(trained)["epochs"][0]["step"] / 2
    assert two["epochs"][-1]["validation"]["orders"]["uo"] > 90


def test_a_run_logs_to_trackers(dicoh, workshop, tmp_path):
    assert dicoh(*arguments(workshop, tmp_path, "--tracker", "tensorboard")).status == 0
    logged = [line["validation/accuracy"] for line in read_lines((tmp_path / "log.jsonl").read_text())]
    assert logged == [epoch["accuracy"] for epoch in record(tmp_path)["epochs"]]
    assert any(b"validation/accuracy" in path.read_bytes() for path in tmp_path.rglob("events.*"))


def test_a_folder_in_use_is_refused(dicoh, workshop, tmp_path):
    (tmp_path / "login.txt").write_text("mine")
    assert "not empty" in dicoh(*arguments(workshop, tmp_path, "--resume")).error


@pytest.mark.parametrize(("index", "message"), [(0, "no dialogues to train on"), (1, "too few dialogues")])
def test_too_little_input_gets_a_message(workshop, tmp_path, index, message):
    with pytest.raises(InputError, match=message):
        train([orders()[index]], tmp_path, recipe=workshop.turn, vectors=workshop.vectors)


def test_the_paper_s_recipes_have_the_published_settings():
    recipes = {name: load_recipe(name) for name in recipe_names()}
    found = {}
    for name, recipe in recipes.items():
        if recipe.model.head == "paper":
            pairs_per_batch = 2 * recipe.dialogues_per_batch * recipe.perturbations_per_epoch
            found[name] = (recipe.acts, pairs_per_batch, recipe.epochs, recipe.learning_rate)
    assert found == {
        "s-dicoh": (False, 128, 20, 5e-4),
        "m-dicoh": (True, 128, 20, 5e-4),
        "s-dicoh-switchboard": (False, 16, 10, 5e-4),
        "m-dicoh-switchboard": (True, 16, 10, 5e-4),
    }


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("epoch: 3", '"epoch": no such setting'),
        ("model: {head: big}", '"model.head"'),
        ("epochs: 0", '"epochs"'),
        ("epochs: [1\nseed: 2", "line 2: not valid YAML"),
        ("base: mine.yaml", "leads back to itself"),
        ("base: missing", "unknown recipe"),
        ("- a", "setting: value"),
    ],
)
def test_a_bad_recipe_gets_a_message(tmp_path, content, message):
    (tmp_path / "mine.yaml").write_text(content)
    with pytest.raises(InputError, match=message):
        load_recipe(tmp_path / "mine.yaml")
