"""Compare dialogue systems by the coherence of their logs."""

import argparse
import json
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from dataset_scripts.atomic import open_text
from dataset_scripts.dialogue import Dialogue
from dataset_scripts.errors import InputError

from ..plain_text import to_one_line
from .arguments import add_inputs, add_model
from .job import Job, open_job
from .terminal import format_figure, format_interval, print_table, say

if TYPE_CHECKING:
    from ..curation.comparison import Difference

MAX_SYSTEMS = 50


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--by", metavar="FIELD", help="the field that names each dialogue's system")
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="also write the figures as JSON")
    add_inputs(parser, "one for each system: ")
    add_model(parser)


def system_of(dialogue: Dialogue, field: str) -> str:
    """A dot reaches into a nested field, as in ``metadata.model``."""
    value: object = dialogue.fields
    for name in [field] if field in dialogue.fields else field.split("."):
        value = value.get(name) if isinstance(value, dict) else None
    if value is None or value == "" or isinstance(value, dict | list):
        found = ", ".join(f'"{name}"' for name in dialogue.fields) or "no fields"
        raise InputError(f'{dialogue.place}: no system is named in "{field}" (found {found}). Correct --by.')
    return str(value)


def named_dialogues(job: Job, field: str | None, names: deque[str]) -> Iterator[Dialogue]:
    """The dialogues. The name of each one's system is appended to ``names``."""
    from dataset_scripts.inputs import read_dialogues

    seen: set[str] = set()
    labels = [source.label for source in job.sources]
    for number, source in enumerate(job.sources, start=1):
        label = source.label if labels.count(source.label) == 1 else f"{source.label} ({number})"
        for dialogue in read_dialogues(source, job.options):
            try:
                names.append(system_of(dialogue, field) if field else label)
            except InputError as error:
                if not job.options.on_invalid:
                    raise
                job.skip(error)
                continue
            seen.add(names[-1])
            if len(seen) > MAX_SYSTEMS:
                raise InputError(f"{dialogue.place}: more than {MAX_SYSTEMS} systems. Compare fewer, or correct --by.")
            yield dialogue


def sentence(own: "Difference") -> str:
    from ..curation.comparison import FEWEST_DIALOGUES

    value, low, high = own.estimate
    method = f"paired on {own.count:,} ids" if own.paired else "unpaired"
    if own.count < FEWEST_DIALOGUES:
        verdict = "Too few dialogues to tell: treat the difference as within noise."
    elif own.within_noise:
        verdict = "The difference is within noise."
    else:
        verdict = f"{own.first if (value or 0) > 0 else own.second} is more coherent."
    interval = format_interval(low, high, 3, "+")
    return f"{own.first} - {own.second}: {format_figure(value, 3, '+')} (95%: {interval}, {method}). {verdict}"


def run(arguments: argparse.Namespace) -> None:
    if len(arguments.inputs) < 2 and not arguments.by:
        raise InputError("nothing to compare. Give one log for each system, or one log and --by FIELD.")
    with open_job(arguments, arguments.output) as job:
        names: deque[str] = deque()
        results = job.score(named_dialogues(job, arguments.by, names))

        from ..curation.comparison import collect_systems, differences

        systems = collect_systems((names.popleft(), result) for result in results)
        gaps = differences(systems)
        if not gaps:
            raise InputError("nothing to compare: fewer than two systems have a dialogue with a score.")
        rows = [
            {"system": own.name, "dialogues": len(own.scores), "no_score": own.unscored, **own.mean._asdict()}
            for own in systems
        ]
        print_table(
            ("system", "dialogues", "mean score", "95% interval"),
            [
                (
                    r["system"],
                    f"{r['dialogues']:,}",
                    format_figure(r["value"], 3),
                    format_interval(r["low"], r["high"], 3),
                )
                for r in rows
            ],
        )
        print("", *(to_one_line(sentence(own)) for own in gaps), sep="\n", flush=True)
        say(job.summary())
        if arguments.output:
            records = [
                {"first": own.first, "second": own.second, **own.estimate._asdict()}
                | {"paired": own.paired, "count": own.count, "within_noise": own.within_noise}
                for own in gaps
            ]
            with open_text(arguments.output) as stream:
                stream.write(json.dumps({"systems": rows, "differences": records}, indent=2) + "\n")
