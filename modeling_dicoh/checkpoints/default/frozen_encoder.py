"""A pretrained sentence encoder. It is fetched by name and shared, and is no part of a checkpoint's weights."""

from collections.abc import Callable
from functools import cache
from hashlib import sha256
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AutoModel, PreTrainedModel
from transformers.utils import logging

from .layers import BLOCK_ROWS, Dense


class EncoderError(OSError):
    """The sentence encoder cannot be had, or is not the one that the head was trained on."""


class TokenDense(Dense):
    """``Dense`` in the place of a transformer's linear layer."""

    def forward(self, input: Tensor) -> Tensor:
        rows = input.flatten(0, -2)
        missing = -len(rows) % BLOCK_ROWS
        whole_blocks = nn.functional.pad(rows, (0, 0, 0, missing)) if missing < BLOCK_ROWS // 2 else rows
        return super().forward(whole_blocks)[: len(rows)].unflatten(0, input.shape[:-1])


def fetched(load: Callable[..., Any], name: str, **options: Any) -> Any:
    """Call a ``from_pretrained``. A copy on disk comes first, so that only the first use needs the network."""
    try:
        try:
            return load(name, local_files_only=True, trust_remote_code=False, **options)
        except OSError:
            return load(name, trust_remote_code=False, **options)
    except Exception as error:  # The Hub's client raises its HTTP library's errors too.
        cause = (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")
        raise EncoderError(
            f"the sentence encoder {name} is not on this machine and could not be loaded ({cause}). With a network, "
            f'run: hf download {name} --include "*.json" --include "model.safetensors"; '
            "its cache folder can be copied to a machine without one"
        ) from error


@cache
def load_encoder(name: str, device: torch.device) -> tuple[PreTrainedModel, str]:
    """The encoder, and a digest that tells it from any other."""
    had_bars = logging.is_progress_bar_enabled()
    logging.disable_progress_bar()
    try:
        encoder = fetched(AutoModel.from_pretrained, name, use_safetensors=True, dtype=torch.float32)
    finally:
        if had_bars:
            logging.enable_progress_bar()
    digest = sha256()
    for path, weight in sorted(encoder.named_parameters()):
        if "pooler" not in path:  # It is never used, and is random where a checkpoint lacks it.
            digest.update(weight.detach().flatten()[:256].numpy().tobytes())
    for path, layer in list(encoder.named_modules()):
        if type(layer) is nn.Linear and device.type == "cpu":
            dense = TokenDense(layer.in_features, layer.out_features, device="meta")
            dense.weight, dense.bias = layer.weight, layer.bias
            encoder.set_submodule(path, dense)
    return encoder.to(device).eval().requires_grad_(False), digest.hexdigest()
