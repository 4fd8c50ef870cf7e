"""Makes the fixed pairs that all models see, with the authors' settings."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from statistics import fmean

from numpy.typing import NDArray

from dataset_scripts.dialogue import Dialogue
from dataset_scripts.errors import InputError
from dataset_scripts.perturbed.corpora import perturb_corpora
from dataset_scripts.perturbed.pairs import PairGroup
from dataset_scripts.splits import assign_splits

from ...evaluation.overlap import TrainingOverlap
from ..data_folder import SPLIT_RULE, read_corpus
from ..journal import Row
from .plan import AS_PUBLISHED, NO_OVERLAP, SINGLE_UTTERANCES

FILES = {"dailydialog": "dailydialog", "switchboard": "swda.zip"}
MIN_UTTERANCES = 5


class CorpusPairs:
    """One corpus with its pairs. Each part is read or made when it is first needed.

    Args:
        data: The data folder.
        name: ``dailydialog`` or ``switchboard``.

    Attributes:
        variants: The ways in which the corpus is perturbed.
    """

    def __init__(self, data: Path, name: str) -> None:
        self.data = data
        self.name = name
        self.has_long_turns = name == "switchboard"
        self.variants = [AS_PUBLISHED]
        if self.has_long_turns:
            self.variants.append(SINGLE_UTTERANCES)
        self._groups: dict[tuple[str, str, str], list[PairGroup]] = {}

    @cached_property
    def dialogues(self) -> list[Dialogue]:
        return read_corpus(self.data, FILES[self.name])

    @cached_property
    def splits(self) -> dict[str, list[Dialogue]]:
        return assign_splits(self.dialogues, SPLIT_RULE)

    @cached_property
    def _overlap(self) -> TrainingOverlap:
        return TrainingOverlap(dialogue.utterances for dialogue in self.splits["train"])

    def load_groups(self, split: str, kind: str, variant: str = AS_PUBLISHED) -> list[PairGroup]:
        """Return each original of a split with its perturbations.

        Args:
            split: ``train``, ``validation`` or ``test``.
            kind: The perturbation.
            variant: One of ``variants``.
        """
        key = (split, kind, variant)
        if key not in self._groups:
            self._groups[key] = self._make_groups(split, kind, variant)
        return self._groups[key]

    def _make_groups(self, split: str, kind: str, variant: str) -> list[PairGroup]:
        whole_turns = self.has_long_turns and variant == AS_PUBLISHED
        dialogues = self.splits[split]
        groups = list(perturb_corpora([dialogues], kind, min_utterances=MIN_UTTERANCES, whole_turns=whole_turns))
        if not groups:
            raise InputError(
                f"{self.data / FILES[self.name]}: its {split} split has too few dialogues of {MIN_UTTERANCES} or more "
                "utterances. docs/data.md gives the layout of the data folder."
            )
        return groups

    def measure_accuracy(self, kind: str, variant: str, credits: Sequence[NDArray]) -> Iterator[Row]:
        """Yield a model's accuracy on the test pairs, in which each dialogue counts the same.

        DailyDialog gets a second row, without the test dialogues that overlap its training split.

        Args:
            kind: The perturbation.
            variant: One of ``variants``.
            credits: For each test original, the model's credit on each of its pairs.
        """
        subsets = {variant: credits}
        if not self.has_long_turns:
            subsets[NO_OVERLAP] = self._drop_overlap(self.load_groups("test", kind, variant), credits)
        for name, subset in subsets.items():
            if subset:
                accuracy = 100 * fmean(group_credits.mean() for group_credits in subset)
                yield {"perturbation": kind, "variant": name, "accuracy": accuracy, "dialogues": len(subset)}

    def _drop_overlap(self, groups: Sequence[PairGroup], credits: Sequence[NDArray]) -> list[NDArray]:
        kept = []
        for group, group_credits in zip(groups, credits, strict=True):
            if not self._overlap.overlaps(group.original):
                kept.append(group_credits)
        return kept
