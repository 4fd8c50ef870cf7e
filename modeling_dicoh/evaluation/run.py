"""Evaluating a model on any input: dialogues, a pairs folder or a rated set."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from dataset_scripts.corpora import perturb_corpora, read_corpora
from dataset_scripts.dialogue import Dialogue
from dataset_scripts.errors import InputError
from dataset_scripts.inputs import UNREADABLE, Input, list_parts, resolve_inputs
from dataset_scripts.options import ReadOptions
from dataset_scripts.perturbed.folder import is_pairs_folder, read_pair_groups
from dataset_scripts.perturbed.pairs import PairGroup
from dataset_scripts.perturbed.perturbations import PERTURBATIONS
from dataset_scripts.source import Source
from dataset_scripts.splits import SPLITS, assign_splits

from ..intervals import Estimate, mean_estimate
from ..model.saving import CompleteFolderModel
from ..scoring.scorer import Scorer
from ..storage.record import find_record
from .accuracy import rank_pair_groups
from .measurement import Measurement
from .overlap import TrainingOverlap
from .ratings import GOOD_REPLIES, measure_rating_agreement, measure_reply_accuracy


@dataclass(frozen=True)
class Protocol:
    """
    Attributes:
        split: A split, or ``all``. By default ``test``, but ``all`` for unsplit dialogues that the model has not seen.
        rated: What a ``rating`` is of: the last ``turn`` or the ``dialogue``. By default ``turn`` if the input's name
            ends in ``_turns``.
    """

    split: str | None = None
    rated: str | None = None
    perturbations: Sequence[str] = PERTURBATIONS
    min_utterances: int = 2
    whole_turns: bool = False
    seed: int = 0


def evaluate(
    scorer: Scorer, inputs: Iterable[Input], protocol: Protocol, options: ReadOptions | None = None
) -> Iterator[Measurement]:
    """Measure a model on each input in turn."""
    options = options or ReadOptions()
    with resolve_inputs(inputs) as sources:
        plain = []
        for source in chain.from_iterable(map(_sets_in, sources)):
            if isinstance(source.entry, Path) and is_pairs_folder(source.entry):
                yield from _on_pairs(scorer, source.entry, protocol)
            elif _mentions(source, GOOD_REPLIES):
                for name, contexts in read_corpora([source], replace(options, column="context")).items():
                    yield from measure_reply_accuracy(scorer, name, contexts, protocol.split or "test")
            else:
                plain.append(source)
        for name, dialogues in read_corpora(plain, options).items():
            if protocol.rated or any("rating" in dialogue.fields for dialogue in dialogues):
                rated = protocol.rated or ("turn" if name.endswith("_turns") else "dialogue")
                yield measure_rating_agreement(scorer, name, dialogues, protocol.split or "test", rated)
            else:
                yield from evaluate_dialogues(scorer, name, dialogues, protocol)


def _sets_in(source: Source) -> list[Source]:
    """A folder is one corpus, but each rated set in one stands alone."""
    parts = [source] if is_pairs_folder(str(source.entry)) else list_parts(source)
    return parts if any(_mentions(part, "rating") or _mentions(part, GOOD_REPLIES) for part in parts) else [source]


def _mentions(source: Source, field: str) -> bool:
    try:
        return source.entry.is_file() and f'"{field}":'.encode() in source.head()
    except UNREADABLE:
        return False  # The reader will name the cause.


def split_to_measure(
    model: CompleteFolderModel, name: str, dialogues: Sequence[Dialogue], splits: dict[str, list[Dialogue]]
) -> str:
    has_splits = any(dialogue.split for dialogue in dialogues)
    was_trained_on = name in (find_record(model) or {}).get("corpora", ())
    return "test" if splits["test"] and (has_splits or was_trained_on) else "all"


def evaluate_dialogues(
    scorer: Scorer, name: str, dialogues: Sequence[Dialogue], protocol: Protocol
) -> list[Measurement]:
    """Accuracy on fixed perturbations: the same pairs that ``dicoh pairs`` writes."""
    splits = assign_splits(dialogues)
    has_splits = any(dialogue.split for dialogue in dialogues)
    split = protocol.split or split_to_measure(scorer.model, name, dialogues, splits)
    groups = {
        kind: list(
            perturb_corpora(
                [dialogues if split == "all" else splits[split]],
                kind,
                seed=protocol.seed,
                min_utterances=protocol.min_utterances,
                whole_turns=protocol.whole_turns,
            )
        )
        for kind in protocol.perturbations
    }
    can_overlap = has_splits and splits["train"] and split in ("validation", "test")
    overlap = TrainingOverlap(dialogue.utterances for dialogue in splits["train"]) if can_overlap else None
    return _accuracies(scorer, name, split, groups, protocol, overlap)


def _on_pairs(scorer: Scorer, folder: Path, protocol: Protocol) -> list[Measurement]:
    split = protocol.split or "test"
    groups = {
        kind: [
            group
            for part in (SPLITS if split == "all" else [split])
            for group in read_pair_groups(folder, kind, part)
            if len(group.original) >= protocol.min_utterances
        ]
        for kind in protocol.perturbations
    }
    return _accuracies(scorer, folder.resolve().name, split, groups, protocol, None)


def _accuracies(
    scorer: Scorer,
    name: str,
    split: str,
    groups: dict[str, list[PairGroup]],
    protocol: Protocol,
    overlap: TrainingOverlap | None,
) -> list[Measurement]:
    """Averaged within each dialogue first, so that long dialogues count no more than short ones."""
    if not any(groups.values()):
        raise InputError(
            f"{name}: no dialogue of {protocol.min_utterances} or more different utterances in split {split!r}. "
            "Give longer dialogues, or another --split."
        )
    results = []
    for kind, own in groups.items():
        accuracies = [100 * credits.mean() for credits in rank_pair_groups(scorer, own)]
        variants = {"all": accuracies}
        if overlap:
            fresh = zip(accuracies, own, strict=True)
            variants["no-overlap"] = [accuracy for accuracy, group in fresh if not overlap.overlaps(group.original)]
        for variant, values in variants.items():
            estimate = mean_estimate(values) if values else Estimate(None)
            results.append(Measurement(name, split, "accuracy", kind, len(values), *estimate, variant))
    return sorted(results, key=lambda result: result.variant)
