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

from ..model import DiCohConfig, DiCohForCoherence
from ..model.saving import WEIGHTS_FILE, WORD_VECTORS_FILE
from ..shipped import CHECKPOINTS, DEFAULT_CHECKPOINT, NAMES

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


def load_checkpoint(checkpoint: Checkpoint) -> tuple[DiCohForCoherence, PreTrainedTokenizerFast]:
    """Load a checkpoint with this package's code. Nothing in the folder is run or unpickled."""
    folder = locate(checkpoint)
    lender = Path(DEFAULT_CHECKPOINT) if folder.resolve().parent == CHECKPOINTS.resolve() else folder
    needed = [folder / "config.json", folder / WEIGHTS_FILE, lender / WORD_VECTORS_FILE, folder / "tokenizer.json"]
    if missing := [path.name for path in needed if not path.is_file()]:
        raise InputError(f"{checkpoint}: not a complete DiCoh checkpoint; it has no {missing[0]}. {CHOICES}")
    try:
        config = DiCohConfig.from_dict(json.loads(needed[0].read_bytes()))
        with torch.device("meta"):
            model = DiCohForCoherence(config)
        weights = load_file(needed[1]) | load_file(needed[2])
        model.load_state_dict(
            {name: tensor.to(torch.float32, copy=True) for name, tensor in weights.items()}, assign=True
        )
        tokenizer = PreTrainedTokenizerFast.from_pretrained(folder)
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
