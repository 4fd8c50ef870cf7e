"""Fetches and loads a sentence encoder or a language model. It is shared, and is no part of a checkpoint's weights."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

import torch
from huggingface_hub import snapshot_download, try_to_load_from_cache
from torch import Tensor, nn
from transformers import AutoConfig, AutoModel, AutoTokenizer, PreTrainedModel, PreTrainedTokenizerFast
from transformers.models.auto.tokenization_auto import get_tokenizer_config
from transformers.utils import logging

from .folder import CARD_FILE, RECORD_FILE, Files
from .layers import BLOCK_ROWS, Dense, prefers_onednn

USUAL_FILES = ("config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json")
ENCODER_FILES = (
    *USUAL_FILES,
    "model-*.safetensors",
    "model.safetensors.index.json",
    "special_tokens_map.json",
    "added_tokens.json",
    "vocab.*",
    "merges.txt",
    "*.model",
)
LICENCE_FILES = ("LICEN[CS]E*", "NOTICE*", "USE_POLICY*")


class EncoderError(OSError):
    """The pretrained model cannot be had, or is not the one that the head was trained on."""


class FrozenEncoder(NamedTuple):
    model: PreTrainedModel
    digest: str  # Tells this encoder from any other.
    folder: Path  # Holds its tokenizer too.
    revision: str | None  # Its commit, if it came from the Hub.


class TokenDense(Dense):
    """``Dense`` in the place of a transformer's linear layer."""

    def forward(self, input: Tensor) -> Tensor:
        rows = input.flatten(0, -2)
        missing = -len(rows) % BLOCK_ROWS
        whole_blocks = nn.functional.pad(rows, (0, 0, 0, missing)) if missing < BLOCK_ROWS // 2 else rows
        return super().forward(whole_blocks)[: len(rows)].unflatten(0, input.shape[:-1])


@cache
def load_encoder(name: str, revision: str | None, device: torch.device, layers: int | None = None) -> FrozenEncoder:
    """Load an encoder from a folder or the Hub. Only its first use needs the network.

    Args:
        name: A folder or a Hub id.
        revision: The commit to fetch. Without one, or where it is not served, the main branch is fetched.
        device: Where the encoder runs.
        layers: For a language model, how many of its lower layers to load.
    """
    with explain_failure(name, revision, "sentence encoder" if layers is None else "language model"):
        folder = find_folder(name, revision)
        model = _load_quietly(folder, layers)

    digest = sha256()
    for path, weight in sorted(model.named_parameters()):
        if "pooler" not in path:  # It is never used, and is random where a checkpoint lacks it.
            digest.update(weight.detach().flatten()[:256].numpy().tobytes())
    if device.type == "cpu" and prefers_onednn():
        _use_fast_layers(model)
    model = model.to(device).eval().requires_grad_(False)
    return FrozenEncoder(model, digest.hexdigest(), folder, None if os.path.isdir(name) else folder.name)


@cache
def load_tokenizer(folder: Path) -> Any:
    """Load the tokenizer that lies beside a pretrained model, as its makers saved it."""
    try:
        # Transformers 5 saves a plain tokenizer under a name that Transformers 4 does not know.
        is_plain = get_tokenizer_config(folder).get("tokenizer_class") == "TokenizersBackend"
        loader = PreTrainedTokenizerFast if is_plain else AutoTokenizer
        tokenizer = loader.from_pretrained(folder, trust_remote_code=False)
    except Exception as error:  # Each kind of tokenizer fails in its own way.
        raise EncoderError(f"{folder} holds no tokenizer that can be loaded. Check that it is whole") from error
    if len(tokenizer) <= len(tokenizer.all_special_tokens):
        raise EncoderError(f"{folder} holds no tokenizer. Check that it is whole")
    return tokenizer


def bundle(folder: Path, subfolder: str, files: Files) -> None:
    """Add a pretrained model's files to a checkpoint's, since the path of its folder means nothing elsewhere."""
    for pattern in (*ENCODER_FILES, *LICENCE_FILES):
        for path in folder.glob(pattern):
            files[f"{subfolder}/{path.name}"] = path
    # The card and the record of format version 1 hold the path too.
    for file_name, spelling in ((CARD_FILE, str(folder)), (RECORD_FILE, json.dumps(str(folder))[1:-1])):
        content = files.get(file_name)
        if isinstance(content, bytes):
            files[file_name] = content.replace(spelling.encode(), folder.name.encode())


def find_folder(name: str, revision: str | None) -> Path:
    """Return the folder of a pretrained model, which is named by its path or its Hub id."""
    return Path(name) if os.path.isdir(name) else _find_or_download(name, revision)


def _find_or_download(name: str, revision: str | None) -> Path:
    """Return the cached folder of the encoder with its tokenizer, downloading whatever it lacks."""
    config_file = try_to_load_from_cache(name, "config.json", revision=revision)
    if isinstance(config_file, str):
        folder = Path(config_file).parent
        # Transformers makes up an empty tokenizer where its files are missing, so a part is not enough.
        if all((folder / file_name).is_file() for file_name in USUAL_FILES):
            return folder
    try:
        return Path(snapshot_download(name, revision=revision, allow_patterns=list(ENCODER_FILES)))
    except Exception:
        if revision is None:
            raise
        # A mirror, or a cache that was filled earlier, may have only the main branch. The digest tells if that will do.
        return _find_or_download(name, None)


def _load_quietly(folder: Path, layers: int | None) -> PreTrainedModel:
    had_bars, verbosity = logging.is_progress_bar_enabled(), logging.get_verbosity()
    logging.disable_progress_bar()
    try:
        config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
        if layers is not None:
            logging.set_verbosity_error()  # Or it lists the weights of every layer that is left out.
            config.num_hidden_layers = layers
            if getattr(config, "layer_types", None):
                config.layer_types = config.layer_types[:layers]
        options: dict[str, Any] = {"use_safetensors": True, "trust_remote_code": False, "output_loading_info": True}
        model, found = AutoModel.from_pretrained(folder, config=config, dtype=torch.float32, **options)
        if missing := sorted(path for path in found["missing_keys"] if layers is not None and "pooler" not in path):
            raise ValueError(f"it lacks {missing[0]}")
        return model
    finally:
        logging.set_verbosity(verbosity)
        if had_bars:
            logging.enable_progress_bar()


@contextmanager
def explain_failure(name: str, revision: str | None, kind: str) -> Iterator[None]:
    """Turn any failure to fetch or load a pretrained model of some ``kind`` into one line with its remedy."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:  # The Hub's client raises its HTTP library's errors too.
        raise _make_error(name, revision, kind, error) from error


def _make_error(name: str, revision: str | None, kind: str, error: Exception) -> EncoderError:
    if os.path.isabs(name) and not os.path.isdir(name):
        return EncoderError(f"the {kind} {name} is not on this machine. Put its folder back there")
    cause = (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")
    if os.path.isdir(name):
        return EncoderError(f"the {kind} {name} could not be loaded ({cause}). Check that it is whole")
    command = f'hf download {name} --include "*.json" --include "model*.safetensors"'
    if revision:
        command += f" --revision {revision}"
    return EncoderError(
        f"the {kind} {name} is not on this machine and could not be loaded ({cause}). "
        f"With a network, run: {command}; its cache folder can be copied to a machine without one"
    )


def _use_fast_layers(model: nn.Module) -> None:
    for path, layer in list(model.named_modules()):
        if type(layer) is nn.Linear:
            dense = TokenDense(layer.in_features, layer.out_features, device="meta")
            dense.weight, dense.bias = layer.weight, layer.bias
            model.set_submodule(path, dense)
