import json
import subprocess
import sys
from random import Random
from statistics import mean

import pytest
import torch
import yaml
from safetensors.torch import load_file
from torch.nn.functional import logsigmoid
from transformers import AutoModel

from modeling_dicoh import DualEncoder, DualEncoderConfig, PairScorer, WeightingConfig, WeightingModel, train
from modeling_dicoh.training import loop
from modeling_dicoh.training.reply_models.tasks import RetrievalObjective

from chats import DAYS, DRINKS, HOTEL, SIZES, TINY_PAIR_RECIPE, messages, orders, read_lines, write_lines

CONTEXTS, RESPONSES = torch.tensor([[3, 4, 2, 5], [6, 0, 0, 0]]), torch.tensor([[7, 0], [4, 3]])
SIZE = {"vocab_size": 8, "embedding_size": 4, "hidden_size": 3}
WITHOUT_THE_PACKAGE = """
import sys
sys.modules["modeling_dicoh"] = sys.modules["dataset_scripts"] = None
from transformers import AutoModel, AutoTokenizer
tokenizer = AutoTokenizer.from_pretrained(sys.argv[1], trust_remote_code=True)
model = AutoModel.from_pretrained(sys.argv[1], trust_remote_code=True)
context, response = (tokenizer(text, return_tensors="pt").input_ids for text in sys.argv[2:])
print(model(context, response).logits.sigmoid().item())
"""


def make_noisy_orders():
    """Return the orders with the third utterance of each replaced by noise."""
    rng = Random(0)
    dialogues = []
    for order in orders():
        utterances = list(order["utterances"])
        utterances[2] = " ".join(rng.sample(DAYS + SIZES + DRINKS, 4))
        dialogues.append(utterances)
    return dialogues


@pytest.fixture(scope="module")
def weigher(workshop, tmp_path_factory):
    folder = tmp_path_factory.mktemp("weigher")
    recipe = write_recipe(tmp_path_factory.mktemp("recipe"), "weighting")
    train(make_noisy_orders(), folder, recipe=recipe, good=workshop.dialogues, vectors=workshop.vectors)
    return folder


def write_recipe(folder, base, **changes):
    (folder / "recipe.yaml").write_text(yaml.safe_dump({"base": base} | TINY_PAIR_RECIPE | changes))
    return folder / "recipe.yaml"


def encode_one_by_one(model, ids):
    """Encode each text by itself, with no padding."""
    vectors = []
    for row in ids:
        states, _ = model.encoder.recurrent(model.encoder.word_vectors(row[row != 0]))
        vectors.append(states[-1] if model.config.pooling == "last" else states.amax(dim=0))
    return torch.stack(vectors)


@pytest.mark.parametrize("cell", ["gru", "lstm"])
@pytest.mark.parametrize("pooling", ["last", "max"])
def test_the_weighting_model_is_a_dense_layer_over_both_vectors_and_the_features(cell, pooling):
    model = WeightingModel(WeightingConfig(**SIZE, cell=cell, pooling=pooling, features=["dash"])).eval()
    features = torch.tensor([[1.0], [0.0]])
    inputs = torch.cat([encode_one_by_one(model, CONTEXTS), encode_one_by_one(model, RESPONSES), features], 1)
    logits = model.dense(inputs)[:, 0]
    output = model(CONTEXTS, RESPONSES, features, labels=torch.tensor([1, 0]))
    torch.testing.assert_close(output.logits, logits)
    torch.testing.assert_close(output.loss, -(logsigmoid(logits[0]) + logsigmoid(-logits[1])) / 2)


def test_the_dual_encoder_s_loss_is_the_weighted_sum_over_exchanges_and_their_negatives():
    model = DualEncoder(DualEncoderConfig(**SIZE)).eval()
    contexts = encode_one_by_one(model, CONTEXTS)
    scores = (contexts + model.prediction(contexts)) @ encode_one_by_one(model, RESPONSES).T
    losses = -(logsigmoid(scores.diag()) + torch.tensor([0.5, 1.5]) * logsigmoid(-scores.flip(1).diag())) / 2
    batch = {"context_ids": CONTEXTS, "response_ids": RESPONSES, "weights": torch.tensor([1.5, 0.5])}
    torch.testing.assert_close(RetrievalObjective(model, negatives=1)(batch), (1.5 * losses[0] + 0.5 * losses[1]) / 2)
    torch.testing.assert_close(model(**batch).logits, scores.diag())


def test_a_weigher_trained_on_good_examples_finds_the_noise(dicoh, weigher, tmp_path):
    path = write_lines(tmp_path / "in.jsonl", make_noisy_orders())
    assert dicoh("weigh", path, "-o", tmp_path / "out.jsonl", "--model", weigher).status == 0
    exchanges = read_lines((tmp_path / "out.jsonl").read_text())
    replies = [text for utterances in make_noisy_orders() for text in utterances[1:]]
    assert [exchange["response"] for exchange in exchanges] == replies
    noise = [exchange["weight"] for exchange in exchanges if exchange["turn_index"] == 2]
    sound = [exchange["weight"] for exchange in exchanges if exchange["turn_index"] == 1]
    assert 0 <= mean(noise) < 0.2 < 0.5 < mean(sound) <= 1


def test_a_weigher_weighs_one_side_and_cuts_no_text(dicoh, weigher, tmp_path):
    chat = [{"role": "system", "content": "Be kind."}, *messages([*HOTEL[:3], "Ann’s tea. " * 500])]
    path = write_lines(tmp_path / "in.jsonl", [{"messages": chat}, ["Alone."]])
    dicoh("weigh", path, "-o", tmp_path / "out.jsonl", "--model", weigher, "--role", "assistant", "--format", "records")
    record, alone = read_lines((tmp_path / "out.jsonl").read_text("utf-8"))
    everyone = PairScorer.from_pretrained(weigher).weigh([chat])[0]
    assert record == {"messages": chat, "turn_weights": pytest.approx([None, None, everyone[2], None, everyone[4]])}
    assert alone["turn_weights"] == [None]


def test_a_weigher_is_pushed_and_loads_without_the_package(dicoh, hub, weigher):
    assert dicoh("push", weigher, "me/weigher").status == 0
    assert b"# Weighting model" in hub.repositories["model", "me/weigher"].files["README.md"]
    expected = PairScorer.from_pretrained(weigher).weigh([HOTEL[:3]])[0][2]
    assert PairScorer.from_pretrained("me/weigher").weigh([HOTEL[:3]])[0][2] == expected
    assert isinstance(AutoModel.from_pretrained(weigher), WeightingModel)
    command = [sys.executable, "-c", WITHOUT_THE_PACKAGE, "me/weigher", "\n".join(HOTEL[:2]), HOTEL[2]]
    assert float(subprocess.check_output(command)) == pytest.approx(expected, abs=1e-6)


def test_without_good_examples_the_heuristics_find_some(dicoh, workshop, tmp_path):
    records = [{"utterances": order["utterances"], "speakers": ["Al", "Bo", "Bo", "Al", "Cy"]} for order in orders()]
    flags = ["--recipe", write_recipe(tmp_path, "weighting", epochs=1), "--vectors", workshop.vectors]
    outcome = dicoh("train", write_lines(tmp_path / "play.jsonl", records), "-o", tmp_path / "model", *flags)
    assert "play: 90 high-quality exchanges to train on" in outcome.err
    assert "play: 180 exchanges to train on" in outcome.err
    assert "named speakers" in dicoh("train", workshop.dialogues, "-o", tmp_path / "other", *flags).error


def test_a_weigher_learns_from_the_pause_and_the_dash(dicoh, workshop, tmp_path):
    def write_film(name, pause, dash):
        cues = []
        for minute, order in enumerate(orders()):
            for start, mark in ((0, ""), (1 + pause, dash)):
                times = f"00:{minute:02}:0{start},000 --> 00:{minute:02}:0{start + 1},000"
                cues.append(f"{times}\n{mark}{order['utterances'][2]}\n")
        (tmp_path / name).write_text("\n".join(f"{number}\n{cue}" for number, cue in enumerate(cues, 1)))
        return tmp_path / name

    good, noisy = write_film("good.srt", 0, "- "), write_film("noisy.srt", 4, "")
    recipe = write_recipe(tmp_path, "weighting", model=TINY_PAIR_RECIPE["model"] | {"features": ["pause", "dash"]})
    outcome = dicoh(
        "train", noisy, "--good", good, "-o", tmp_path / "m", "--recipe", recipe, "--vectors", workshop.vectors
    )
    assert "(validation accuracy 100.00%)" in outcome.err
    refused = dicoh("weigh", workshop.dialogues, "-o", tmp_path / "out.jsonl", "--model", tmp_path / "m")
    assert "only in subtitles" in refused.error


def test_a_dual_encoder_learns_from_the_replies_that_have_weight(dicoh, workshop, tmp_path):
    def measure_recall(name, true_weight):
        rows = []
        for order in orders():
            for index, word in enumerate(words):
                context = [f"{order['id']} {word}"]
                rows.append({"context": context, "response": f"{word} please", "weight": true_weight})
                rows.append({"context": context, "response": f"{words[index - 1]} please", "weight": 1 - true_weight})
        flags = ["--recipe", write_recipe(tmp_path, "dual-encoder", epochs=4), "--vectors", workshop.vectors]
        assert (
            dicoh("train", write_lines(tmp_path / "exchanges.jsonl", rows), "-o", tmp_path / name, *flags).status == 0
        )
        test = write_lines(tmp_path / "test.jsonl", [[f"tea-small-monday {word}", f"{word} please"] for word in words])
        assert "10@5" in dicoh("evaluate", test, "--model", tmp_path / name, "-o", tmp_path / "figures.jsonl").out
        figures = read_lines((tmp_path / "figures.jsonl").read_text())
        assert [figure["variant"] for figure in figures] == ["all"] * 3 + ["tf-idf"] * 3
        return figures[0]["value"]

    words = DRINKS + SIZES + DAYS
    assert measure_recall("true", 1.0) > measure_recall("false", 0.0) + 0.4


@pytest.mark.parametrize("precision", ["fp32", "bf16", "fp16"])
def test_the_published_recipe_resumes_with_its_learned_word_vectors(tmp_path, monkeypatch, precision):
    def run(name):
        recipe = write_recipe(tmp_path, "dual-encoder-published", epochs=2, embedding_size=4)
        train(orders(), tmp_path / name, recipe=recipe, resume=True, precision=precision)
        return [load_file(path) for path in sorted((tmp_path / name).glob("*.safetensors"))]

    unbroken = run("unbroken")
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):  # noqa: PT012
        patch.setattr(loop.TrainingLoop, "_report", lambda *_: 1 / 0)
        run("broken")
    torch.testing.assert_close(run("broken"), unbroken, rtol=0, atol=0)
    assert unbroken[1]["encoder.word_vectors.weight"].dtype == torch.float32  # Untrained ones fit in float16.
    assert json.loads((tmp_path / "broken/config.json").read_text())["format_version"] == 2


def test_a_model_of_the_wrong_kind_is_named(dicoh, weigher, workshop, tmp_path):
    assert "Use it with dicoh weigh" in dicoh("score", workshop.dialogues, "--model", weigher).error
    command = ["train", workshop.dialogues, "-o", tmp_path / "model"]
    assert "takes no good examples" in dicoh(*command, "--good", workshop.dialogues, "--recipe", "turn").error
    assert "Leave out --model" in dicoh(*command, "--recipe", "weighting", "--model", "paper").error
    assert "no such file" in dicoh(*command, "--good", tmp_path / "missing.jsonl").error
