"""Runs the controlled test with a language model, which is tuned on weighted replies and measured on clean ones."""

import tempfile
from collections.abc import Sequence

import numpy as np
import torch
from datasets import Dataset
from numpy.typing import NDArray
from transformers import (
    AutoModelForCausalLM,
    AutoTokenizer,
    PreTrainedModel,
    PreTrainedTokenizerBase,
    PrinterCallback,
    TrainingArguments,
)

from dataset_scripts.errors import InputError, first_line

from ...integrations.weighted_examples import IGNORED, weighted_examples
from ...integrations.weighted_trainer import WeightedTrainer, pad_examples, token_losses
from ...reply_models.exchanges import Exchange
from .plan import WeightingSettings

BATCH_SIZE = 16
MAX_TOKENS = 128


def tune_and_measure(
    train: Sequence[Exchange], test: Sequence[Exchange], settings: WeightingSettings, device: torch.device
) -> NDArray:
    """Tune a language model for one epoch, and return its loss on each test reply.

    The losses are divided by the mean number of tokens in a reply, so that their mean is the log perplexity.

    Args:
        train: The exchanges to tune on, with their weights.
        test: The exchanges to measure on. Their losses come in order of length.
        settings: They name the model and its learning rate.
        device: Where to tune.
    """
    tokenizer, model = _load_language_model(settings.language_model)
    _tune(model, _make_examples(train, tokenizer), settings.generative_learning_rate, device)
    return _measure_losses(model, _make_examples(test, tokenizer))


def _load_language_model(name: str) -> tuple[PreTrainedTokenizerBase, PreTrainedModel]:
    try:
        return AutoTokenizer.from_pretrained(name), AutoModelForCausalLM.from_pretrained(name, use_safetensors=True)
    except (OSError, ValueError) as error:
        raise InputError(
            f"{name}: cannot be loaded ({first_line(error)}). "
            f"Fetch it with `hf download {name}`, or leave swapped-generative out of --corpora."
        ) from error


def _make_examples(exchanges: Sequence[Exchange], tokenizer: PreTrainedTokenizerBase) -> Dataset:
    records = []
    for exchange in exchanges:
        # One utterance of context is kept, because a token of context costs as much as a token of the reply.
        context = [exchange.context[-1].text]
        records.append({"context": context, "response": exchange.response[0].text, "weight": exchange.weight})
    return weighted_examples(records, tokenizer, max_length=MAX_TOKENS)


def _tune(model: PreTrainedModel, examples: Dataset, learning_rate: float, device: torch.device) -> None:
    # The embeddings are nearly half of distilgpt2, and have little to learn here.
    model.get_input_embeddings().requires_grad_(False)
    with tempfile.TemporaryDirectory() as folder:
        arguments = TrainingArguments(
            folder,
            num_train_epochs=1,
            learning_rate=learning_rate,
            per_device_train_batch_size=BATCH_SIZE,
            train_sampling_strategy="group_by_length",
            save_strategy="no",
            report_to="none",
            disable_tqdm=True,
            use_cpu=device.type == "cpu",
            dataloader_pin_memory=False,
        )
        trainer = WeightedTrainer(model, arguments, train_dataset=examples)
        trainer.remove_callback(PrinterCallback)  # Standard output is for the tables.
        trainer.train()


@torch.inference_mode()
def _measure_losses(model: PreTrainedModel, examples: Dataset) -> NDArray:
    model.eval()
    by_length = sorted(examples, key=lambda example: len(example["labels"]))
    losses = []
    token_count = 0
    for start in range(0, len(by_length), BATCH_SIZE):
        padded = pad_examples(by_length[start : start + BATCH_SIZE])
        batch = {name: tensor.to(model.device) for name, tensor in padded.items()}
        logits = model(batch["input_ids"], attention_mask=batch["attention_mask"]).logits
        losses += token_losses(logits, batch["labels"]).sum(dim=1).tolist()
        token_count += int((batch["labels"] != IGNORED).sum())
    return np.array(losses) * len(losses) / token_count
