"""``datasets`` builders of pairs, with one config for each perturbation.

``datasets`` no longer runs loading scripts, so these are instantiated directly::

    builder = DailyDialogPairs(config_name="uo", data_dir="dailydialog")
    builder.download_and_prepare()
    pairs = builder.as_dataset("test")
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from hashlib import file_digest, sha256
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import datasets

from ..corpora import read_corpora
from ..dialogue import Dialogue
from ..errors import InputError
from ..options import ReadOptions
from ..splits import SPLITS, SplitRule, assign_splits
from .card import DESCRIPTIONS
from .corpora import perturb_corpora
from .folder import FORMAT_VERSION, make_pair_schema
from .pairs import make_pair_rows


class Credit(NamedTuple):
    """The name of a corpus, who made it, and its terms."""

    title: str
    authors: str
    licence: str


@dataclass
class PairsConfig(datasets.BuilderConfig):
    """The settings of one dataset of pairs. Its ``name`` is the perturbation; see ``DialoguePairs`` for the rest."""

    seed: int = 0
    min_utterances: int = 2
    whole_turns: bool = False
    column: str | None = None
    content_digest: str = ""  # The cache would not otherwise notice that a file under `data_dir` has changed.


def _digest_files(path: Path) -> str:
    """Return a digest of the names and contents of a file, or of all files in a folder."""
    digest = sha256()
    for file in sorted([path, *path.rglob("*")]):
        if not file.is_file():
            continue
        digest.update(bytes(file.relative_to(path)))
        with file.open("rb") as stream:
            digest.update(file_digest(stream, "sha256").digest())
    return digest.hexdigest()


class DialoguePairs(datasets.GeneratorBasedBuilder):
    """Builds pairs from any dialogues.

    Args:
        data_dir: A file or a folder in any form that ``dicoh`` reads.
        config_name: The perturbation. ``uo``, the default, shuffles all utterances, ``ui`` moves one, ``ur``
            replaces one, and ``euo`` shuffles one speaker's.
        seed: The seed of the perturbations, 0 by default.
        min_utterances: Dialogues with fewer utterances are left out. The default is 2.
        whole_turns: Whether a speaker's consecutive utterances move together. By default they do not.
        column: The field that holds a record's dialogue, or the column that holds a row's text.
        **kwargs: Any other argument of ``datasets.DatasetBuilder``, such as ``cache_dir``.
    """

    BUILDER_CONFIG_CLASS = PairsConfig
    BUILDER_CONFIGS: ClassVar = [
        PairsConfig(name=name, version=datasets.Version(f"{FORMAT_VERSION}.0.0"), description=description)
        for name, description in DESCRIPTIONS.items()
    ]
    DEFAULT_CONFIG_NAME = "uo"
    CREDIT: ClassVar[Credit | None] = None
    DEFAULTS: ClassVar[dict[str, Any]] = {}
    _split_rule: ClassVar[SplitRule] = "hash"

    def __init__(self, *, data_dir: str | Path, **kwargs: Any) -> None:
        if not Path(data_dir).exists():
            raise InputError(f"{data_dir}: no such file or folder. Check the path.")
        settings = self.DEFAULTS | kwargs
        # The digest includes the rule, so that splits that were cached under another rule are not taken for these.
        settings["content_digest"] = f"{_digest_files(Path(data_dir))}-{self._split_rule}"
        super().__init__(data_dir=str(data_dir), **settings)

    def _info(self) -> datasets.DatasetInfo:
        return datasets.DatasetInfo(
            description=f"Dialogues beside perturbations of them: {self.config.description}.",
            features=datasets.Features.from_arrow_schema(make_pair_schema()),
            citation=self.CREDIT.authors if self.CREDIT else "",
            license=self.CREDIT.licence if self.CREDIT else "",
        )

    def _make_rows(self, dialogues: Sequence[Dialogue]) -> Iterator[dict[str, Any]]:
        config = self.config
        groups = perturb_corpora(
            [dialogues],
            config.name,
            seed=config.seed,
            min_utterances=config.min_utterances,
            whole_turns=config.whole_turns,
        )
        for group in groups:
            yield from make_pair_rows(group)

    def _split_generators(self, dl_manager: datasets.DownloadManager) -> list[datasets.SplitGenerator]:
        corpora = read_corpora([self.config.data_dir], ReadOptions(column=self.config.column))
        (dialogues,) = corpora.values()
        splits = assign_splits(dialogues, self._split_rule)
        generators = []
        for name in SPLITS:
            has_pairs = next(self._make_rows(splits[name]), None) is not None
            if has_pairs:
                # `datasets` would shard a list, but replacements must be drawn from the whole split.
                generators.append(datasets.SplitGenerator(name, {"dialogues": tuple(splits[name])}))
        if not generators:
            raise InputError(f"{self.config.data_dir}: no dialogue is long enough for {self.config.name} pairs.")
        return generators

    def _generate_examples(self, dialogues: Sequence[Dialogue]) -> Iterator[tuple[int, dict[str, Any]]]:
        yield from enumerate(self._make_rows(dialogues))


class DailyDialogPairs(DialoguePairs):
    """Builds pairs from the DailyDialog release, in the splits that it comes with.

    Args:
        data_dir: The release's folder or zip archive.
        min_utterances: Dialogues with fewer utterances are left out. The default is 5, as in the DiCoh paper.
        **kwargs: ``config_name``, ``seed`` and the other arguments of :class:`DialoguePairs`.
    """

    CREDIT = Credit("DailyDialog", "Li et al. 2017", "CC BY-NC-SA 4.0, as commonly cited")
    DEFAULTS: ClassVar = {"min_utterances": 5}


class SwitchboardPairs(DialoguePairs):
    """Builds pairs from the Switchboard Dialog Act corpus, split 80/10/10 into train, validation and test.

    Args:
        data_dir: A folder or zip archive of ``.utt.csv`` files.
        whole_turns: Whether a speaker's consecutive utterances move together. By default they do, as in the
            DiCoh paper.
        **kwargs: ``config_name``, ``seed`` and the other arguments of :class:`DialoguePairs`.
    """

    CREDIT = Credit("Switchboard Dialog Act corpus", "Jurafsky, Shriberg and Biasca 1997", "CC BY-NC-SA 3.0")
    DEFAULTS: ClassVar = {"whole_turns": True}
    _split_rule = "rank"  # The corpus never grows, and this is the division of `dicoh reproduce`.
