"""Lets a language model read a batch as one row, with no padding. On a CPU, that halves the time of a training step."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad, scaled_dot_product_attention
from transformers import AttentionInterface, PreTrainedModel

from ...integrations.weighted_examples import IGNORED

ATTENTION_NAME = "dicoh_unpadded"


def join_examples(examples: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """Join examples into one row, and ask for the logits of their replies alone.

    The labels and the weights are those of the replies' tokens. They start one place late, as the loss expects.
    """
    row = {name: torch.cat([torch.as_tensor(example[name]) for example in examples]) for name in examples[0]}
    lengths = [len(example["input_ids"]) for example in examples]
    positions = torch.cat([torch.arange(length) for length in lengths])
    predicted = ((row["labels"] != IGNORED) & (positions > 0)).nonzero()[:, 0]
    return {
        "input_ids": row["input_ids"][None],
        "position_ids": positions[None],
        "example_lengths": lengths,
        "logits_to_keep": predicted - 1,
        "labels": pad(row["labels"][predicted], (1, 0), value=IGNORED)[None],
        "token_weights": pad(row["token_weights"][predicted], (1, 0))[None],
    }


def _attend_within_examples(
    module: Any, query: Tensor, key: Tensor, value: Tensor, mask: Any, *, example_lengths: list[int], **options: Any
) -> tuple[Tensor, None]:
    # A CPU is much slower at this step's gradient in bfloat16 than in float32.
    with torch.autocast(query.device.type, enabled=False):
        parts = (tensor.float().split(example_lengths, dim=2) for tensor in (query, key, value))
        dropout, scale = options.get("dropout", 0.0), options.get("scaling")
        outputs = [
            scaled_dot_product_attention(
                queries, keys, values, dropout_p=dropout, is_causal=True, scale=scale, enable_gqa=True
            )
            for queries, keys, values in zip(*parts, strict=True)
        ]
    return torch.cat(outputs, dim=2).transpose(1, 2), None  # (1, tokens, heads, size of a head)


@contextmanager
def reading_joined_examples(model: PreTrainedModel) -> Iterator[None]:
    """Make a model take what :func:`join_examples` returns. A token then attends only to its own example."""
    AttentionInterface.register(ATTENTION_NAME, _attend_within_examples)
    usual = model.config._attn_implementation
    model.set_attn_implementation(ATTENTION_NAME)
    try:
        yield
    finally:
        model.set_attn_implementation(usual)
