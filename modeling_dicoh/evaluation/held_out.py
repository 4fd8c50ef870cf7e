"""Chooses the dialogues to measure a model on, so that they are not ones that it was trained on."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

from dataset_scripts.corpora import Corpora, merge_by_short_name
from dataset_scripts.dialogue import Dialogue
from dataset_scripts.errors import InputError
from dataset_scripts.splits import SplitRule, assign_splits, split_for_training

from ..model.saving import CompleteFolderModel
from ..storage.locating import is_shipped
from ..storage.record import read_record
from ..storage.seen import hash_dialogue, read_seen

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
        self._counts: dict[str, int] = record.get("corpora", {})
        self._names = {*self._counts, *record.get("earlier_corpora", ())}
        self._rule: SplitRule = recipe.get("split_rule", "hash")
        self._min_utterances = recipe.get("min_utterances", 2)
        self._seen = read_seen(model)

    def group_as_in_training(self, corpora: Corpora) -> Corpora:
        """Join the files that the model's run took for one corpus, so that they are divided as they were then."""
        if self._rule == "rank":
            return merge_by_short_name(corpora, only=self._counts)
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
        is_known = seen_count > 0 or self._resembles_training_corpus(name, dialogues)
        if rule is None:
            # A shipped checkpoint's rule matters only for the corpora that it was trained on.
            rule = "hash" if self._is_shipped and not is_known else self._rule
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
        elif self._seen is None and self._counts and not self._is_shipped:
            logger.warning("%s: if the model was trained on these dialogues, add --split test.", name)
        return Selection(split, list(dialogues))

    def _has_seen(self, dialogue: Dialogue) -> bool:
        """A split that the input names is taken as it is, since published figures are on all of it."""
        if self._seen is None or dialogue.split in ("validation", "test"):
            return False
        return hash_dialogue(dialogue.utterances) in self._seen

    def _resembles_training_corpus(self, name: str, dialogues: Sequence[Dialogue]) -> bool:
        if name in self._names:
            return True
        if self._seen is not None or not self._counts:
            return False
        # Without a list of dialogues, a renamed file can still be told by how many it gives to train on.
        return len(split_for_training(dialogues, self._min_utterances, self._rule).train) in self._counts.values()

    def _select_unseen(self, name: str, dialogues: Sequence[Dialogue]) -> Selection:
        unseen = [dialogue for dialogue in dialogues if not self._has_seen(dialogue)]
        if not unseen:
            raise InputError(f"{name}: the model was trained on all of these dialogues. Give others, or --split all.")
        logger.warning("%s: it has no test dialogues, so those that were not trained on are measured.", name)
        return Selection("validation", unseen)
