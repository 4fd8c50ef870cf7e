"""The paper's model against its equations, written out in NumPy one item at a time."""

import math

import numpy as np
import pytest
import torch

from modeling_dicoh import DiCohConfig, DiCohForCoherence
from modeling_dicoh.model.paper_head import LearnedLossWeights, act_loss, margin_loss

FIRST = [[3, 4, 5], [6], [7, 3]]
SECOND = [[7, 3], [3, 4, 5]]
INPUT_IDS = torch.tensor([[3, 4, 5, 2, 6, 2, 7, 3], [7, 3, 2, 3, 4, 5, 0, 0]])


@pytest.fixture(scope="module")
def model():
    torch.manual_seed(0)
    config = DiCohConfig(8, 3, utterance_hidden_size=2, dialogue_hidden_size=3, act_labels=["a", "b", "c"])
    model = DiCohForCoherence(config).eval()
    for name, parameter in model.named_parameters():
        if "gammas" not in name:
            torch.nn.init.normal_(parameter)
    return model


def softmax(values):
    return np.exp(values) / np.exp(values).sum()


def run_lstm(weights, prefix, inputs):
    def sigmoid(x):
        return 1 / (1 + np.exp(-x))

    state = cell = np.zeros(weights[f"{prefix}.weight_hh_l0"].shape[1])
    for item in inputs:
        gates = weights[f"{prefix}.weight_ih_l0"] @ item + weights[f"{prefix}.weight_hh_l0"] @ state
        enter, forget, new, out = np.split(gates + weights[f"{prefix}.bias_ih_l0"] + weights[f"{prefix}.bias_hh_l0"], 4)
        cell = sigmoid(forget) * cell + sigmoid(enter) * np.tanh(new)
        state = sigmoid(out) * np.tanh(cell)
        yield state


def attend(weights, prefix, inputs):
    forward = list(run_lstm(weights, f"{prefix}.forward_lstm", inputs))
    backward = list(run_lstm(weights, f"{prefix}.backward_lstm", inputs[::-1]))[::-1]
    states = np.hstack([forward, backward])
    attention = softmax(states @ weights[f"{prefix}.attention.weight"][0])
    return attention @ states, attention


def compute_with_numpy(model, dialogue):
    weights = {name: tensor.double().numpy() for name, tensor in model.state_dict().items()}
    read = [attend(weights, "encoder.bilstm", weights["encoder.word_vectors.weight"][words]) for words in dialogue]
    vectors = np.array([vector for vector, _ in read])
    pooled, attention = attend(weights, "head.bilstm", vectors)
    return {
        "score": (weights["head.output.weight"] @ pooled + weights["head.output.bias"]).item(),
        "words": np.concatenate([word_attention for _, word_attention in read]),
        "utterances": attention,
        "acts": vectors @ weights["act_head.weight"].T + weights["act_head.bias"],
    }


@pytest.mark.parametrize(("row", "dialogue"), [(0, FIRST), (1, SECOND)])
def test_outputs_follow_the_equations(model, row, dialogue):
    with torch.no_grad():
        output = model(INPUT_IDS)
    expected = compute_with_numpy(model, dialogue)
    assert output.logits[row].item() == pytest.approx(expected["score"], abs=1e-5)
    assert output.score[row].item() == pytest.approx(1 / (1 + math.exp(-expected["score"])), abs=1e-5)
    np.testing.assert_allclose(output.word_attention[row][INPUT_IDS[row] > 2], expected["words"], atol=1e-5)
    np.testing.assert_allclose(output.utterance_attention[row, : len(dialogue)], expected["utterances"], atol=1e-5)
    np.testing.assert_allclose(output.act_logits[row, : len(dialogue)], expected["acts"], atol=1e-5)
    assert not output.word_attention[INPUT_IDS <= 2].any()


@pytest.mark.parametrize("label", [0, 1])
def test_losses_follow_the_equations(model, label):
    first, second = compute_with_numpy(model, FIRST), compute_with_numpy(model, SECOND)
    original, perturbed = (second, first) if label else (first, second)
    coherence = max(0, 1 - original["score"] + perturbed["score"])
    acts = 0
    for expected, true_acts in ((first, [0, 2, 1]), (second, [1, 0])):
        probabilities = [softmax(logits)[act] for logits, act in zip(expected["acts"], true_acts, strict=True)]
        acts -= np.log(probabilities).mean()
    labels, act_labels = torch.tensor([label]), torch.tensor([[0, 2, 1], [1, 0, -100]])
    assert model(INPUT_IDS, labels=labels).loss.item() == pytest.approx(coherence, abs=1e-5)
    assert model(INPUT_IDS, labels=labels, act_labels=act_labels).loss.item() == pytest.approx(
        coherence / 4 + acts / 4 + 2 * math.log(2), abs=1e-5
    )


def test_the_margin_loss_is_zero_beyond_the_margin():
    assert margin_loss(torch.tensor([3.0, 1.0, 0.0]), torch.tensor([1.0, 0.75, 2.0]), 1.0).tolist() == [0, 0.75, 3]


def test_the_act_loss_skips_unlabelled_turns():
    logits = torch.tensor([[0.5, 0.5], [0.9, 0.1], [0.25, 0.75], [0.5, 0.5]]).log()
    losses = act_loss(logits, torch.tensor([0, -100, 0, -100]), torch.tensor([3, 1]))
    assert losses.tolist() == pytest.approx([(math.log(2) + math.log(4)) / 2, 0])


def test_each_loss_has_its_own_learned_weight():
    weights = LearnedLossWeights()
    weights.gammas.data = torch.tensor([2.0, 4.0])
    loss = weights(torch.tensor(8.0), torch.tensor(16.0))
    loss.backward()
    assert loss.item() == pytest.approx(2 + 1 + math.log(8))
    assert weights.gammas.grad.tolist() == pytest.approx([-2 + 1 / 2, -1 / 2 + 1 / 4])


def test_dropout_acts_on_utterance_vectors_in_training_only(model):
    torch.manual_seed(0)
    try:
        assert len({model.train()(INPUT_IDS).logits[0].item() for _ in range(10)}) > 1
    finally:
        model.eval()
    assert len({model(INPUT_IDS).logits[0].item() for _ in range(3)}) == 1
