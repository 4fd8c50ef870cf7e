"""What the training loop needs to know of a model and its data."""

from collections.abc import Sequence
from random import Random
from typing import Any, Protocol

import torch
from accelerate import Accelerator
from torch import nn
from transformers import PreTrainedTokenizerFast

from ..model.saving import CompleteFolderModel
from .provenance import CorpusUse
from .recipe import Schedule


class Task(Protocol):
    @property
    def model(self) -> CompleteFolderModel: ...

    @property
    def recipe(self) -> Schedule: ...

    tokenizer: PreTrainedTokenizerFast
    objective: nn.Module  # From a batch to its loss.
    uses: list[CorpusUse]
    digest: str  # Changes whenever the input does.

    def plan(self, epoch: int) -> Sequence[Any]:
        """Return the steps of an epoch. They depend on the seed alone, so that a run can resume anywhere."""

    def batch(self, step: Any, rng: Random, device: torch.device) -> Any: ...

    def validate(self, accelerator: Accelerator) -> dict[str, Any]:
        """Return the ``accuracy`` (%) that chooses the best epoch and, under ``validation``, its parts by corpus."""

    def finish(self, best_epoch: dict[str, Any], is_main_process: bool) -> None:
        """Put into the model's config what validation found for the epoch that is kept."""
