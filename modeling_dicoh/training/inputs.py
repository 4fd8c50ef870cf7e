"""Reads what a user passes to ``train``."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from dataset_scripts.corpora import Corpora, merge_by_short_name, read_corpora
from dataset_scripts.dialogue import Dialogue
from dataset_scripts.errors import InputError
from dataset_scripts.inputs import resolve_inputs
from dataset_scripts.objects import as_dialogues
from dataset_scripts.options import ReadOptions
from dataset_scripts.perturbed.folder import is_pairs_folder
from dataset_scripts.source import Source
from dataset_scripts.splits import SplitRule, parse_split

Inputs = str | os.PathLike[str] | Iterable[Any]
IN_MEMORY = "dialogues"  # The name of a corpus that comes from no file.


def read_inputs(inputs: Inputs, options: ReadOptions | None, rule: SplitRule) -> tuple[Corpora, list[Path]]:
    """Return the dialogues of each corpus by name, and the folders of pairs."""
    column = options.column if options else None
    if isinstance(inputs, Mapping):  # A DatasetDict, or a dict like it: dialogues by split.
        return {IN_MEMORY: list(_read_splits(inputs, column))}, []
    items = [inputs] if isinstance(inputs, str | os.PathLike) else list(inputs)
    if not (items and all(isinstance(item, str | os.PathLike | Source) for item in items)):
        return {IN_MEMORY: list(as_dialogues(items, column))}, []

    with resolve_inputs(items) as sources:
        folders, others = [], []
        for source in sources:
            if is_pairs_folder(str(source.entry)):
                folders.append(Path(str(source.entry)))
            else:
                others.append(source)
        corpora = read_corpora(others, options)
    if rule == "rank":  # Ranks are taken within a corpus, so this rule includes how it groups the files.
        corpora = merge_by_short_name(corpora)
    return corpora, folders


def _read_splits(splits: Mapping[str, Iterable[Any]], column: str | None) -> Iterator[Dialogue]:
    for name, items in splits.items():
        if not (split := parse_split(name)):
            raise InputError(f"unknown split {name!r}. Name the splits train, validation and test.")
        for dialogue in as_dialogues(items, column):
            yield replace(dialogue, split=split)
