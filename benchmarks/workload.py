"""The dialogues that speed and memory are measured on, and the arguments that the benchmarks share."""

import argparse
import time
from collections.abc import Callable
from pathlib import Path
from random import Random

from dataset_scripts import ReadOptions, read_dialogues
from dataset_scripts.dialogue import texts

Texts = tuple[str, ...]


def parser_for(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True, help="the corpora, laid out as in docs/data.md")
    return parser


def real_dialogues(data: Path) -> list[Texts]:
    """Over 100,000 different dialogues in a fixed random order: DailyDialog, the chat corpora and Cornell."""
    inputs = [data / "dailydialog", data / "chat", data / "films/cornell.jsonl.gz"]
    found = dict.fromkeys(texts(own.utterances) for own in read_dialogues(inputs, ReadOptions().quietly()))
    dialogues = [own for own in found if len(own) > 1]
    Random(0).shuffle(dialogues)
    return dialogues


def seconds(work: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start
