"""Checks the language model that a recipe names, and works out how the reader is to use it."""

import os
from typing import Any

import torch
from transformers import AutoConfig, PreTrainedModel

from dataset_scripts.errors import InputError

from ...model.frozen_encoder import EncoderError, explain_failure, find_folder, load_encoder, load_tokenizer

DEPTH = 0.72  # The states there tell most about a reply. Those above it are about the next word.
REMEDY = "Name a causal language model, such as HuggingFaceTB/SmolLM2-360M-Instruct."


def describe_language_model(name: str, window_tokens: int, revision: str | None = None) -> dict[str, Any]:
    """Return the config's ``language_model`` for a Hub id or a folder. Raise an :class:`InputError` if it is unfit."""
    if os.path.isdir(name):
        name = os.path.abspath(name)
    try:
        with explain_failure(name, revision, "language model"):
            folder = find_folder(name, revision)
            config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
        if config.is_encoder_decoder or not hasattr(config, "num_hidden_layers"):
            raise InputError(f"{name}: this model is not one stack of layers over text. {REMEDY}")
        layers = round(DEPTH * config.num_hidden_layers)
        # By its commit, as the reader will ask for it, so that only one copy is in memory.
        frozen = load_encoder(name, None if os.path.isdir(name) else folder.name, torch.device("cpu"), layers)
        tokenizer = load_tokenizer(frozen.folder)
    except EncoderError as error:
        raise InputError(f"{error}.") from error
    first, second = _read_before_two_tokens(frozen.model)
    if not torch.allclose(first, second, atol=1e-4, rtol=1e-4):
        raise InputError(f"{name}: this model reads later words too. {REMEDY}")
    opening_id = tokenizer.eos_token_id if tokenizer.bos_token_id is None else tokenizer.bos_token_id
    if opening_id is None:
        raise InputError(f"{name}: its tokenizer has no token that begins or ends a text. {REMEDY}")
    return {
        "name": name,
        "revision": frozen.revision,
        "sha256": frozen.digest,
        "width": len(first),
        "layers": layers,
        "window_tokens": min(window_tokens, getattr(config, "max_position_embeddings", window_tokens)),
        "opening_token_id": opening_id,
    }


@torch.inference_mode()
def _read_before_two_tokens(model: PreTrainedModel) -> torch.Tensor:
    """Return one place's state twice, with different tokens after it. In a causal model the two are the same."""
    ids = torch.tensor([[5, 6, 7], [5, 6, 8]])
    return model(input_ids=ids, attention_mask=torch.ones_like(ids)).last_hidden_state[:, 1]
