"""Saves a complete checkpoint: the files that the model gathers itself, with its tokenizer and a full card."""

import os
from collections.abc import Iterable
from pathlib import Path

from transformers import PreTrainedTokenizerFast

from ..model.folder import CARD_FILE, RECORD_FILE, SEEN_FILE, Files, write_folder
from ..model.saving import CompleteFolderModel
from .card import render_card
from .record import RunRecord, find_record, serialize_record
from .seen import serialize_seen


def collect_checkpoint(
    model: CompleteFolderModel, tokenizer: PreTrainedTokenizerFast, record: RunRecord | None = None
) -> Files:
    """Gather a checkpoint's files. Without a new ``record``, unchanged weights keep their card, edits and all."""
    files = model.collect_files(tokenizer=tokenizer)
    if record is None:
        record = find_record(model)
        if record and model.source_folder and (model.source_folder / CARD_FILE).exists():
            return files
    if record:
        files[RECORD_FILE] = serialize_record(record)
    files[CARD_FILE] = render_card(model, tokenizer, record).encode()
    return files


def save_complete_folder(
    model: CompleteFolderModel,
    tokenizer: PreTrainedTokenizerFast,
    destination: str | os.PathLike[str],
    record: RunRecord | None = None,
    seen: Iterable[int] | None = None,
) -> None:
    """Write a folder that loads without this package.

    Args:
        model: The model, with its credits in its config.
        tokenizer: Its tokenizer.
        destination: The folder. It is made if need be.
        record: The record of a run that has just ended, from which the card is generated.
        seen: The hashes of all the dialogues that the model has now been trained on.
    """
    files = collect_checkpoint(model, tokenizer, record)
    if seen is not None:
        files[SEEN_FILE] = serialize_seen(seen)
    write_folder(Path(destination), files)
