"""Chooses the dialogues to measure a model on, so that they are not ones that it was trained on."""

import logging
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from dataset_scripts.corpora import Corpora, merge_by_short_name
from dataset_scripts.dialogue import Dialogue
from dataset_scripts.errors import InputError
from dataset_scripts.perturbed.perturbations import Turns
from dataset_scripts.splits import SplitRule, assign_splits, split_for_training

from ..model.licence import IS_LISTED, NOT_STATED
from ..model.saving import CompleteFolderModel
from ..storage.locating import is_shipped
from ..storage.record import read_record
from ..storage.seen import hash_dialogue, is_seen, read_seen

logger = logging.getLogger(__name__)


class Selection(NamedTuple):
    split: str
    dialogues: list[Dialogue]


class TrainingHistory:
    """What a model's folder tells of its training."""

    def __init__(self, model: CompleteFolderModel) -> None:
        folder = model.source_folder
        record = (read_record(folder) if folder else None) or {}
        recipe = record.get("settings", {}).get("recipe", {})
        self._is_shipped = folder is not None and is_shipped(folder)
        self._last_corpora = list(record.get("corpora", ()))
        self._rule: SplitRule = recipe.get("split_rule", "hash")
        self._min_utterances = recipe.get("min_utterances", 2)
        seen = read_seen(model)
        self._seen = seen or set()

        # A corpus whose dialogues the folder does not list can be told only by its name or by its size.
        self._unlisted = [credit for credit in model.config.credits or () if seen is None or not credit.get(IS_LISTED)]
        self._unlisted_names = {credit["title"] for credit in self._unlisted}
        if self._unlisted:
            self._unlisted_names.update(record.get("earlier_corpora", ()))
        if seen is None:
            self._unlisted_names.update(self._last_corpora)

    def group_as_in_training(self, corpora: Corpora) -> Corpora:
        """Join the files that the model's run took for one corpus, so that they are divided as they were then."""
        if self._rule == "rank":
            return merge_by_short_name(corpora, only=self._last_corpora)
        return corpora

    def select(
        self, name: str, dialogues: Sequence[Dialogue], split: str | None, rule: SplitRule | None = None
    ) -> Selection:
        """Choose the dialogues of one corpus to measure on.

        Args:
            name: The corpus's name.
            dialogues: All of it.
            split: A split, or ``all``. By default ``test``, but ``all`` for unsplit dialogues new to the model.
            rule: How to divide dialogues that name no split. By default, as in the model's training.
        """
        seen_count = sum(map(self._has_seen, dialogues))
        unlisted_rule = self._recognise_unlisted(name, dialogues)
        is_known = seen_count > 0 or unlisted_rule is not None
        # A shipped checkpoint's rule matters only for the corpora that it was trained on.
        rule = rule or unlisted_rule or ("hash" if self._is_shipped else self._rule)
        splits = assign_splits(dialogues, rule)
        for held_out in ("validation", "test"):
            splits[held_out] = [dialogue for dialogue in splits[held_out] if not self._has_seen(dialogue)]

        if split is None:
            has_splits = any(dialogue.split for dialogue in dialogues)
            if splits["test"] and (has_splits or is_known):
                split = "test"
            elif seen_count:
                return self._select_unseen(name, dialogues)
            else:
                split = "all"
        if split != "all":
            return Selection(split, splits[split])
        if seen_count:
            logger.warning("%s: the model was trained on %s of these dialogues.", name, f"{seen_count:,}")
        elif any(credit["licence"] == NOT_STATED for credit in self._unlisted):  # A corpus of the user's.
            logger.warning("%s: if the model was trained on these dialogues, add --split test.", name)
        return Selection(split, list(dialogues))

    def drop_seen(self, name: str, dialogues: Sequence[Dialogue]) -> list[Dialogue]:
        """Leave out the dialogues that the model was trained on, whichever split they are said to be in."""
        unseen = [dialogue for dialogue in dialogues if not is_seen(dialogue, self._seen)]
        if count := len(dialogues) - len(unseen):
            logger.warning("%s: the ratings of %s dialogues that it was trained on are left out.", name, f"{count:,}")
        return unseen

    def warn_of_seen_pairs(self, name: str, originals: Iterable[Turns]) -> None:
        """Say so if the model was trained on dialogues whose pairs are about to be measured."""
        if count := len(self._seen.intersection(map(hash_dialogue, originals))):
            logger.warning("%s: the model was trained on %s of these dialogues.", name, f"{count:,}")

    def _has_seen(self, dialogue: Dialogue) -> bool:
        """A split that the input names is taken as it is, since published figures are on all of it."""
        return dialogue.split not in ("validation", "test") and is_seen(dialogue, self._seen)

    def _recognise_unlisted(self, name: str, dialogues: Sequence[Dialogue]) -> SplitRule | None:
        """Return the rule that divided these dialogues, if they seem to be a training corpus that is not listed."""
        if not self._unlisted:
            return None
        was_listed = all(credit.get(IS_LISTED) for credit in self._unlisted)  # Then the list has been deleted.
        rule = self._rule if was_listed else "rank"
        size = len(split_for_training(dialogues, self._min_utterances, rule).train)
        has_known_size = any(credit.get("dialogues") == size for credit in self._unlisted)
        return rule if has_known_size or name in self._unlisted_names else None

    def _select_unseen(self, name: str, dialogues: Sequence[Dialogue]) -> Selection:
        unseen = [dialogue for dialogue in dialogues if not self._has_seen(dialogue)]
        if not unseen:
            raise InputError(f"{name}: the model was trained on all of these dialogues. Give others, or --split all.")
        logger.warning("%s: it has no test dialogues, so those that were not trained on are measured.", name)
        return Selection("validation", unseen)
