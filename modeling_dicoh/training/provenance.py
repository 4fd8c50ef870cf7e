"""Keeps account of what a run trains on: each corpus's credit, and which dialogues the model has seen."""

import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from dataset_scripts.perturbed.perturbations import Turns

from .. import __version__
from ..model.folder import identify_weights
from ..model.licence import IS_LISTED, make_credit
from ..model.saving import CompleteFolderModel
from ..storage.record import FORMAT_VERSION, RunRecord
from ..storage.seen import hash_dialogue
from .recipe import FINGERPRINT_PREFIX, CorpusCredit
from .state import Progress

logger = logging.getLogger(__name__)


class CorpusUse(NamedTuple):
    """What a run takes from one corpus."""

    name: str
    fingerprint: str | None  # Of all its text. A folder of pairs has none.
    hashes: Sequence[int]  # One for each training dialogue.
    rated_hashes: Sequence[int] = ()  # Those by which a rated dialogue that it learnt from may turn up again.


def describe_use(name: str, fingerprint: str | None, train: Iterable[Turns]) -> CorpusUse:
    return CorpusUse(name, fingerprint, [hash_dialogue(utterances) for utterances in train])


def credit_corpora(uses: Sequence[CorpusUse], stated: Mapping[str, CorpusCredit]) -> list[dict[str, Any]]:
    """Credit each corpus as the recipe says, by its name or by its text. Nothing is guessed."""
    names = [use.name for use in uses]
    for name in stated:
        if name not in names and not name.startswith(FINGERPRINT_PREFIX):
            logger.warning('The recipe credits "%s", which is none of the corpora (%s).', name, ", ".join(names))

    credits = {}
    for use in uses:
        credit = stated.get(use.name) or stated.get(use.fingerprint or "")
        terms = credit.model_dump(exclude_none=True) if credit else {}
        # A weighting model may take both its good and its noisy examples from one corpus.
        full_credit = make_credit(**({"title": use.name} | terms), dialogues=len(use.hashes))
        credits[use.name, use.fingerprint] = full_credit | {IS_LISTED: True}
    return list(credits.values())


def join_credits(earlier: Sequence[Mapping[str, Any]], credits: Sequence[Mapping[str, Any]]) -> list[Mapping[str, Any]]:
    """Return a checkpoint's credits and a new run's. One that the run repeats, but for its size, is given once."""
    repeated = [{**credit, "dialogues": None} for credit in credits]
    return [*(credit for credit in earlier if {**credit, "dialogues": None} not in repeated), *credits]


def make_record(
    model: CompleteFolderModel,
    uses: Sequence[CorpusUse],
    progress: Progress,
    recipe_name: str | os.PathLike[str],
    earlier: RunRecord | None,
    start_name: str | os.PathLike[str] | None,
) -> RunRecord:
    """Make the record of a finished run. ``earlier`` is that of the checkpoint that it started from."""
    earlier = earlier or {}
    return {
        "format_version": FORMAT_VERSION,
        "dicoh_version": __version__,
        **identify_weights(model.state_dict()),
        "recipe_name": Path(recipe_name).stem,
        "started_from": Path(start_name).name if start_name else None,
        "corpora": {use.name: len(use.hashes) for use in uses},
        "earlier_corpora": [*earlier.get("earlier_corpora", ()), *earlier.get("corpora", ())],
        "settings": progress.settings,
        "minutes": round(progress.seconds / 60, 1),
        "best_epoch": progress.best_epoch["epoch"],
        "epochs": progress.epochs,
        "results": [],
    }
