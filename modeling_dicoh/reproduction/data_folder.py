"""Finds and reads the files of the folder that ``--data`` names."""

from pathlib import Path

from dataset_scripts.dialogue import Dialogue
from dataset_scripts.errors import InputError
from dataset_scripts.inputs import read_dialogues
from dataset_scripts.options import ReadOptions
from dataset_scripts.splits import SplitRule

# Every stored result and half-trained network rests on this division, so another rule would mix two sets of test
# dialogues in one table. These corpora never grow, which is the one thing that the rule cannot bear.
SPLIT_RULE: SplitRule = "rank"


def require_file(data: Path, name: str) -> Path:
    """Return the path of a file or folder within the data folder, and raise ``InputError`` if it is missing."""
    path = data / name
    if not path.exists():
        raise InputError(f"{path}: not found. docs/data.md gives the layout of the data folder.")
    return path


def read_corpus(data: Path, name: str) -> list[Dialogue]:
    """Read all the dialogues at the path ``name`` within the data folder."""
    return list(read_dialogues(require_file(data, name), ReadOptions().quietly()))
