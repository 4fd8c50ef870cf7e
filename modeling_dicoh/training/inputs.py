"""From what a user passes to ``train`` to corpora."""

import logging
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from dataset_scripts.corpora import read_corpora
from dataset_scripts.dialogue import Dialogue
from dataset_scripts.errors import InputError
from dataset_scripts.inputs import resolve_inputs
from dataset_scripts.objects import as_dialogues
from dataset_scripts.options import ReadOptions
from dataset_scripts.perturbed.folder import is_pairs_folder, read_pair_groups
from dataset_scripts.source import Source
from dataset_scripts.splits import parse_split

from .coherence.corpus import Corpus, build_corpus, build_corpus_from_pairs, check_corpora
from .recipe import Recipe

logger = logging.getLogger(__name__)
Inputs = str | os.PathLike[str] | Iterable[Any]


def read_inputs(inputs: Inputs, options: ReadOptions | None) -> tuple[dict[str, list[Dialogue]], list[Path]]:
    """The dialogues of each corpus by name, and the folders of pairs."""
    items = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
    if isinstance(items, Mapping):  # A DatasetDict, or a dict like it: dialogues by split.
        return {"dialogues": list(_by_split(items, options))}, []
    items = list(items)
    if not (items and all(isinstance(item, str | os.PathLike | Source) for item in items)):
        return {"dialogues": list(as_dialogues(items, options.column if options else None))}, []
    with resolve_inputs(items) as sources:
        folders = {source: Path(str(source.entry)) for source in sources if is_pairs_folder(str(source.entry))}
        return read_corpora([source for source in sources if source not in folders], options), list(folders.values())


def load_corpora(inputs: Inputs, recipe: Recipe, options: ReadOptions | None) -> list[Corpus]:
    read, folders = read_inputs(inputs, options)
    corpora = [build_corpus(name, dialogues, recipe) for name, dialogues in read.items()]
    for folder in folders:
        train, validation = (
            {str(kind): read_pair_groups(folder, kind, split) for kind in recipe.perturbations}
            for split in ("train", "validation")
        )
        corpora.append(build_corpus_from_pairs(folder.resolve().name, train, validation, recipe))
    check_corpora(corpora, recipe)
    for corpus in corpora:
        short = (
            f"; {corpus.too_short:,} of under {recipe.min_utterances} utterances left out" if corpus.too_short else ""
        )
        counts = f"{len(corpus.train):,} dialogues to train on, {len(corpus.validation_originals):,} to validate on"
        logger.info("%s: %s%s", corpus.name, counts, short)
    return corpora


def _by_split(splits: Mapping[str, Iterable[Any]], options: ReadOptions | None) -> Iterator[Dialogue]:
    for name, items in splits.items():
        if not (split := parse_split(name)):
            raise InputError(f"unknown split {name!r}. Name the splits train, validation and test.")
        for dialogue in as_dialogues(items, options.column if options else None):
            yield replace(dialogue, split=split)
