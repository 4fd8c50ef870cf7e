"""Trains a generative model on weighted replies, with ``transformers.Trainer``."""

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
    """Return the cross-entropy of each token after the first, given those before it, or zero where it is masked."""
    targets = labels[:, 1:].to(logits.device)  # (examples, tokens - 1)
    rows, places = (targets != IGNORED).nonzero(as_tuple=True)
    losses = cross_entropy(logits[rows, places].float(), targets[rows, places], reduction="none")
    return losses.new_zeros(targets.shape).index_put((rows, places), losses)


def weighted_loss(outputs: Any, labels: Tensor, num_items_in_batch: Tensor | int | None, weights: Tensor) -> Tensor:
    """Return the weighted sum of the tokens' losses, divided by the number of reply tokens.

    The divisor is not the sum of the weights. That sum varies by batch, and would undo the weighting between batches.

    Args:
        outputs: The model's output, with its ``logits``.
        labels: The token ids, with ``IGNORED`` where a token is masked.
        num_items_in_batch: The number of reply tokens in all the accumulated batches. Without it, this batch's is used.
        weights: The weight of each token.
    """
    losses = token_losses(outputs.logits, labels)
    count = (labels[:, 1:] != IGNORED).sum() if num_items_in_batch is None else num_items_in_batch
    total = (losses * weights[:, 1:].to(losses.device)).sum()
    return total / torch.as_tensor(count, device=losses.device).clamp(min=1)


def pad_examples(examples: Sequence[Mapping[str, Any]]) -> dict[str, Tensor]:
    """Pad examples on the right into one batch. The padding is masked, so the tokenizer needs no token for it."""
    batch = {}
    for name, fill in (("input_ids", 0), ("labels", IGNORED), ("token_weights", 0)):
        rows = [torch.as_tensor(example[name]) for example in examples]
        batch[name] = pad_sequence(rows, batch_first=True, padding_value=fill)
    lengths = torch.tensor([len(example["input_ids"]) for example in examples])
    batch["attention_mask"] = (torch.arange(int(lengths.max())) < lengths[:, None]).long()
    return batch


class WeightedTrainer(Trainer):
    """A ``Trainer`` for causal language models, which multiplies each token's loss by its ``token_weights``.

    Args:
        model: The causal language model to train.
        args: The ``TrainingArguments``. Label smoothing is refused.
        data_collator: Joins examples into a batch, which must keep ``token_weights``. By default, they are padded on
            the right.
        *more: ``Trainer``'s other positional arguments.
        **options: ``Trainer``'s other keyword arguments, except ``compute_loss_func``. Make ``train_dataset`` and
            ``eval_dataset`` with :func:`weighted_examples`.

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
        # Given a loss function, Trainer counts tokens over accumulated batches and over devices.
        self.compute_loss_func = weighted_loss
        # Early releases of Transformers 5 let Accelerate divide by the number of those batches once more.
        self.accelerator.gradient_accumulation_steps = 1

    def _set_signature_columns_if_needed(self) -> None:
        """Keep ``token_weights``, which ``Trainer`` would drop because the model takes no such argument."""
        super()._set_signature_columns_if_needed()
        self._signature_columns = list(dict.fromkeys([*(self._signature_columns or ()), "token_weights"]))

    def compute_loss(self, model: Any, inputs: dict[str, Any], *more: Any, **options: Any) -> Any:
        """Return the weighted loss of a batch. ``Trainer`` calls this at each step.

        Args:
            model: The model that is being trained.
            inputs: The batch, with its ``token_weights``.
            *more: The other positional arguments of ``Trainer.compute_loss``.
            **options: Its other keyword arguments, such as ``return_outputs``.
        """
        if "token_weights" not in inputs:
            raise ValueError('the batch has no "token_weights". Use weighted_examples, and the default collator.')
        inputs = dict(inputs)
        self.compute_loss_func = partial(weighted_loss, weights=inputs.pop("token_weights"))
        return super().compute_loss(model, inputs, *more, **options)
