"""The DailyDialog release (Li et al. 2017)."""

import re
from collections.abc import Iterator

from ..dialogue import Dialogue
from ..errors import InputError
from ..messages import Turn
from ..options import ReadOptions
from ..source import Source
from ..splits import parse_split

TEXT_FILE = re.compile(r"dialogues_(train|validation|test|text)\.txt")
LABEL_FILE = re.compile(r"dialogues_(act|emotion|topic)(_\w+)?\.txt")
ACTS = {"1": "inform", "2": "question", "3": "directive", "4": "commissive"}


def read_dailydialog(source: Source, options: ReadOptions) -> Iterator[Dialogue | InputError]:
    match = TEXT_FILE.fullmatch(source.name)
    split = parse_split(match.group(1)) if match else None
    act_file = source.sibling(f"dialogues_act_{split}.txt" if split else "dialogues_act.txt")
    lines = [(number, line) for number, line in enumerate(source.lines(options.encoding), start=1) if line.strip()]
    labels: list[list[str]] = [[] for _ in lines]
    if match and act_file.entry.exists():
        labels = [line.split() for line in act_file.lines(options.encoding) if line.strip()]
        if len(labels) != len(lines):
            raise InputError(
                f"{act_file.label}: {len(labels):,} lines of acts for {len(lines):,} dialogues. Mend or remove it."
            )
    for (number, line), codes in zip(lines, labels, strict=True):
        place = f"{source.label}, line {number}"
        utterances = [text.strip() for text in line.strip().removesuffix("__eou__").split("__eou__")]
        if unknown := set(codes) - set(ACTS):
            yield InputError(f"{place}: its acts include {min(unknown)!r}. DailyDialog's acts are 1 to 4.")
            continue
        if codes and len(codes) != len(utterances):
            options.on_note(f"{place}: {len(codes)} acts for {len(utterances)} utterances; read without acts.")
            codes = []
        turns = (Turn(text, "AB"[i % 2], ACTS[codes[i]] if codes else None) for i, text in enumerate(utterances))
        yield Dialogue(f"{split or 'dailydialog'}-{number}", tuple(turns), place, split)
