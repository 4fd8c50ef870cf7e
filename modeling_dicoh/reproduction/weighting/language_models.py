"""Loads, tunes, measures and samples from the small language models of the weighting experiments."""

import inspect
import tempfile
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from datasets import Dataset
from numpy.typing import NDArray
from transformers import (
    AutoModelForCausalLM,
    AutoTokenizer,
    DynamicCache,
    PreTrainedModel,
    PreTrainedTokenizerBase,
    PrinterCallback,
    TrainingArguments,
)

from dataset_scripts.errors import InputError, first_line

from ...integrations.weighted_examples import IGNORED
from ...integrations.weighted_trainer import WeightedTrainer, pad_examples, token_losses

MEASURED_AT_ONCE = 16
TOP_TOKENS = 50  # Only the likeliest tokens are sampled from.


class Continuation(NamedTuple):
    """What a language model wrote after a prompt."""

    text: str
    has_ended: bool  # Whether the model stopped by itself, before the limit.


def load_language_model(name: str, corpus: str) -> tuple[PreTrainedTokenizerBase, PreTrainedModel]:
    """Load a causal model in float32, for the experiment that ``--corpora`` calls ``corpus``."""
    try:
        model = AutoModelForCausalLM.from_pretrained(name, use_safetensors=True, dtype=torch.float32)
        return AutoTokenizer.from_pretrained(name), model
    except (OSError, ValueError) as error:
        raise InputError(
            f"{name}: cannot be loaded ({first_line(error)}). "
            f"Fetch it with `hf download {name}`, or leave {corpus} out of --corpora."
        ) from error


def tune(
    model: PreTrainedModel, examples: Dataset, device: torch.device, collate: Callable = pad_examples, **options: Any
) -> None:
    """Tune a model in place on weighted examples. The ``options`` are those of ``TrainingArguments``."""
    # The embeddings are a large part of a small model, and have little to learn here.
    model.get_input_embeddings().requires_grad_(False)
    with tempfile.TemporaryDirectory() as folder:
        arguments = TrainingArguments(
            folder,
            save_strategy="no",
            report_to="none",
            disable_tqdm=True,
            use_cpu=device.type == "cpu",
            dataloader_pin_memory=False,
            **options,
        )
        trainer = WeightedTrainer(model, arguments, collate, train_dataset=examples)
        trainer.remove_callback(PrinterCallback)  # Standard output is for the tables.
        trainer.train()


@torch.inference_mode()
def measure_losses(model: PreTrainedModel, examples: Dataset) -> NDArray:
    """Return the loss on each example's reply, in order of length.

    The losses are divided by the mean number of tokens in a reply, so that their mean is the log perplexity.
    """
    model.eval()
    by_length = sorted(examples, key=lambda example: len(example["labels"]))
    losses = []
    token_count = 0
    for start in range(0, len(by_length), MEASURED_AT_ONCE):
        padded = pad_examples(by_length[start : start + MEASURED_AT_ONCE])
        batch = {name: tensor.to(model.device) for name, tensor in padded.items()}
        logits = model(batch["input_ids"], attention_mask=batch["attention_mask"]).logits
        losses += token_losses(logits, batch["labels"]).sum(dim=1).tolist()
        token_count += int((batch["labels"] != IGNORED).sum())
    return np.array(losses) * len(losses) / token_count


@torch.inference_mode()
def continue_prompts(
    model: PreTrainedModel, tokenizer: Any, prompts: Sequence[str], new_tokens: int, temperature: float
) -> list[Continuation]:
    """Sample what follows each prompt. Unlike in ``generate``, a text that has ended leaves the batch, to save time.

    Args:
        model: A causal language model.
        tokenizer: Its tokenizer.
        prompts: One batch of texts, already laid out as the model expects.
        new_tokens: The most tokens to write after each.
        temperature: Divides the logits before a token is drawn.
    """
    model.eval()
    encoded = [torch.tensor(ids) for ids in tokenizer(list(prompts), add_special_tokens=False)["input_ids"]]
    tokens = torch.nn.utils.rnn.pad_sequence(encoded, batch_first=True, padding_side="left").to(model.device)
    lengths = torch.tensor([len(ids) for ids in encoded])
    mask = (torch.arange(tokens.shape[1]).flip(0) < lengths[:, None]).long().to(model.device)  # (prompts, tokens)
    cache = DynamicCache()
    # Transformers renamed this argument within version 5.
    cache_name = "cache" if "cache" in inspect.signature(model.forward).parameters else "past_key_values"
    # Given a count in place of an index, torch copies the frozen output layer for every prompt, which takes gigabytes.
    last_token = torch.tensor([-1], device=model.device)
    options = {cache_name: cache, "use_cache": True, "logits_to_keep": last_token}
    rows = torch.arange(len(prompts), device=model.device)  # The prompts that are still in the batch.
    written: list[list[int]] = [[] for _ in prompts]
    for _ in range(new_tokens):
        positions = (mask.cumsum(dim=1) - 1).clamp(min=0)[:, -tokens.shape[1] :]
        output = model(tokens, attention_mask=mask, position_ids=positions, **options)
        logits, candidates = output.logits[:, 0].float().topk(min(TOP_TOKENS, output.logits.shape[-1]))
        tokens = candidates.gather(1, (logits / temperature).softmax(dim=1).multinomial(1))
        going = (tokens[:, 0] != tokenizer.eos_token_id).nonzero()[:, 0]
        if not len(going):
            break
        if len(going) < len(rows):
            cache.batch_select_indices(going)
        rows, tokens, mask = rows[going], tokens[going], torch.nn.functional.pad(mask[going], (0, 1), value=1)
        for row, token in zip(rows.tolist(), tokens[:, 0].tolist(), strict=True):
            written[row].append(token)
    return [Continuation(tokenizer.decode(ids), len(ids) < new_tokens) for ids in written]
