"""The controlled test with a generative model: tune it on weighted replies, and measure it on clean ones."""

import tempfile
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import AutoModelForCausalLM, AutoTokenizer, PrinterCallback, TrainingArguments

from dataset_scripts.errors import InputError, first_line

from ...integrations.weighted_examples import IGNORED, weighted_examples
from ...integrations.weighted_trainer import WeightedTrainer, pad_examples, token_losses
from ...reply_models.exchanges import Exchange
from .plan import WeightingSettings

BATCH_SIZE = 16
MAX_TOKENS = 128


def _rows(pairs: Sequence[Exchange]) -> list[dict[str, Any]]:
    """The context is one utterance, because a step costs as much for a token of context as for one of the reply."""
    return [
        {"context": [own.context[-1].text], "response": own.response[0].text, "weight": own.weight} for own in pairs
    ]


def tuned_losses(
    training: Sequence[Exchange], test: Sequence[Exchange], settings: WeightingSettings, device: torch.device
) -> NDArray:
    """The loss of each test example over the mean number of reply tokens, so that the mean is the log perplexity."""
    try:
        tokenizer = AutoTokenizer.from_pretrained(settings.language_model)
        model = AutoModelForCausalLM.from_pretrained(settings.language_model, use_safetensors=True)
    except (OSError, ValueError) as error:
        raise InputError(
            f"{settings.language_model}: cannot be loaded ({first_line(error)}). "
            f"Fetch it with `hf download {settings.language_model}`, or leave swapped-generative out of --corpora."
        ) from error
    model.get_input_embeddings().requires_grad_(False)  # Nearly half of distilgpt2, with little to learn here.
    with tempfile.TemporaryDirectory() as folder:
        arguments = TrainingArguments(
            folder,
            num_train_epochs=1,
            learning_rate=settings.generative_learning_rate,
            per_device_train_batch_size=BATCH_SIZE,
            train_sampling_strategy="group_by_length",
            save_strategy="no",
            report_to="none",
            disable_tqdm=True,
            use_cpu=device.type == "cpu",
            dataloader_pin_memory=False,
        )
        examples = weighted_examples(_rows(training), tokenizer, max_length=MAX_TOKENS)
        trainer = WeightedTrainer(model, arguments, train_dataset=examples)
        trainer.remove_callback(PrinterCallback)  # Standard output is for the tables.
        trainer.train()

    rows = sorted(weighted_examples(_rows(test), tokenizer, max_length=MAX_TOKENS), key=lambda row: len(row["labels"]))
    losses, tokens = [], 0
    with torch.inference_mode():
        for start in range(0, len(rows), BATCH_SIZE):
            batch = {name: own.to(model.device) for name, own in pad_examples(rows[start : start + BATCH_SIZE]).items()}
            logits = model.eval()(batch["input_ids"], attention_mask=batch["attention_mask"]).logits
            losses += token_losses(logits, batch["labels"]).sum(dim=1).tolist()
            tokens += int((batch["labels"] != IGNORED).sum())
    return np.array(losses) * len(losses) / tokens
