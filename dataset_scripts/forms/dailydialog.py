"""Reads the DailyDialog release (Li et al. 2017)."""

import re
from collections.abc import Iterator
from typing import cast

from ..dialogue import Dialogue
from ..errors import InputError
from ..messages import Turn
from ..options import ReadOptions
from ..source import Entry, Sample, Source
from ..splits import parse_split

TEXT_FILE = re.compile(r"dialogues_(train|validation|test|text)\.txt")
LABEL_FILE = re.compile(r"dialogues_(act|emotion|topic)(_\w+)?\.txt")
UTTERANCE_END = "__eou__"
ACTS = {"1": "inform", "2": "question", "3": "directive", "4": "commissive"}


def looks_like_dailydialog(sample: Sample, options: ReadOptions) -> bool:
    """Tell whether a file has the corpus's end-of-utterance mark near its start."""
    return UTTERANCE_END in sample.text


def is_labels_or_copy(source: Source) -> bool:
    """Tell whether a file holds only labels, or only dialogues that the splits beside it hold too."""
    if source.entry.name == "dialogues_text.txt":
        folder = cast(Entry, source.entry.parent)
        return any(entry.name in ("train", "train.zip") for entry in folder.iterdir())
    return bool(LABEL_FILE.fullmatch(source.name))


def read_dailydialog(source: Source, options: ReadOptions) -> Iterator[Dialogue | InputError]:
    """Yield one dialogue for each line, with its acts if their file lies beside this one."""
    match = TEXT_FILE.fullmatch(source.name)
    split = parse_split(match.group(1)) if match else None
    act_file = source.sibling(f"dialogues_act_{split}.txt" if split else "dialogues_act.txt")
    lines = _read_filled_lines(source, options)
    if match and act_file.entry.exists():
        act_codes = _read_act_codes(act_file, options, len(lines))
    else:
        act_codes = [[] for _ in lines]

    for (number, line), codes in zip(lines.items(), act_codes, strict=True):
        place = f"{source.label}, line {number}"
        utterances = line.strip().removesuffix(UTTERANCE_END).split(UTTERANCE_END)
        if unknown := set(codes) - set(ACTS):
            yield InputError(f"{place}: its acts include {min(unknown)!r}. DailyDialog's acts are 1 to 4.")
            continue
        if codes and len(codes) != len(utterances):
            options.on_note(f"{place}: {len(codes)} acts for {len(utterances)} utterances; read without acts.")
            codes = []
        yield Dialogue(f"{split or 'dailydialog'}-{number}", _make_turns(utterances, codes), place, split)


def _read_filled_lines(source: Source, options: ReadOptions) -> dict[int, str]:
    """Return the lines that are not empty, by their numbers."""
    lines = source.read_lines(options.encoding)
    return {number: line for number, line in enumerate(lines, start=1) if line.strip()}


def _read_act_codes(act_file: Source, options: ReadOptions, dialogue_count: int) -> list[list[str]]:
    lines = _read_filled_lines(act_file, options)
    if len(lines) != dialogue_count:
        raise InputError(
            f"{act_file.label}: {len(lines):,} lines of acts for {dialogue_count:,} dialogues. Mend or remove it."
        )
    return [line.split() for line in lines.values()]


def _make_turns(utterances: list[str], codes: list[str]) -> tuple[Turn, ...]:
    turns = []
    for index, text in enumerate(utterances):
        speaker = "AB"[index % 2]
        act = ACTS[codes[index]] if codes else None
        turns.append(Turn(text.strip(), speaker, act))
    return tuple(turns)
