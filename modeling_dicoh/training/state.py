"""Saves and restores an unfinished run. Its state is one file, replaced whole, so that a kill never damages it."""

import json
from dataclasses import asdict, dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save
from torch import Tensor, nn

from dataset_scripts.errors import InputError, first_line

from ..storage.record import migrate_settings

STATE_FILE = "training-state.safetensors"
FORMAT_VERSION = 2


@dataclass
class Progress:
    """Where a run stands. Batches and dropout are functions of the seed and the step, so no generator is stored."""

    settings: dict[str, Any]  # All that must be the same for a run to resume.
    step: int = 0
    seconds: float = 0.0
    loss_sum: float = 0.0  # Over the steps of the current epoch.
    epochs: list[dict[str, Any]] = field(default_factory=list)  # What validation found after each finished epoch.
    scaler: dict[str, Any] = field(default_factory=dict)

    @property
    def best_epoch(self) -> dict[str, Any]:
        """The latest of the epochs that did best."""
        return max(reversed(self.epochs), key=lambda epoch: epoch["accuracy"])


def _select_frozen_weights(model: nn.Module) -> dict[str, Tensor]:
    return {name: parameter.detach() for name, parameter in model.named_parameters() if not parameter.requires_grad}


def copy_trained_weights(model: nn.Module) -> dict[str, Tensor]:
    frozen = _select_frozen_weights(model)
    return {name: tensor.detach().cpu().clone() for name, tensor in model.state_dict().items() if name not in frozen}


def set_trained_weights(model: nn.Module, weights: dict[str, Tensor]) -> None:
    model.load_state_dict(_select_frozen_weights(model) | weights)


def save_state(
    folder: Path, progress: Progress, model: nn.Module, optimizer: torch.optim.Optimizer, best: dict[str, Tensor]
) -> None:
    tensors = {f"model/{name}": tensor for name, tensor in copy_trained_weights(model).items()}
    tensors |= {f"best/{name}": tensor for name, tensor in best.items()}
    for name, parameter in model.named_parameters():
        tensors |= {f"optimizer/{name}/{key}": value.cpu() for key, value in optimizer.state.get(parameter, {}).items()}
    content = save(tensors, {"format_version": str(FORMAT_VERSION), "progress": json.dumps(asdict(progress))})
    partial = folder / f".{STATE_FILE}.partial"
    try:
        partial.write_bytes(content)
        partial.replace(folder / STATE_FILE)
    finally:
        partial.unlink(missing_ok=True)


def read_progress(folder: Path) -> Progress:
    path = folder / STATE_FILE
    try:
        with safe_open(path, "pt") as file:
            metadata = file.metadata()
        version = int(metadata["format_version"])
        if version <= FORMAT_VERSION:
            progress = Progress(**json.loads(metadata["progress"]))
            if version == 1:
                progress.settings = migrate_settings(progress.settings)
            return progress
    except (OSError, SafetensorError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path}: the state is damaged ({first_line(error)}). Train again in a new folder.") from error
    raise InputError(f"{path}: format version {version} is newer than this release reads. Upgrade dicoh.")


def restore_state(folder: Path, model: nn.Module, optimizer: torch.optim.Optimizer) -> dict[str, Tensor]:
    """Put the model and the optimizer back as they were, and return the best weights so far."""
    tensors = load_file(folder / STATE_FILE)

    def select(prefix: str) -> dict[str, Tensor]:
        return {name.removeprefix(prefix): value.clone() for name, value in tensors.items() if name.startswith(prefix)}

    set_trained_weights(model, select("model/"))
    names = {parameter: name for name, parameter in model.named_parameters()}
    parameters = chain.from_iterable(group["params"] for group in optimizer.param_groups)
    state = {}
    for index, parameter in enumerate(parameters):
        if moments := select(f"optimizer/{names[parameter]}/"):
            state[index] = moments
    optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
    return select("best/")
