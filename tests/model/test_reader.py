"""The reader, which judges replies from a frozen causal language model's states."""

import json
import shutil

import pytest
import torch
from safetensors.torch import load_file
from transformers import AutoModel, AutoTokenizer, pipeline

from dataset_scripts import InputError
from modeling_dicoh import Scorer, train
from modeling_dicoh.model.frozen_encoder import load_encoder
from modeling_dicoh.model.language_model import find_windows, read_replies, write_scripts
from modeling_dicoh.model.reader import Reader
from modeling_dicoh.storage.record import read_record
from modeling_dicoh.training.coherence.language_models import describe_language_model
from modeling_dicoh.training.loop import TrainingLoop

from chats import BROKEN, HOTEL, messages, orders, rate_shouting, write_lines
from hub_stand_in import Repository
from language_models import WINDOW_TOKENS, reader_recipe, save_language_model

ORDER = orders()[0]["utterances"]


@pytest.fixture(scope="module")
def large(trained_with_reader):
    return Scorer.from_pretrained(trained_with_reader, device="cpu")


@pytest.fixture
def add_reader(trained_on_encoder, tmp_path):
    def run(language_model, name="large", **options):
        options = {"model": trained_on_encoder, "epochs": 1} | options
        return train(rate_shouting(), tmp_path / name, recipe=reader_recipe(tmp_path, language_model), **options)

    return run


@pytest.mark.parametrize("kind", ["gpt2", "llama", "qwen2"])
def test_the_states_are_those_of_the_chat_written_as_lines(kind, tmp_path):
    folder = save_language_model(tmp_path, kind)
    settings = describe_language_model(str(folder), 512)
    assert (settings["layers"], settings["window_tokens"]) == (2, WINDOW_TOKENS)
    tokenizer, model = (
        AutoTokenizer.from_pretrained(folder),
        load_encoder(str(folder), None, torch.device("cpu"), 2).model,
    )
    replies = write_scripts(tokenizer, [[("Tea?", False), ("Yes.", False), (" Hot. ", True)]])

    text = "A: Tea?\nB: Yes.\nA:\nB: Hot.\nA:"
    states = model(torch.tensor([[0, *tokenizer(text, add_special_tokens=False)["input_ids"]]])).last_hidden_state[
        0, 1:
    ]
    expected = torch.stack([states[text.index(" Hot.") : -3].mean(dim=0), states[-3], states[-1]])
    torch.testing.assert_close(read_replies(model, replies, WINDOW_TOKENS, 0)[2], expected, atol=1e-5, rtol=0)


def test_each_place_is_read_once_and_with_context():
    parts = list(find_windows(3, 2000, 64))
    assert [place for _, start, end in parts for place in range(start, end)] == list(range(3, 2000))
    assert all(end - window < 64 for window, _, end in parts)
    assert all(start - window >= 15 for window, start, _ in parts[1:])


def test_a_chat_longer_than_the_window_is_read_to_its_end(large):
    # Only the language model sees capitals.
    chats = [
        ["Tea?", "tea " * 100 + "now"],
        ["Tea?", "tea " * 100 + "NOW"],
        ["Tea?", "tea " * 50 + "TEA " + "tea " * 49 + "now"],
    ]
    assert len({result.turn_scores[1] for result in large.score(chats)}) == 3


def test_batch_mates_later_turns_and_later_speakers_change_nothing(large):
    alone = large.score([ORDER])[0].turn_scores
    goes_on = [*messages(ORDER[:2]), {"role": "assistant", "content": "Anything else?"}]
    found = large.score([BROKEN, ORDER[:3], goes_on, ["tea " * 300, "\x07 <s>", "\ud83d"]])
    assert found[1].turn_scores == pytest.approx(alone[:3], abs=1e-5)
    assert found[2].turn_scores[:2] == pytest.approx(alone[:2], abs=1e-5)
    assert len(found[3].turn_scores) == 3


def test_it_learns_what_only_the_language_model_sees_and_leaves_the_head_alone(
    large, trained_with_reader, trained_on_encoder
):
    chats = [
        ["And small tea for monday?", reply] for reply in ("one tea, ready on monday.", "ONE TEA, READY ON MONDAY.")
    ]
    assert [bool(result.breaks) for result in large.score(chats)] == [False, True]
    before, after = (load_file(folder / "weights.safetensors") for folder in (trained_on_encoder, trained_with_reader))
    assert {name for name in before if not torch.equal(before[name], after[name])} == {"head.calibration"}
    assert {name.split(".")[0] for name in after.keys() - before.keys()} == {"reader"}


def test_the_pipeline_agrees_with_the_scorer(large, trained_with_reader):
    called = [{"role": "user", "content": "TEA?\nNow!"}, {"role": "tool", "content": "none"}, *messages(HOTEL)[1:]]
    dialogues = [messages(ORDER), called, messages([""]), messages(HOTEL)]
    expected = [result.score for result in large.score(dialogues)]
    for batch_size in (1, 3):
        found = pipeline("dialogue-coherence", model=str(trained_with_reader))(dialogues, batch_size=batch_size)
        assert [result["score"] for result in found] == pytest.approx(expected, abs=1e-5)


def test_without_the_texts_it_reads_what_the_tokens_spell(large):
    inputs = large.tokenizer("\n".join(ORDER), return_tensors="pt")
    lower = large.score([[text.lower() for text in ORDER]])[0].score
    assert large.model(**inputs).score.item() == pytest.approx(lower, abs=1e-5)
    assert large.model(**inputs, texts=ORDER).score.item() == pytest.approx(large.score([ORDER])[0].score, abs=1e-5)
    with pytest.raises(ValueError, match="one for each line"):
        large.model(**inputs, texts=ORDER[:1])


def test_fine_tuning_trains_the_head_and_the_reader(dicoh, workshop, trained_with_reader, tmp_path):
    rated = write_lines(tmp_path / "rated.jsonl", rate_shouting()[::4])
    outcome = dicoh(
        "train", rated, workshop.dialogues, "-o", tmp_path / "tuned", "--model", trained_with_reader, "--epochs", 1
    )
    assert outcome.status == 0, outcome.err
    before, after = (load_file(folder / "weights.safetensors") for folder in (trained_with_reader, tmp_path / "tuned"))
    assert not any(torch.equal(before[name], after[name]) for name in ("reader.output.weight", "head.reply.weight"))


def test_a_stopped_run_resumes_from_the_cache_and_ends_the_same(add_reader, byte_model, monkeypatch, tmp_path):
    whole = add_reader(byte_model, "whole", epochs=2)
    with monkeypatch.context() as patch:
        patch.setattr(Reader, "read", None)
        patch.setattr(TrainingLoop, "_report", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            add_reader(byte_model, epochs=2)
    with pytest.raises(InputError, match='a different "language model"'):
        add_reader(save_language_model(tmp_path / byte_model.name, seed=1), epochs=2, resume=True)
    resumed = add_reader(byte_model, epochs=2, resume=True)
    torch.testing.assert_close(resumed.model.state_dict(), whole.model.state_dict(), atol=0, rtol=0)


def test_a_model_from_the_hub_is_pinned_and_not_stored(add_reader, hub, byte_model, tmp_path):
    upstream = Repository(files={path.name: path.read_bytes() for path in byte_model.iterdir()})
    hub.repositories["model", "me/language-model"] = upstream
    add_reader("me/language-model")
    config = json.loads((tmp_path / "large/config.json").read_text())
    assert (config["language_model"]["revision"], config["format_version"]) == (upstream.remember_commit(), 3)
    assert not (tmp_path / "large/encoder/language-model").exists()
    assert "`me/language-model`" in (tmp_path / "large/README.md").read_text("utf-8")


def test_a_local_model_is_bundled_and_its_path_is_not_published(
    dicoh, workshop, trained_with_reader, byte_model, tmp_path
):
    folder = shutil.copytree(trained_with_reader, tmp_path / "copy")
    assert not any(str(byte_model) in (folder / name).read_text("utf-8") for name in ("config.json", "README.md"))
    assert read_record(folder)["settings"]["recipe"]["model"]["language_model"] == byte_model.name
    other = AutoModel.from_pretrained(byte_model)
    other.get_input_embeddings().weight.data += 1
    other.save_pretrained(folder / "encoder/language-model")
    assert "language model" in (error := dicoh("score", workshop.dialogues, "--model", folder).error)
    assert "has changed since" in error


def test_another_language_model_starts_a_new_reader(add_reader, large, trained_with_reader, tmp_path):
    other = add_reader(save_language_model(tmp_path / "llama", "llama"), model=trained_with_reader)
    assert other.model.reader.count < large.model.reader.count


def test_what_cannot_be_trained_is_named(
    add_reader, byte_model, sentence_encoder, trained, trained_on_encoder, workshop, tmp_path
):
    for message, name, options in (
        ("reads later words too", sentence_encoder, {}),
        ("language model me/nothing .* hf download me/nothing", "me/nothing", {}),
        ("Add --model accurate", byte_model, {"model": None}),
        ("the checkpoint has word vectors", byte_model, {"model": trained}),
    ):
        with pytest.raises(InputError, match=message):
            add_reader(name, **options)
    recipe = reader_recipe(tmp_path, byte_model)
    with pytest.raises(InputError, match="20 broken and 20 sound"):
        train(rate_shouting()[:99], tmp_path / "few", recipe=recipe, model=trained_on_encoder)
    with pytest.raises(InputError, match="a reader learns only from those"):
        train(workshop.dialogues, tmp_path / "none", recipe=recipe, model=trained_on_encoder)
