"""Holds what the benchmarks share: their dialogues, their arguments and their clock."""

import argparse
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from random import Random
from statistics import fmean
from typing import NamedTuple

from dataset_scripts import ReadOptions, read_dialogues
from dataset_scripts.dialogue import texts

Texts = tuple[str, ...]


def make_parser(description: str | None) -> argparse.ArgumentParser:
    """Return a parser that already has ``--data``."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True, help="the corpora, laid out as in docs/data.md")
    return parser


def read_workload(data: Path) -> list[Texts]:
    """Return over 100,000 different dialogues in a fixed random order: DailyDialog, the chat corpora and Cornell."""
    inputs = [data / "dailydialog", data / "chat", data / "films/cornell.jsonl.gz"]
    distinct = dict.fromkeys(texts(dialogue.utterances) for dialogue in read_dialogues(inputs, ReadOptions().quietly()))
    dialogues = [utterances for utterances in distinct if len(utterances) > 1]
    Random(0).shuffle(dialogues)
    return dialogues


def read_long_chats(data: Path) -> list[Texts]:
    """Return the chats of MT-Bench, in which language models write answers of hundreds of words."""
    dialogues = read_dialogues(data / "ratings/mt_bench.jsonl.gz", ReadOptions().quietly())
    return [texts(dialogue.utterances) for dialogue in dialogues]


class Workload(NamedTuple):
    short: list[Texts]
    long: list[Texts]


def describe(dialogues: Sequence[Texts]) -> str:
    """Give the number of dialogues and their mean length, without which a rate means little."""
    turns = fmean(map(len, dialogues))
    words = fmean(len(" ".join(utterances).split()) for utterances in dialogues)
    return f"{len(dialogues):,} dialogues of {turns:.1f} turns and {words:.0f} words"


def time_call(work: Callable[..., object], *arguments: object) -> float:
    """Return the seconds that ``work(*arguments)`` takes."""
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def time_best(repeats: int, work: Callable[..., object], *arguments: object) -> float:
    """Return the seconds of the fastest of several calls."""
    return min(time_call(work, *arguments) for _ in range(repeats))
