import pytest
import torch
from transformers import AutoModel

from modeling_dicoh.model.frozen_encoder import TokenDense, load_encoder


@pytest.mark.parametrize(("capability", "is_swapped"), [("AVX512", True), ("AVX2", False), ("DEFAULT", False)])
@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="this build of PyTorch has no oneDNN")
def test_each_processor_gets_its_own_layers_and_the_same_states(sentence_encoder, monkeypatch, capability, is_swapped):
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: capability)
    model = load_encoder.__wrapped__(str(sentence_encoder), None, torch.device("cpu")).model
    assert any(isinstance(layer, TokenDense) for layer in model.modules()) == is_swapped

    ids = torch.arange(30 * 30).view(30, 30) % model.config.vocab_size  # A whole block, and most of another.
    with torch.inference_mode():
        expected = AutoModel.from_pretrained(sentence_encoder)(ids).last_hidden_state
        torch.testing.assert_close(model(ids).last_hidden_state, expected, atol=1e-5, rtol=0)
