"""Lets a language model answer prompts."""

from collections.abc import Sequence
from typing import Any

import torch
from transformers import PreTrainedModel

from ...journal import Row
from ..language_models import continue_prompts
from .prompts import Answer

PROMPTS_AT_ONCE = 100


def _lay_out_prompt(tokenizer: Any, prompt: str) -> str:
    if not tokenizer.chat_template:
        return f"Question: {prompt}\nAnswer:"
    messages = [{"role": "user", "content": prompt}]
    return tokenizer.apply_chat_template(messages, tokenize=False, add_generation_prompt=True)


def answer_prompts(
    model: PreTrainedModel, tokenizer: Any, asked: Sequence[Answer], new_tokens: int, temperature: float, seed: int
) -> list[Row]:
    """Return a row for each new reply, shortest prompt first. A row names its prompt by id, and does not hold it.

    Args:
        model: The model that answers.
        tokenizer: Its tokenizer. Without a chat template, a prompt is put as a question.
        asked: The prompts. Their present replies are not read.
        new_tokens: The most tokens in a reply.
        temperature: The temperature of sampling.
        seed: Seeds the sampling.
    """
    torch.manual_seed(seed)
    by_length = sorted(asked, key=lambda answer: len(answer.prompt))
    rows = []
    for start in range(0, len(by_length), PROMPTS_AT_ONCE):
        batch = by_length[start : start + PROMPTS_AT_ONCE]
        prompts = [_lay_out_prompt(tokenizer, answer.prompt) for answer in batch]
        continuations = continue_prompts(model, tokenizer, prompts, new_tokens, temperature)
        for answer, (text, has_ended) in zip(batch, continuations, strict=True):
            new = answer._replace(reply=text.strip())
            rows.append({"prompt_id": new.prompt_id, "digest": new.digest, "reply": new.reply, "has_ended": has_ended})
    return rows
