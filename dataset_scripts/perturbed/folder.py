"""Writes and reads a folder of pairs, which plain ``datasets.load_dataset(folder, "uo")`` opens."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from hashlib import sha256
from itertools import chain, islice
from pathlib import Path
from typing import Any

from ..atomic import stage_output
from ..dialogue import Dialogue
from ..errors import InputError, first_line
from ..inputs import MANIFEST
from ..messages import Turn
from ..splits import SPLITS, assign_splits
from .card import render_pairs_card
from .corpora import perturb_corpora
from .pairs import PairGroup, make_pair_rows
from .perturbations import PER_DIALOGUE, PERTURBATIONS, Turns

FORMAT_VERSION = 1
ROWS_PER_GROUP = 4096


def is_pairs_folder(path: str | os.PathLike[str]) -> bool:
    """Tell whether a path is a folder that ``dicoh pairs`` wrote."""
    return (Path(path) / MANIFEST).is_file()


def make_pair_schema() -> Any:
    """Return the Arrow schema of a row of pairs."""
    import pyarrow as pa

    lists = [(name, pa.list_(pa.string())) for name in ("dialogue_a", "dialogue_b", "acts_a", "acts_b")]
    return pa.schema([("dialogue_id", pa.string()), *lists, ("label", pa.int64())])


def write_pairs(
    corpora: Mapping[str, Sequence[Dialogue]],
    folder: Path,
    *,
    seed: int = 0,
    min_utterances: int = 2,
    whole_turns: bool = False,
) -> dict[str, Any]:
    """Write one config of pairs for each perturbation, and return the folder's manifest.

    Args:
        corpora: The dialogues of each corpus, by its name.
        folder: Where to write. Earlier pairs in it are replaced, and a folder with other files is refused.
        seed: The seed of the perturbations.
        min_utterances: Dialogues with fewer utterances are left out.
        whole_turns: Whether a speaker's consecutive utterances move together.
    """
    check_replaceable(folder)
    splits = [assign_splits(dialogues) for dialogues in corpora.values()]
    manifest: dict[str, Any] = {
        "format_version": FORMAT_VERSION,
        "corpora": list(corpora),
        "seed": seed,
        "per_dialogue": PER_DIALOGUE,
        "min_utterances": min_utterances,
        "whole_turns": whole_turns,
        "configs": {},
    }
    with stage_output(folder) as stage:
        stage.mkdir()
        for kind in PERTURBATIONS:
            for split in SPLITS:
                groups = perturb_corpora(
                    [corpus[split] for corpus in splits],
                    kind,
                    seed=seed,
                    min_utterances=min_utterances,
                    whole_turns=whole_turns,
                )
                rows = chain.from_iterable(map(make_pair_rows, groups))
                entry = _write_split(rows, stage, f"{kind}/{split}")
                if entry:
                    manifest["configs"].setdefault(kind, {})[split] = entry
        if not manifest["configs"]:
            raise InputError(f"{', '.join(corpora)}: no dialogue has {min_utterances} or more different utterances.")
        (stage / MANIFEST).write_text(json.dumps(manifest, indent=2) + "\n")
        (stage / "README.md").write_text(render_pairs_card(manifest), encoding="utf-8")
    return manifest


def check_replaceable(folder: Path) -> None:
    """Refuse a folder that holds anything but pairs."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder}: this is a file. Name a new folder for the pairs.")
    replaceable = set(list_pairs_files(folder)) if is_pairs_folder(folder) else set()
    for path in folder.rglob("*"):
        if path.is_file() and path not in replaceable:
            raise InputError(f"{folder}: it holds {path.relative_to(folder)}, which would be lost. Name a new folder.")


def _write_split(rows: Iterator[dict[str, Any]], folder: Path, stem: str) -> dict[str, Any] | None:
    """Write the rows to a Parquet file, and return its entry for the manifest, or ``None`` if there are no rows."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    path = folder / f"{stem}.parquet"
    path.parent.mkdir(exist_ok=True)
    count = 0
    with pq.ParquetWriter(path, make_pair_schema(), compression="zstd") as writer:
        while chunk := list(islice(rows, ROWS_PER_GROUP)):
            try:
                writer.write_table(pa.Table.from_pylist(chunk, make_pair_schema()))
            except UnicodeEncodeError as error:
                text = ascii(error.object[max(error.start - 30, 0) : error.end])
                raise InputError(
                    f"{text} ends in half of a character, which Parquet cannot hold. Remove it."
                ) from error
            count += len(chunk)
    if not count:
        path.unlink()  # `datasets` refuses an empty split.
        return None
    # `datasets` caches by file name, and would return the old rows after a rebuild.
    digest = sha256(path.read_bytes()).hexdigest()
    name = f"{stem}-{digest[:16]}.parquet"
    path.rename(folder / name)
    return {"file": name, "pairs": count}


def read_manifest(folder: Path) -> dict[str, Any]:
    """Return a folder's manifest. Refuse one that is damaged, or that a newer release wrote."""
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        is_readable = manifest["format_version"] <= FORMAT_VERSION
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{folder / MANIFEST}: damaged ({first_line(error)}). Run dicoh pairs again.") from error
    if not is_readable:
        raise InputError(
            f"{folder}: format version {manifest['format_version']} is newer than this release. Upgrade dicoh."
        )
    return manifest


def list_pairs_files(folder: Path) -> list[Path]:
    """Return every file that belongs to the pairs."""
    paths = [folder / MANIFEST, folder / "README.md"]
    for splits in read_manifest(folder)["configs"].values():
        paths += [folder / entry["file"] for entry in splits.values()]
    return paths


def read_pair_groups(folder: Path, perturbation: str, split: str) -> list[PairGroup]:
    """Read the pairs of one config and split, grouped by their original. A pair and its mirror count once."""
    import pyarrow.parquet as pq

    entry = read_manifest(folder)["configs"].get(perturbation, {}).get(split)
    if entry is None:
        return []
    groups: dict[tuple[str, Turns], dict[Turns, None]] = {}  # The inner dicts are sets that keep their order.
    known: dict[tuple[str, str | None], Turn] = {}  # Each utterance recurs in dozens of rows; hold it once.

    def read_side(row: Mapping[str, Any], side: str) -> Turns:
        turns = []
        for text, act in zip(row[f"dialogue_{side}"], row[f"acts_{side}"], strict=True):
            if (text, act) not in known:
                known[text, act] = Turn(text, act=act)
            turns.append(known[text, act])
        return tuple(turns)

    try:
        for batch in pq.ParquetFile(folder / entry["file"]).iter_batches(ROWS_PER_GROUP):
            for row in batch.to_pylist():
                original, perturbed = read_side(row, "a"), read_side(row, "b")
                if row["label"]:
                    original, perturbed = perturbed, original
                groups.setdefault((row["dialogue_id"], original), {})[perturbed] = None
    except (OSError, ValueError, KeyError) as error:
        raise InputError(
            f"{folder / entry['file']}: cannot be read ({first_line(error)}). Run dicoh pairs again."
        ) from error
    return [PairGroup(name, original, list(perturbed)) for (name, original), perturbed in groups.items()]
