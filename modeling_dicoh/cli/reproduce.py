"""Run a published method's experiments, and print the results beside the published ones."""

import argparse
from collections.abc import Collection
from pathlib import Path

from dataset_scripts.atomic import open_text
from dataset_scripts.errors import InputError

from .arguments import add_hardware, number
from .job import set_threads

TABLES_FILE = "tables.md"


def names(text: str) -> list[str]:
    return list(dict.fromkeys(name.strip().lower() for name in text.split(",")))


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("method", choices=("weighting",))
    parser.add_argument("--data", type=Path, required=True, metavar="DIR", help="laid out as in docs/data.md")
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="DIR", help="a second run skips what is finished there"
    )
    parser.add_argument("--models", type=names, metavar="A,B", help="only these rows, such as tf-idf,equal")
    parser.add_argument("--corpora", type=names, metavar="A,B", help="of subtitles, swapped, swapped-generative")
    parser.add_argument("--seeds", type=number(int, 1), default=3, metavar="N", help="how many (default: 3)")
    parser.add_argument("--settings", type=Path, metavar="FILE", help="a YAML file of sizes and epochs")
    add_hardware(parser)


def _chosen(flag: str, given: list[str] | None, known: Collection[str]) -> list[str]:
    if unknown := [name for name in given or () if name not in known]:
        raise InputError(f"{flag}: unknown name {unknown[0]!r}. Use: {', '.join(known)}.")
    return given or list(known)


def run(arguments: argparse.Namespace) -> None:
    from ..reproduction.weighting_plan import MODELS, load_settings

    corpora = _chosen("--corpora", arguments.corpora, MODELS)
    models = _chosen("--models", arguments.models, dict.fromkeys(own for corpus in corpora for own in MODELS[corpus]))
    settings = load_settings(arguments.settings)
    if not arguments.data.is_dir():
        raise InputError(f"{arguments.data}: no such folder. docs/data.md gives the layout of the data folder.")

    from ..reproduction.weighting import reproduce_weighting
    from ..reproduction.weighting_tables import weighting_tables
    from ..scoring.loading import choose_device

    set_threads(arguments)
    device, folder = choose_device(arguments.device), arguments.output
    reproduce_weighting(
        arguments.data, folder, settings, corpora=corpora, models=models, seeds=arguments.seeds, device=device
    )
    tables = weighting_tables(folder)
    with open_text(folder / TABLES_FILE) as stream:
        stream.write(tables)
    print(tables, end="")
