"""The files of the folder that ``--data`` names."""

from pathlib import Path

from dataset_scripts.dialogue import Dialogue
from dataset_scripts.errors import InputError
from dataset_scripts.inputs import read_dialogues
from dataset_scripts.options import ReadOptions
from dataset_scripts.splits import SplitRule

SPLIT_RULE: SplitRule = "rank"  # These corpora never grow, so they are divided into exact tenths.


def data_file(data: Path, name: str) -> Path:
    if not (data / name).exists():
        raise InputError(f"{data / name}: not found. docs/data.md gives the layout of the data folder.")
    return data / name


def read_corpus(data: Path, name: str) -> list[Dialogue]:
    return list(read_dialogues(data_file(data, name), ReadOptions().quietly()))
