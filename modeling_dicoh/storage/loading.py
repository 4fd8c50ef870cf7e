"""From a checkpoint's name, folder or Hub id to a model and its tokenizer."""

import json
import os
from pathlib import Path

import httpx2
import torch
from huggingface_hub import snapshot_download
from huggingface_hub.errors import HFValidationError, RepositoryNotFoundError
from safetensors import SafetensorError
from safetensors.torch import load_file
from transformers import PreTrainedTokenizerFast

from dataset_scripts.errors import InputError, first_line

from ..model import MODEL_OF_TYPE, DiCohForCoherence
from ..model.saving import WEIGHTS_FILE, WORD_VECTORS_FILE, CompleteFolderModel
from ..tokenization.subwords import build_subword_tokenizer
from .shipped import CHECKPOINTS, DEFAULT_CHECKPOINT, NAMES

Checkpoint = str | os.PathLike[str] | None
CHOICES = f"Use {', '.join(NAMES)}, a trained folder or a Hub id."


def locate(checkpoint: Checkpoint) -> Path:
    """The folder of a checkpoint, downloaded if need be. A shipped name wins over a folder; write ``./name``."""
    if checkpoint is None or checkpoint in NAMES:
        return CHECKPOINTS / (checkpoint or "default")
    name = os.fspath(checkpoint)
    if Path(name).expanduser().is_dir():
        return Path(name).expanduser()
    if name.count("/") != 1 or Path(name).exists():
        raise InputError(f"{name}: unknown model. {CHOICES}")
    try:
        return Path(snapshot_download(name, allow_patterns=["*.json", "*.safetensors", "*.jinja", "*.md"]))
    except (HFValidationError, RepositoryNotFoundError) as error:
        raise InputError(
            f"{name}: unknown model; no such folder, and no such Hub repository that you can read. {CHOICES}"
        ) from error
    except (OSError, httpx2.HTTPError) as error:
        raise InputError(
            f"{name}: unknown model; no such folder, and the Hub did not give it ({first_line(error)}). {CHOICES}"
        ) from error


def is_reply_model(checkpoint: Checkpoint) -> bool:
    """Whether a checkpoint is a weighting model or a Dual Encoder. Loading says what is wrong with a damaged one."""
    try:
        kind = MODEL_OF_TYPE[json.loads((locate(checkpoint) / "config.json").read_bytes())["model_type"]]
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError):
        return False
    return kind is not DiCohForCoherence


def load_checkpoint(
    checkpoint: Checkpoint, device: torch.device | None = None
) -> tuple[DiCohForCoherence, PreTrainedTokenizerFast]:
    """Load a coherence model."""
    model, tokenizer = load_any_checkpoint(checkpoint, device)
    if not isinstance(model, DiCohForCoherence):
        raise InputError(f"{checkpoint}: this model weighs replies, and scores no dialogues. Use it with dicoh weigh.")
    return model, tokenizer


def load_any_checkpoint(
    checkpoint: Checkpoint, device: torch.device | None = None
) -> tuple[CompleteFolderModel, PreTrainedTokenizerFast]:
    """Load a checkpoint with this package's code. Nothing in the folder is run or unpickled."""
    folder = locate(checkpoint)
    is_shipped = folder.resolve().parent == CHECKPOINTS.resolve()

    def needed(name: str, place: Path = folder) -> Path:
        if not (place / name).is_file():
            raise InputError(f"{checkpoint}: not a complete DiCoh checkpoint; it has no {name}. {CHOICES}")
        return place / name

    try:
        settings = json.loads(needed("config.json").read_bytes())
        weights = load_file(needed(WEIGHTS_FILE))
        if settings["model_type"] not in MODEL_OF_TYPE:
            raise ValueError(f"this release has no model of type {settings['model_type']!r}. Upgrade dicoh")
        kind, encoder = MODEL_OF_TYPE[settings["model_type"]], settings.get("sentence_encoder")
        with torch.device("meta"):
            model = kind(kind.config_class.from_dict(settings))
        # What ships borrows its word vectors from the default checkpoint, or its tokenizer from its encoder.
        if not encoder:
            weights |= load_file(needed(WORD_VECTORS_FILE, Path(DEFAULT_CHECKPOINT) if is_shipped else folder))
        model.load_state_dict(
            {name: tensor.to(torch.float32, copy=True) for name, tensor in weights.items()}, assign=True
        )
        torch.nn.Module.to(model, device)
        if encoder:
            model.encoder.frozen()
        if encoder and is_shipped:
            tokenizer = model.borrowed_tokenizer = build_subword_tokenizer(encoder)[0]
        else:
            tokenizer = PreTrainedTokenizerFast.from_pretrained(needed("tokenizer.json").parent)
    except InputError:
        raise
    except (OSError, ValueError, TypeError, KeyError, RuntimeError, SafetensorError) as error:
        raise InputError(f"{checkpoint}: the checkpoint cannot be loaded: {first_line(error)}.") from error
    model.name_or_path = model.config.name_or_path = str(folder)
    return model.eval(), tokenizer


def choose_device(name: str | torch.device | None) -> torch.device:
    """The named device, or a GPU when there is one."""
    if name is None:
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        return torch.zeros(1, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(f"device {name!s} is not available ({first_line(error)[:120]}). Use --device cpu.") from error
