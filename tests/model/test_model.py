import json
import math
from functools import cache

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from modeling_dicoh import DEFAULT_CHECKPOINT, DiCohConfig, DiCohForCoherence
from modeling_dicoh.model import layers
from modeling_dicoh.model.packing import pack
from modeling_dicoh.model.word_overlap import CONTEXT_TURNS, HALF_WEIGHT_RANKS, RECENT_TURNS

from chats import HOTEL

HEADS = pytest.mark.parametrize("head", ["paper", "turn"])
utterance = st.lists(st.sampled_from([1, *range(3, 12)]), min_size=1, max_size=9).map(tuple)
dialogue = st.lists(utterance, min_size=1, max_size=12)


@cache
def make_tiny_model(head):
    torch.manual_seed(0)
    sizes = {"utterance_hidden_size": 4, "dialogue_hidden_size": 5, "turn_hidden_size": 8}
    return DiCohForCoherence(DiCohConfig(12, 6, head=head, act_labels=["a", "b"], **sizes)).eval().requires_grad_(False)


def run(head, dialogues):
    return make_tiny_model(head).forward_packed(pack(dialogues, list))


@HEADS
@given(turns=dialogue, before=st.lists(dialogue, max_size=20), after=st.lists(dialogue, max_size=3))
def test_score_does_not_depend_on_batch_mates(head, turns, before, after):
    together = run(head, [*before, turns, *after]).logits[len(before)]
    assert together.item() == pytest.approx(run(head, [turns]).logits.item(), abs=1e-5)


@HEADS
@given(turns=dialogue, left=st.integers(0, 4), right=st.integers(0, 4))
def test_score_does_not_depend_on_padding(head, turns, left, right):
    ids = [token for words in turns for token in (*words, 2)]
    mask = torch.tensor([[0] * left + [1] * len(ids) + [0] * right])
    padded = make_tiny_model(head)(torch.tensor([[5] * left + ids + [7] * right]), mask)
    assert padded.logits.item() == pytest.approx(run(head, [turns]).logits.item(), abs=1e-5)


@given(dialogue, dialogue)
def test_a_turn_score_does_not_change_when_later_turns_are_added(start, rest):
    longer = run("turn", [start + rest]).turn_scores[: len(start)]
    assert longer.tolist() == pytest.approx(run("turn", [start]).turn_scores.tolist(), abs=1e-6)


@given(dialogue)
def test_the_score_is_the_geometric_mean_of_the_turn_scores(turns):
    output = run("turn", [turns])
    assert output.score.item() == pytest.approx(math.prod(output.turn_scores.tolist()) ** (1 / len(turns)), rel=1e-5)


@given(st.lists(dialogue, min_size=1, max_size=3))
def test_word_overlap_counts_what_sets_count(dialogues):
    batch, model = pack(dialogues, list), make_tiny_model("turn")
    reading = model.head.read(model.encoder(batch), batch)
    features, _ = reading.overlap.features(batch.turns, torch.arange(len(batch.turns)), reading.earlier)
    counts = features.view(len(batch.turns), -1, len(HALF_WEIGHT_RANKS))[:, : RECENT_TURNS + 1, 0].expm1().round()
    expected = []
    for turns in dialogues:
        for place, words in enumerate(turns):
            before = [set(other) - {1} for other in reversed(turns[:place])] + [set()] * CONTEXT_TURNS
            whole_context = set().union(*before[:CONTEXT_TURNS])
            expected.append([len(set(words) & other) for other in (whole_context, *before[:RECENT_TURNS])])
    assert counts.tolist() == expected


@HEADS
def test_save_and_load_round_trip(head, tmp_path):
    make_tiny_model(head).save_pretrained(tmp_path)
    loaded = AutoModelForSequenceClassification.from_pretrained(tmp_path)
    assert isinstance(loaded, DiCohForCoherence)
    torch.testing.assert_close(loaded.state_dict(), make_tiny_model(head).state_dict(), rtol=0, atol=0)
    ids = torch.tensor([[3, 4, 2, 5]])
    assert loaded(ids).logits.item() == pytest.approx(make_tiny_model(head)(ids).logits.item(), abs=1e-6)


def test_word_vectors_stay_frozen_after_loading(trained):
    model = DiCohForCoherence.from_pretrained(trained)
    model(torch.tensor([[3, 4, 2, 5]])).logits.sum().backward()
    assert model.get_input_embeddings().weight.grad is None
    assert model.encoder.bilstm.attention.weight.grad.any()
    assert {tensor.dtype for tensor in load_file(trained / "word-vectors.safetensors").values()} == {torch.float16}


def test_the_auto_classes_give_the_scorer_s_scores(scorer):
    tokenizer = AutoTokenizer.from_pretrained(DEFAULT_CHECKPOINT)
    model = AutoModelForSequenceClassification.from_pretrained(DEFAULT_CHECKPOINT)
    output = model(**tokenizer(["\n".join(HOTEL), "\n\n".join(HOTEL[:2])], padding=True, return_tensors="pt"))
    results = scorer.score([HOTEL, HOTEL[:2]])
    assert output.score.tolist() == pytest.approx([result.score for result in results], abs=1e-5)
    assert output.turn_scores[1].tolist() == pytest.approx(
        [*results[1].turn_scores, math.nan, math.nan], nan_ok=True, abs=1e-5
    )


def test_a_dialogue_without_words_is_refused():
    with pytest.raises(ValueError, match="no words"):
        make_tiny_model("turn")(torch.tensor([[3, 4], [2, 0]]))


def test_a_newer_format_is_refused(tmp_path):
    make_tiny_model("turn").save_pretrained(tmp_path)
    config = json.loads((tmp_path / "config.json").read_text())
    (tmp_path / "config.json").write_text(json.dumps(config | {"format_version": 99}))
    with pytest.raises(ValueError, match="Upgrade dicoh"):
        DiCohForCoherence.from_pretrained(tmp_path)


def test_a_very_long_utterance_is_read_in_stretches_with_the_same_result(monkeypatch):
    lstm, inputs = torch.nn.LSTM(3, 4), torch.randn(50, 2, 3)
    monkeypatch.setattr(layers, "MAX_KERNEL_STEPS", 16)
    assert torch.allclose(layers.run_lstm(lstm, inputs), lstm(inputs)[0], atol=1e-6)


def test_a_very_long_sequence_is_pooled_as_a_short_one_is(monkeypatch):
    torch.manual_seed(0)
    layer = layers.AttentiveBiLSTM(4, 3)
    inputs = torch.randn(20, 4), torch.randint(20, (53,)), torch.tensor([3, 50])
    whole = layer(*inputs)
    monkeypatch.setattr(layers, "MAX_KERNEL_STEPS", 16)
    torch.testing.assert_close(layer(*inputs), whole)
