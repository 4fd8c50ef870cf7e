"""What the training loop needs to know of a model and its data."""

from collections.abc import Sequence
from random import Random
from typing import Any, Protocol

import torch
from accelerate import Accelerator
from torch import nn
from transformers import PreTrainedTokenizerFast

from ..model.saving import CompleteFolderModel
from .recipe import Schedule


class Task(Protocol):
    @property
    def model(self) -> CompleteFolderModel: ...

    @property
    def recipe(self) -> Schedule: ...

    tokenizer: PreTrainedTokenizerFast
    objective: nn.Module  # From a batch to its loss.
    dialogue_counts: dict[str, int]  # How many each corpus has to train on.
    digest: str  # Changes whenever the input does.

    def plan(self, epoch: int) -> Sequence[Any]:
        """The steps of an epoch: a function of the seed alone, so that a run can resume anywhere."""

    def batch(self, step: Any, rng: Random, device: torch.device) -> Any: ...

    def validate(self, accelerator: Accelerator) -> dict[str, Any]:
        """The ``accuracy`` (%) that chooses the best epoch, and under ``validation`` its parts, by corpus and task."""
