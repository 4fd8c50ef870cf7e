"""Loads a checkpoint's model and tokenizer with this package's code. Nothing in the folder is run or unpickled."""

import json
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from transformers import PreTrainedTokenizerFast

from dataset_scripts.errors import InputError, first_line

from ..model import MODEL_OF_TYPE, DiCohForCoherence
from ..model.folder import WEIGHTS_FILE, WORD_VECTORS, WORD_VECTORS_FILE
from ..model.frozen_encoder import load_tokenizer
from ..model.saving import CompleteFolderModel
from ..model.tokenizer_files import VOCABULARY_FILE
from ..tokenization.subwords import build_subword_tokenizer
from .locating import CHOICES, Checkpoint, is_shipped, locate
from .shipped import DEFAULT_CHECKPOINT


def is_reply_model(checkpoint: Checkpoint) -> bool:
    """Tell whether a checkpoint is a weighting model or a Dual Encoder. Loading says what ails a damaged one."""
    folder = locate(checkpoint)
    try:
        kind = MODEL_OF_TYPE[json.loads((folder / "config.json").read_bytes())["model_type"]]
    except (OSError, ValueError, KeyError, TypeError):
        return False
    return kind is not DiCohForCoherence


def load_checkpoint(
    checkpoint: Checkpoint, device: torch.device | None = None
) -> tuple[DiCohForCoherence, PreTrainedTokenizerFast]:
    """Load a coherence model, and refuse any other."""
    model, tokenizer = load_any_checkpoint(checkpoint, device)
    if not isinstance(model, DiCohForCoherence):
        raise InputError(f"{checkpoint}: this model weighs replies, and scores no dialogues. Use it with dicoh weigh.")
    return model, tokenizer


def load_any_checkpoint(
    checkpoint: Checkpoint, device: torch.device | None = None
) -> tuple[CompleteFolderModel, PreTrainedTokenizerFast]:
    """Load a coherence model, a weighting model or a Dual Encoder.

    Args:
        checkpoint: A shipped name, a folder or a Hub id. ``None`` is the default checkpoint.
        device: Where the model runs. By default, the CPU.
    """
    folder = locate(checkpoint)
    try:
        model = _load_model(folder)
        torch.nn.Module.to(model, device)
        tokenizer = _load_tokenizer(model, folder)
    except InputError as error:
        raise error.at(str(checkpoint)) from error
    except (OSError, ValueError, TypeError, KeyError, RuntimeError, SafetensorError) as error:
        raise InputError(f"{checkpoint}: the checkpoint cannot be loaded: {first_line(error)}.") from error
    return model.eval(), tokenizer


def _require(folder: Path, name: str) -> Path:
    if not (folder / name).is_file():
        raise InputError(f"not a complete DiCoh checkpoint; it has no {name}. {CHOICES}")
    return folder / name


def _load_model(folder: Path) -> CompleteFolderModel:
    settings = json.loads(_require(folder, "config.json").read_bytes())
    weights = load_file(_require(folder, WEIGHTS_FILE))
    if settings["model_type"] not in MODEL_OF_TYPE:
        raise ValueError(f"this release has no model of type {settings['model_type']!r}. Upgrade dicoh")
    kind = MODEL_OF_TYPE[settings["model_type"]]
    with torch.device("meta"):
        model = kind(kind.config_class.from_dict(settings))
    if WORD_VECTORS in model.state_dict():
        # The shipped checkpoints share one copy.
        weights |= load_file(_require(Path(DEFAULT_CHECKPOINT) if is_shipped(folder) else folder, WORD_VECTORS_FILE))
    model.load_state_dict({name: tensor.to(torch.float32, copy=True) for name, tensor in weights.items()}, assign=True)
    model.name_or_path = model.config.name_or_path = str(folder)
    model.set_source(folder)
    return model


def _load_tokenizer(model: CompleteFolderModel, folder: Path) -> PreTrainedTokenizerFast:
    if isinstance(model, DiCohForCoherence):
        pretrained = model.encoder.fetch_pretrained()  # Now, so that a failure comes before any work.
        if model.reader:
            load_tokenizer(model.reader.load_frozen().folder)
        if pretrained and is_shipped(folder):  # These leave out their encoder's tokenizer, to keep the package small.
            model.borrowed_tokenizer, _ = build_subword_tokenizer(pretrained)
            return model.borrowed_tokenizer
    return PreTrainedTokenizerFast.from_pretrained(_require(folder, VOCABULARY_FILE).parent)


def choose_device(name: str | torch.device | None) -> torch.device:
    """Return the named device. Without a name, that is a GPU when there is one."""
    if name is None:
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        return torch.zeros(1, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(f"device {name!s} is not available ({first_line(error)[:120]}). Use --device cpu.") from error
