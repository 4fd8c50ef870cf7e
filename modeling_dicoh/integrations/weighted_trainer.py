"""The weighted loss for generative models, in ``transformers.Trainer``."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy
from torch.nn.utils.rnn import pad_sequence
from transformers import Trainer

from .weighted_examples import IGNORED


def token_losses(logits: Tensor, labels: Tensor) -> Tensor:
    """The cross-entropy of each token after the first, given those before it; zero where it is masked."""
    targets = labels[:, 1:].to(logits.device)
    rows, places = (targets != IGNORED).nonzero(as_tuple=True)
    losses = cross_entropy(logits[rows, places].float(), targets[rows, places], reduction="none")
    return losses.new_zeros(targets.shape).index_put((rows, places), losses)


def weighted_loss(outputs: Any, labels: Tensor, num_items_in_batch: Tensor | int | None, weights: Tensor) -> Tensor:
    """Divided by the number of reply tokens in all the accumulated batches, and not by the sum of their weights.

    That sum would differ from batch to batch, and undo the weighting between batches.
    """
    losses = token_losses(outputs.logits, labels)
    count = (labels[:, 1:] != IGNORED).sum() if num_items_in_batch is None else num_items_in_batch
    return (losses * weights[:, 1:].to(losses.device)).sum() / torch.as_tensor(count, device=losses.device).clamp(min=1)


def pad_examples(examples: Sequence[Mapping[str, Any]]) -> dict[str, Tensor]:
    """Pads on the right. The padding is masked, so the tokenizer needs no token for it."""
    batch = {
        name: pad_sequence([torch.as_tensor(own[name]) for own in examples], batch_first=True, padding_value=fill)
        for name, fill in (("input_ids", 0), ("labels", IGNORED), ("token_weights", 0))
    }
    lengths = torch.tensor([len(own["input_ids"]) for own in examples])
    return batch | {"attention_mask": (torch.arange(int(lengths.max())) < lengths[:, None]).long()}


class WeightedTrainer(Trainer):
    """A ``Trainer`` for causal language models, which multiplies each token's loss by its ``token_weights``.

    It takes ``Trainer``'s arguments, and datasets from :func:`weighted_examples`.

    Example:
        >>> examples = weighted_examples("weighted.jsonl", tokenizer)  # doctest: +SKIP
        >>> WeightedTrainer(model, TrainingArguments("tuned"), train_dataset=examples).train()  # doctest: +SKIP
    """

    _signature_columns: Any

    def __init__(
        self, model: Any = None, args: Any = None, data_collator: Any = None, *more: Any, **options: Any
    ) -> None:
        if options.get("compute_loss_func"):
            raise ValueError("WeightedTrainer brings its own loss. Leave out compute_loss_func.")
        super().__init__(model, args, data_collator or pad_examples, *more, **options)
        if self.args.label_smoothing_factor:
            raise ValueError("WeightedTrainer does not smooth labels. Leave out label_smoothing_factor.")
        # With a loss function of its own, Trainer counts tokens over accumulated batches and over devices.
        self.compute_loss_func = weighted_loss

    def _set_signature_columns_if_needed(self) -> None:
        super()._set_signature_columns_if_needed()
        self._signature_columns = list(dict.fromkeys([*(self._signature_columns or ()), "token_weights"]))

    def compute_loss(self, model: Any, inputs: dict[str, Any], *more: Any, **options: Any) -> Any:
        if "token_weights" not in inputs:
            raise ValueError('the batch has no "token_weights". Use weighted_examples, and the default collator.')
        inputs = dict(inputs)
        self.compute_loss_func = partial(weighted_loss, weights=inputs.pop("token_weights"))
        return super().compute_loss(model, inputs, *more, **options)
