"""Finds how a sentence encoder is meant to be used, from the files that Sentence Transformers saves with it."""

import json
import logging
import os
import re
from pathlib import Path
from typing import Any, NamedTuple

from huggingface_hub import hf_hub_download
from huggingface_hub.errors import EntryNotFoundError, LocalEntryNotFoundError

from dataset_scripts.errors import InputError, first_line

from ...model.frozen_encoder import FrozenEncoder

logger = logging.getLogger(__name__)
POOLINGS = {"mean": "mean", "mean_tokens": "mean", "cls": "cls", "cls_token": "cls"}
HARMLESS_MODULES = ("Transformer", "Pooling", "Normalize")
# The E5 models ask for "query: " in their cards, but not in their files.
E5 = re.compile(r"(multilingual-)?e5-(small|base|large)(-v2|-unsupervised)?")
REMEDY = "Name an encoder whose sentence vector is the mean or the first of its states."


class Usage(NamedTuple):
    """How an encoder's states become a sentence vector, and what it expects before a text."""

    pooling: str = "mean"
    prefix: str = ""


def find_usage(name: str, frozen: FrozenEncoder) -> Usage:
    """Return an encoder's own pooling and prefix. Raise an :class:`InputError` if a head cannot follow them."""
    try:
        pooling = "mean"
        for module in _read_settings(name, frozen, "modules.json") or ():
            kind = module["type"].rpartition(".")[2]
            if kind not in HARMLESS_MODULES:
                raise InputError(f"{name}: its sentence vector goes through a {kind} module. {REMEDY}")
            if kind == "Pooling":
                pooling = _choose_pooling(name, _read_settings(name, frozen, f"{module['path']}/config.json"))
        prefix = _choose_prefix(name, _read_settings(name, frozen, "config_sentence_transformers.json") or {})
    except (json.JSONDecodeError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{name}: its settings are damaged ({first_line(error)}). Fetch it again.") from error
    logger.info("%s: pooling %s, prefix %r", name, pooling, prefix)
    return Usage(pooling, prefix)


def _read_settings(name: str, frozen: FrozenEncoder, file_name: str) -> Any:
    """Return what one of the encoder's JSON files holds, or ``None`` if it has no such file."""
    path = frozen.folder / file_name
    if not (path.is_file() or os.path.isdir(name)):
        try:
            path = Path(hf_hub_download(name, file_name, revision=frozen.revision))
        except Exception as error:  # The Hub's client raises its HTTP library's errors too.
            if isinstance(error, LocalEntryNotFoundError) or not isinstance(error, EntryNotFoundError):
                logger.warning("%s: %s could not be fetched, so what it says is not followed.", name, file_name)
    return json.loads(path.read_bytes()) if path.is_file() else None


def _choose_pooling(name: str, settings: dict[str, Any] | None) -> str:
    if settings is None:
        return "mean"
    modes = [key.removeprefix("pooling_mode_") for key, value in settings.items() if value is True]
    modes = [mode for mode in modes if mode != "include_prompt"]
    if stated := settings.get("pooling_mode"):
        modes = [stated] if isinstance(stated, str) else stated
    if len(modes) != 1 or modes[0] not in POOLINGS:
        raise InputError(f"{name}: its pooling is {' and '.join(modes) or 'not stated'}. {REMEDY}")
    if POOLINGS[modes[0]] == "mean" and settings.get("include_prompt") is False:
        raise InputError(f"{name}: its pooling leaves out the prompt. {REMEDY}")
    return POOLINGS[modes[0]]


def _choose_prefix(name: str, settings: dict[str, Any]) -> str:
    """Return the prompt for comparing like texts. One that only a search's queries get is not that."""
    prompts = settings.get("prompts") or {}
    if default := settings.get("default_prompt_name"):
        return prompts[default]
    if E5.fullmatch(Path(name).name):
        return "query: "
    if prompts.get("document") or prompts.get("passage"):  # Then no text goes without one.
        return prompts.get("STS") or prompts.get("query") or ""
    return ""
