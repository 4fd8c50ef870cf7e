"""Compare dialogue systems by the coherence of their logs."""

import argparse
import json
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dataset_scripts.atomic import open_text
from dataset_scripts.dialogue import Dialogue
from dataset_scripts.errors import InputError

from ..plain_text import to_one_line
from .arguments import add_inputs, add_model
from .job import Job, open_job
from .terminal import format_figure, format_interval, print_table, say

if TYPE_CHECKING:
    from ..curation.comparison import Difference, System

MAX_SYSTEMS = 50


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--by", metavar="FIELD", help="the field that names each dialogue's system")
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="also write the figures as JSON")
    add_inputs(parser, "one for each system: ")
    add_model(parser)


def _find_system_name(dialogue: Dialogue, field: str) -> str:
    """Return the value of a dialogue's field. A dot reaches into a nested field, as in ``metadata.model``."""
    value: object = dialogue.fields
    path = [field] if field in dialogue.fields else field.split(".")
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    if value is None or value == "" or isinstance(value, dict | list):
        found = ", ".join(f'"{name}"' for name in dialogue.fields) or "no fields"
        raise InputError(f'{dialogue.place}: no system is named in "{field}" (found {found}). Correct --by.')
    return str(value)


def _read_and_name(job: Job, field: str | None, names: deque[str]) -> Iterator[Dialogue]:
    """Yield the dialogues of every input, and note which system each belongs to.

    Args:
        job: The inputs, and how to read them.
        field: The field that names a dialogue's system. Without one, each input is a system.
        names: A queue that receives each dialogue's system, for the caller to take as the results arrive.
    """
    from dataset_scripts.inputs import read_dialogues

    seen: set[str] = set()
    labels = [source.label for source in job.sources]
    for number, source in enumerate(job.sources, start=1):
        label = source.label
        if labels.count(label) > 1:
            label = f"{label} ({number})"
        for dialogue in read_dialogues(source, job.options):
            try:
                name = _find_system_name(dialogue, field) if field else label
            except InputError as error:
                if not job.options.on_invalid:
                    raise
                job.skip(error)
                continue
            names.append(name)
            seen.add(name)
            if len(seen) > MAX_SYSTEMS:
                raise InputError(f"{dialogue.place}: more than {MAX_SYSTEMS} systems. Compare fewer, or correct --by.")
            yield dialogue


def _describe_difference(difference: "Difference") -> str:
    from ..curation.comparison import FEWEST_DIALOGUES

    value, low, high = difference.estimate
    if difference.count < FEWEST_DIALOGUES:
        verdict = "Too few dialogues to tell: treat the difference as within noise."
    elif difference.within_noise:
        verdict = "The difference is within noise."
    elif (value or 0) > 0:
        verdict = f"{difference.first} is more coherent."
    else:
        verdict = f"{difference.second} is more coherent."
    method = f"paired on {difference.count:,} ids" if difference.paired else "unpaired"
    figure, interval = format_figure(value, 3, "+"), format_interval(low, high, 3, "+")
    return f"{difference.first} - {difference.second}: {figure} (95%: {interval}, {method}). {verdict}"


def _make_system_record(system: "System") -> dict[str, Any]:
    return {
        "system": system.name,
        "dialogues": len(system.scores),
        "no_score": system.unscored,
        **system.mean._asdict(),
    }


def _make_difference_record(difference: "Difference") -> dict[str, Any]:
    return {
        "first": difference.first,
        "second": difference.second,
        **difference.estimate._asdict(),
        "paired": difference.paired,
        "count": difference.count,
        "within_noise": difference.within_noise,
    }


def _print_comparison(system_records: list[dict[str, Any]], differences: list["Difference"]) -> None:
    rows = []
    for record in system_records:
        interval = format_interval(record["low"], record["high"], 3)
        rows.append((record["system"], f"{record['dialogues']:,}", format_figure(record["value"], 3), interval))
    print_table(("system", "dialogues", "mean score", "95% interval"), rows)
    print()
    for difference in differences:
        print(to_one_line(_describe_difference(difference)), flush=True)


def run(arguments: argparse.Namespace) -> None:
    if len(arguments.inputs) < 2 and not arguments.by:
        raise InputError("nothing to compare. Give one log for each system, or one log and --by FIELD.")
    with open_job(arguments, arguments.output) as job:
        names: deque[str] = deque()
        results = job.score(_read_and_name(job, arguments.by, names))

        from ..curation.comparison import collect_systems, compare_all

        systems = collect_systems((names.popleft(), result) for result in results)
        differences = compare_all(systems)
        if not differences:
            raise InputError("nothing to compare: fewer than two systems have a dialogue with a score.")
        system_records = [_make_system_record(system) for system in systems]
        _print_comparison(system_records, differences)
        say(job.summary())
        if arguments.output:
            difference_records = [_make_difference_record(difference) for difference in differences]
            with open_text(arguments.output) as stream:
                stream.write(json.dumps({"systems": system_records, "differences": difference_records}, indent=2))
                stream.write("\n")
