"""A complete checkpoint folder: what ``save_pretrained`` writes, plus the tokenizer, the handler and the card."""

import os
import shutil
from pathlib import Path

from transformers import PreTrainedTokenizerFast

from ..model import DiCohForCoherence
from ..model.saving import CARD_FILE, ENDPOINT_FILES, CompleteFolderModel
from .card import render_card
from .record import RunRecord, find_record, write_record

ENDPOINT = Path(__file__).parent / "endpoint"


def save_complete_folder(
    model: CompleteFolderModel,
    tokenizer: PreTrainedTokenizerFast,
    destination: str | os.PathLike[str],
    record: RunRecord | None = None,
) -> None:
    """With a new ``record`` the card is generated. Otherwise the model keeps its own, edits and all."""
    folder = Path(destination)
    keeps_card = record is None and find_record(model) is not None and Path(str(model.name_or_path), CARD_FILE).exists()
    record = record or find_record(model)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    for name in ENDPOINT_FILES if isinstance(model, DiCohForCoherence) else ():
        shutil.copyfile(ENDPOINT / name, folder / name)
    if record:
        write_record(folder, record)
    if not keeps_card:
        (folder / CARD_FILE).write_text(render_card(model, tokenizer, record), encoding="utf-8")
