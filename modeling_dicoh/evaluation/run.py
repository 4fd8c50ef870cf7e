"""Evaluates a coherence model on any input: dialogues, a folder of pairs or a rated set."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from dataset_scripts.corpora import read_corpora, shorten_name
from dataset_scripts.dialogue import Dialogue
from dataset_scripts.errors import InputError
from dataset_scripts.inputs import UNREADABLE, Input, list_parts, read_source, resolve_inputs
from dataset_scripts.options import ReadOptions
from dataset_scripts.perturbed.corpora import perturb_corpora
from dataset_scripts.perturbed.folder import is_pairs_folder, read_pair_groups
from dataset_scripts.perturbed.pairs import PairGroup
from dataset_scripts.perturbed.perturbations import PERTURBATIONS
from dataset_scripts.ratings import attach_all_ratings, count_skipped_replies, has_ratings
from dataset_scripts.sheets import is_from_sheet, read_group
from dataset_scripts.source import Source
from dataset_scripts.splits import SPLITS, SplitRule, assign_splits

from ..intervals import Estimate, mean_estimate
from ..scoring.scorer import Scorer
from .accuracy import rank_pair_groups
from .held_out import TrainingHistory
from .measurement import Measurement
from .overlap import TrainingOverlap
from .ratings import GOOD_REPLIES, RATING, has_rating, is_rated_set, measure_rating_agreement, measure_reply_accuracy
from .turn_ratings import measure_turn_ratings

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Protocol:
    """How to measure. But for ``split_rule``, the fields are the flags of ``dicoh evaluate``.

    Attributes:
        split: A split, or ``all``. By default ``test``, but ``all`` for unsplit dialogues that the model has not seen.
        rated: What a ``rating`` is of: the last ``turn`` or the ``dialogue``. By default ``turn`` if the input's name
            ends in ``_turns``.
        split_rule: How to divide dialogues that name no split. By default, as in the model's training.
    """

    split: str | None = None
    rated: str | None = None
    perturbations: Sequence[str] = PERTURBATIONS
    min_utterances: int = 2
    whole_turns: bool = False
    seed: int = 0
    split_rule: SplitRule | None = None


def evaluate(
    scorer: Scorer, inputs: Iterable[Input], protocol: Protocol, options: ReadOptions | None = None
) -> Iterator[Measurement]:
    """Measure a model on each input in turn."""
    options = options or ReadOptions()
    with resolve_inputs(inputs) as sources:
        plain = []
        for source in chain.from_iterable(_separate_sets(source, options) for source in sources):
            if isinstance(source.entry, Path) and is_pairs_folder(source.entry):
                yield from _evaluate_pairs(scorer, source.entry, protocol)
            elif _mentions(source, GOOD_REPLIES):
                # The replies are read from their own fields, so the note that they were left out would be wrong.
                for_contexts = replace(options, column="context", on_note=logger.debug)
                for name, contexts in read_corpora([source], for_contexts).items():
                    yield from measure_reply_accuracy(scorer, name, contexts, protocol.split or "test")
            else:
                plain.append(source)
        corpora = TrainingHistory(scorer.model).group_as_in_training(read_corpora(plain, options))
    for name, dialogues in corpora.items():
        yield from evaluate_turn_ratings(scorer, name, dialogues, protocol, options)
        if all(map(is_from_sheet, dialogues)):  # Its dialogues are suspects, and no sound originals to perturb.
            continue
        if protocol.rated or is_rated_set(dialogues):
            rated = protocol.rated or ("turn" if shorten_name(name).endswith("_turns") else "dialogue")
            yield measure_rating_agreement(scorer, name, dialogues, protocol.split or "test", rated)
            continue
        if count := sum(map(has_rating, dialogues)):
            logger.warning(
                '%s: the "rating" of %s of its %s dialogues is not used. To measure against it, add --rated.',
                *(name, f"{count:,}", f"{len(dialogues):,}"),
            )
        yield from evaluate_dialogues(scorer, name, dialogues, protocol)


def _separate_sets(source: Source, options: ReadOptions) -> list[Source]:
    """Take a folder as one corpus, unless it holds rated sets: then each of its files stands alone."""
    if not source.entry.is_dir() or is_pairs_folder(str(source.entry)):
        return [source]
    parts = list_parts(source)
    for part in parts:
        if _mentions(part, GOOD_REPLIES):
            return parts
        if _mentions(part, RATING):
            records = read_source(part, options.quietly(), named=False)
            if is_rated_set([record for record in records if isinstance(record, Dialogue)]):
                return parts
    return [source]


def _mentions(source: Source, field: str) -> bool:
    try:
        return source.entry.is_file() and f'"{field}":'.encode() in source.head()
    except UNREADABLE:
        return False  # The reader will name the cause.


def evaluate_turn_ratings(
    scorer: Scorer, name: str, dialogues: Sequence[Dialogue], protocol: Protocol, options: ReadOptions | None = None
) -> Iterator[Measurement]:
    """Measure the model against the ``turn_ratings`` of a corpus, if it has any."""
    rated = attach_all_ratings(dialogues, options)
    if not any(map(has_ratings, rated)):
        return
    if not scorer.model.config.has_turn_scores:
        logger.warning("%s: its turn ratings are not used, because the paper's head scores no turns.", name)
        return
    history = TrainingHistory(scorer.model)
    split, chosen = history.select(name, rated, protocol.split, protocol.split_rule)
    unseen = history.drop_seen(name, list(filter(has_ratings, chosen)))
    if any(map(is_from_sheet, unseen)):
        _describe_sample(name, dialogues, unseen)
    yield from measure_turn_ratings(scorer, name, split, unseen)


def _describe_sample(name: str, sheet: Sequence[Dialogue], measured: Sequence[Dialogue]) -> None:
    """Say what the figures on a rating sheet stand for, and where they fall short of that."""
    total, covered = (sum(group.size for group in set(map(read_group, part)) if group) for part in (sheet, measured))
    logger.info(
        "%s: the sheet favours dialogues near the threshold, so its %s measured ones are weighted to stand for the %s "
        "that it was drawn from.",
        *(name, f"{len(measured):,}", f"{total:,}"),
    )
    if covered < total:
        logger.warning(
            "%s: a sample group has no measured dialogue, so the figures say nothing of %s of those. Rate more.",
            *(name, f"{total - covered:,}"),
        )
    if skipped := sum(map(count_skipped_replies, measured)):
        logger.warning(
            "%s: blank replies in rated dialogues are left out (%s). If you marked only the bad ones, give these a 1.",
            *(name, f"{skipped:,}"),
        )


def evaluate_dialogues(
    scorer: Scorer, name: str, dialogues: Sequence[Dialogue], protocol: Protocol
) -> list[Measurement]:
    """Measure accuracy on fixed perturbations: the same pairs that ``dicoh pairs`` writes."""
    split, chosen = TrainingHistory(scorer.model).select(name, dialogues, protocol.split, protocol.split_rule)
    groups = {}
    for kind in protocol.perturbations:
        pairs = perturb_corpora(
            [chosen], kind, seed=protocol.seed, min_utterances=protocol.min_utterances, whole_turns=protocol.whole_turns
        )
        groups[kind] = list(pairs)

    overlap = None
    has_splits = any(dialogue.split for dialogue in dialogues)
    if has_splits and split in ("validation", "test") and (train := assign_splits(dialogues)["train"]):
        overlap = TrainingOverlap(dialogue.utterances for dialogue in train)
    return _measure_accuracies(scorer, name, split, groups, protocol, overlap)


def _evaluate_pairs(scorer: Scorer, folder: Path, protocol: Protocol) -> list[Measurement]:
    split = protocol.split or "test"
    groups: dict[str, list[PairGroup]] = {kind: [] for kind in protocol.perturbations}
    for kind in protocol.perturbations:
        for part in SPLITS if split == "all" else [split]:
            stored = read_pair_groups(folder, kind, part)
            groups[kind] += [group for group in stored if len(group.original) >= protocol.min_utterances]
    name = folder.resolve().name
    originals = {group.original for group in chain.from_iterable(groups.values())}
    TrainingHistory(scorer.model).warn_of_seen_pairs(name, originals)
    return _measure_accuracies(scorer, name, split, groups, protocol, None)


def _measure_accuracies(
    scorer: Scorer,
    name: str,
    split: str,
    groups_by_kind: dict[str, list[PairGroup]],
    protocol: Protocol,
    overlap: TrainingOverlap | None,
) -> list[Measurement]:
    """Average within each dialogue first, so that long dialogues count no more than short ones."""
    if not any(groups_by_kind.values()):
        raise InputError(
            f"{name}: no dialogue of {protocol.min_utterances} or more different utterances in split {split!r}. "
            "Give longer dialogues, or another --split."
        )
    results = []
    for kind, groups in groups_by_kind.items():
        accuracies = [100 * credits.mean() for credits in rank_pair_groups(scorer, groups)]
        variants = {"all": accuracies}
        if overlap:
            by_group = zip(accuracies, groups, strict=True)
            variants["no-overlap"] = [accuracy for accuracy, group in by_group if not overlap.overlaps(group.original)]
        for variant, values in variants.items():
            estimate = mean_estimate(values) if values else Estimate(None)
            results.append(Measurement(name, split, "accuracy", kind, len(values), *estimate, variant))
    return sorted(results, key=lambda result: result.variant)
