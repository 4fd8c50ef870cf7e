import shutil

import pytest
import torch
from safetensors.torch import load_file
from transformers import AutoModel, AutoTokenizer, pipeline

from dataset_scripts import InputError
from modeling_dicoh import Scorer, train
from modeling_dicoh.model.frozen_encoder import load_encoder
from modeling_dicoh.model.packing import flatten
from modeling_dicoh.model.sentence_encoder import PIECE_TOKENS, SentenceEncoder
from modeling_dicoh.scoring.result import UNKNOWN_WORDS
from modeling_dicoh.tokenization.lexicon import PART_CHARACTERS

from chats import BROKEN, GERMAN, HOTEL, encoder_recipe, orders, write_lines

ORDER = orders()[0]["utterances"]


@pytest.fixture(scope="module")
def head(trained_on_encoder):
    return Scorer.from_pretrained(trained_on_encoder, device="cpu")


def vectors(scorer, texts):
    return scorer.model.encoder.encode(*flatten(scorer.lexicon.encode(texts)))


def test_the_sentence_vector_is_the_encoder_s_own(head, sentence_encoder):
    texts = [*ORDER, *(f"{text} " * times for text in ORDER for times in range(2, 12))]
    batch = AutoTokenizer.from_pretrained(sentence_encoder)(texts, padding=True, return_tensors="pt")
    states = AutoModel.from_pretrained(sentence_encoder)(**batch).last_hidden_state.detach()
    expected = torch.nn.functional.normalize((states * batch.attention_mask[..., None]).sum(dim=1))
    torch.testing.assert_close(vectors(head, texts)[:, 0], expected, atol=1e-5, rtol=0)


def test_a_long_turn_is_read_to_its_end(head):
    tea, milk = "tea " * PIECE_TOKENS, "milk " * PIECE_TOKENS
    whole, changed, pieces = vectors(head, [tea * 9, tea * 8 + milk, tea])
    torch.testing.assert_close(whole, pieces)
    assert not torch.allclose(whole[0], changed[0], atol=1e-3)
    torch.testing.assert_close(changed[3], vectors(head, [milk])[0, 3])


def test_a_turn_that_is_tokenized_in_parts_gets_the_tokenizer_s_tokens(head):
    text = " ".join(ORDER * (3 * PART_CHARACTERS // len(" ".join(ORDER))))
    assert head.lexicon.encode([text, ORDER[0]]) == list(map(tuple, head.tokenizer([text, ORDER[0]])["input_ids"]))


def test_spelling_batch_mates_and_later_turns_change_nothing(head):
    spaced = [text.replace("?", " ?").replace(",", " ,").replace(" ", " \n") for text in ORDER]
    alone = head.score([ORDER])[0].turn_scores
    found = head.score([spaced, BROKEN, ORDER[:3], ["tea " * 300, "\x07", "\ud83d"]])
    assert found[0].turn_scores == pytest.approx(alone, abs=1e-5)
    assert found[2].turn_scores == pytest.approx(alone[:3], abs=1e-5)
    assert len(found[3].turn_scores) == 3


def test_only_the_head_is_stored(trained_on_encoder):
    (shard,) = trained_on_encoder.glob("*.safetensors")
    assert {name for name in load_file(shard) if name.startswith("encoder.")} == {
        "encoder.projection.weight",
        "encoder.projection.bias",
    }
    assert "GloVe" not in (trained_on_encoder / "README.md").read_text("utf-8")


def test_the_pipelines_agree_with_the_scorer(head, trained_on_encoder):
    dialogues = [ORDER, ["Tea [PAD] please.", "One [SEP] tea."]]
    expected = pytest.approx([result.score for result in head.score(dialogues)], abs=1e-5)
    for task in ("text-classification", "dialogue-coherence"):
        found = pipeline(task, model=str(trained_on_encoder))(["\n".join(lines) for lines in dialogues], batch_size=2)
        assert [result["score"] for result in found] == expected


def test_every_command_takes_it(dicoh, hub, workshop, trained_on_encoder, tmp_path):
    assert dicoh("push", trained_on_encoder, "me/head").status == 0
    chats = write_lines(tmp_path / "chats.jsonl", [HOTEL, GERMAN])
    assert [record["warnings"] for record in dicoh("score", chats, "--model", "me/head").records] == [
        [],
        [UNKNOWN_WORDS],
    ]
    for command, *flags in (
        ("explain",),
        ("explain", "-o", tmp_path / "report.html"),
        ("filter", "-o", tmp_path / "kept.jsonl", "--keep", 0.5),
        ("weigh", "-o", tmp_path / "weighted.jsonl"),
        ("compare", chats),
        ("evaluate",),
        ("train", "-o", tmp_path / "tuned", "--epochs", 1),
    ):
        outcome = dicoh(command, workshop.dialogues, *flags, "--model", trained_on_encoder)
        assert outcome.status == 0, outcome.err
    assert "shaded" not in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize("base", ["multilingual", "m-dicoh"])
def test_a_second_run_encodes_nothing_and_ends_the_same(workshop, sentence_encoder, tmp_path, monkeypatch, base):
    recipe = encoder_recipe(tmp_path, sentence_encoder, base)
    first = train(workshop.dialogues, tmp_path / "first", recipe=recipe, device="cpu")
    assert (first.score([GERMAN])[0].warnings == []) == (base == "multilingual")
    monkeypatch.setattr(SentenceEncoder, "_read", None)
    monkeypatch.setattr("modeling_dicoh.training.fit.save_complete_folder", lambda *_: None)
    second = train(workshop.dialogues, tmp_path / "second", recipe=recipe, device="cpu")
    torch.testing.assert_close(first.model.state_dict(), second.model.state_dict(), atol=0, rtol=0)


def test_a_missing_or_changed_encoder_is_named(dicoh, workshop, sentence_encoder, tmp_path):
    with pytest.raises(InputError, match="hf download me/nothing"):
        train(workshop.dialogues, tmp_path / "none", recipe=encoder_recipe(tmp_path, "me/nothing"))
    encoder = shutil.copytree(sentence_encoder, tmp_path / "encoder")
    train(workshop.dialogues, tmp_path / "head", recipe=encoder_recipe(tmp_path, encoder), epochs=1)
    shutil.rmtree(encoder)  # The checkpoint has a copy.
    assert dicoh("score", workshop.dialogues, "--model", tmp_path / "head").status == 0
    encoder = tmp_path / "head/encoder"
    other = AutoModel.from_pretrained(sentence_encoder)
    other.get_input_embeddings().weight.data += 1
    other.save_pretrained(encoder)
    load_encoder.cache_clear()
    assert "has changed since" in dicoh("score", workshop.dialogues, "--model", tmp_path / "head").error
    shutil.rmtree(encoder)
    load_encoder.cache_clear()
    assert "is not on this machine" in dicoh("score", workshop.dialogues, "--model", tmp_path / "head").error
