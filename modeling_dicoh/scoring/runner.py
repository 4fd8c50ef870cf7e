"""Holds a model with all that it takes to run it on text."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import NamedTuple

import torch

from ..model import DiCohForCoherence
from ..tokenization.lexicon import Lexicon
from ..tokenization.subwords import SubwordLexicon


class Runner(NamedTuple):
    """A model, its way to tokenize, and the precision that it computes in."""

    model: DiCohForCoherence
    lexicon: Lexicon | SubwordLexicon
    precision: str

    @contextmanager
    def computing(self) -> Iterator[None]:
        """Compute without gradients, and in the chosen precision."""
        narrow = torch.autocast(self.model.device.type, torch.bfloat16) if self.precision == "bf16" else nullcontext()
        with torch.inference_mode(), narrow:
            yield
