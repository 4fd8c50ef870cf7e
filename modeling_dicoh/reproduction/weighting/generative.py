"""Runs the controlled test with a language model, which is tuned on weighted replies and measured on clean ones."""

from collections.abc import Sequence

import torch
from datasets import Dataset
from numpy.typing import NDArray
from transformers import PreTrainedTokenizerBase

from ...integrations.weighted_examples import weighted_examples
from ...reply_models.exchanges import Exchange
from .language_models import load_language_model, measure_losses, tune
from .plan import WeightingSettings

BATCH_SIZE = 16
MAX_TOKENS = 128


def tune_and_measure(
    train: Sequence[Exchange], test: Sequence[Exchange], settings: WeightingSettings, device: torch.device
) -> NDArray:
    """Tune a language model for one epoch, and return its loss on each test reply, as ``measure_losses`` gives it.

    Args:
        train: The exchanges to tune on, with their weights.
        test: The exchanges to measure on.
        settings: They name the model and its learning rate.
        device: Where to tune.
    """
    tokenizer, model = load_language_model(settings.language_model, "swapped-generative")
    tune(
        model,
        _make_examples(train, tokenizer),
        device,
        num_train_epochs=1,
        learning_rate=settings.generative_learning_rate,
        per_device_train_batch_size=BATCH_SIZE,
        train_sampling_strategy="group_by_length",
    )
    return measure_losses(model, _make_examples(test, tokenizer))


def _make_examples(exchanges: Sequence[Exchange], tokenizer: PreTrainedTokenizerBase) -> Dataset:
    records = []
    for exchange in exchanges:
        # One utterance of context is kept, because a token of context costs as much as a token of the reply.
        context = [exchange.context[-1].text]
        records.append({"context": context, "response": exchange.response[0].text, "weight": exchange.weight})
    return weighted_examples(records, tokenizer, max_length=MAX_TOKENS)
