"""The fixed pairs that all models see: the ones that ``dicoh pairs`` writes with the authors' settings."""

from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from statistics import fmean
from typing import Any

from numpy.typing import NDArray

from dataset_scripts.dialogue import Dialogue
from dataset_scripts.errors import InputError
from dataset_scripts.perturbed.corpora import perturb_corpora
from dataset_scripts.perturbed.pairs import PairGroup
from dataset_scripts.splits import assign_splits

from ...evaluation.overlap import TrainingOverlap
from ..data_folder import SPLIT_RULE, read_corpus

FILES = {"dailydialog": "dailydialog", "switchboard": "swda.zip"}
MIN_UTTERANCES = 5
PUBLISHED, NO_OVERLAP, UTTERANCES = "published", "no-overlap", "utterances"


class CorpusPairs:
    def __init__(self, data: Path, name: str) -> None:
        self.data, self.name = data, name
        self.has_long_turns = name == "switchboard"
        self.variants = (PUBLISHED, UTTERANCES) if self.has_long_turns else (PUBLISHED,)
        self.groups = lru_cache(maxsize=None)(self._groups)

    @cached_property
    def dialogues(self) -> list[Dialogue]:
        return read_corpus(self.data, FILES[self.name])

    @cached_property
    def splits(self) -> dict[str, list[Dialogue]]:
        return assign_splits(self.dialogues, SPLIT_RULE)

    @cached_property
    def _overlap(self) -> TrainingOverlap:
        return TrainingOverlap(dialogue.utterances for dialogue in self.splits["train"])

    def _groups(self, split: str, kind: str, variant: str) -> list[PairGroup]:
        whole_turns = self.has_long_turns and variant == PUBLISHED
        found = perturb_corpora([self.splits[split]], kind, min_utterances=MIN_UTTERANCES, whole_turns=whole_turns)
        if not (groups := list(found)):
            raise InputError(
                f"{self.data / FILES[self.name]}: its {split} split has too few dialogues of {MIN_UTTERANCES} or more "
                "utterances. docs/data.md gives the layout of the data folder."
            )
        return groups

    def accuracies(self, kind: str, variant: str, credits: Sequence[NDArray]) -> Iterator[dict[str, Any]]:
        """From a model's credits on the test pairs, averaged within each dialogue first."""
        parts = {variant: credits}
        if not self.has_long_turns:
            groups = zip(self.groups("test", kind, variant), credits, strict=True)
            parts[NO_OVERLAP] = [own for group, own in groups if not self._overlap.overlaps(group.original)]
        for name, part in parts.items():
            if part:
                accuracy = 100 * fmean(own.mean() for own in part)
                yield {"perturbation": kind, "variant": name, "accuracy": accuracy, "dialogues": len(part)}
