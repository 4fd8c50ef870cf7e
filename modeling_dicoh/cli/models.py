"""Loads the model that a command's flags ask for, and names it for the summary."""

import argparse
import os
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from dataset_scripts.errors import InputError

from .terminal import say

if TYPE_CHECKING:
    from ..reply_models.scorer import PairScorer
    from ..scoring.scorer import Scorer


def set_threads(arguments: argparse.Namespace) -> None:
    if arguments.threads:
        import torch

        torch.set_num_threads(arguments.threads)


def _prepare_to_score(arguments: argparse.Namespace) -> None:
    # The kernels that oneDNN keeps, a thousand by default, fragment the heap so that a long run grows.
    for name in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(name, "128")
    set_threads(arguments)


def load_scorer(arguments: argparse.Namespace) -> "Scorer":
    from ..model.layers import cpu_has_bfloat16
    from ..scoring.scorer import Scorer

    _prepare_to_score(arguments)
    scorer = Scorer.from_pretrained(arguments.model, device=arguments.device, precision=arguments.precision)
    if scorer.precision == "bf16" and scorer.model.device.type == "cpu" and not cpu_has_bfloat16():
        say("This processor is not known to have bfloat16, so --precision fp32 may well be faster.")
    return scorer


def load_pair_scorer(arguments: argparse.Namespace) -> "PairScorer | None":
    """Load the model if it is a weighting model or a Dual Encoder, and otherwise return ``None``."""
    if arguments.model is None:
        return None
    from ..reply_models.scorer import PairScorer
    from ..storage.loading import is_reply_model

    _prepare_to_score(arguments)
    if not is_reply_model(arguments.model):
        return None
    if arguments.precision != "fp32":
        raise InputError(f"{arguments.model}: a model that weighs replies runs in fp32 alone. Leave out --precision.")
    return PairScorer.from_pretrained(arguments.model, device=arguments.device)


def describe_model(arguments: argparse.Namespace, scorer: "Scorer | PairScorer | None") -> str:
    """Name the checkpoint, with a digest of its weights. There is no ``scorer`` here if Ray's workers have it."""
    from ..storage.digest import digest_weights
    from ..storage.locating import locate

    parts = [f"Model: {arguments.model or 'default'}"]
    with suppress(InputError, OSError):  # Perhaps only those workers can see it.
        folder = Path(scorer.model.name_or_path) if scorer else locate(arguments.model)
        parts.append(f"weights {digest_weights(folder)}")
    if arguments.precision != "fp32":
        parts.append(f"in {arguments.precision}")
    return ", ".join(parts) + "."
