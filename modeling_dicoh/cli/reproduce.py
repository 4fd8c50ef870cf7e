"""Run a published method's experiments, and print the results beside the published ones."""

import argparse
from collections.abc import Collection
from itertools import chain
from pathlib import Path

from dataset_scripts.atomic import open_text
from dataset_scripts.errors import InputError
from dataset_scripts.perturbed.perturbations import PERTURBATIONS

from .arguments import add_hardware, number_parser
from .models import set_threads

TABLES_FILE = "tables.md"
DEFAULT_SEEDS = {"coherence": 5, "weighting": 3}


def parse_names(text: str) -> list[str]:
    """Split a flag's value at its commas into distinct, lower-case names."""
    names = [name.strip().lower() for name in text.split(",")]
    return list(dict.fromkeys(names))


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("method", choices=DEFAULT_SEEDS)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR", help="laid out as in docs/data.md")
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="DIR", help="a second run skips what is finished there"
    )
    parser.add_argument(
        "--models", type=parse_names, metavar="A,B", help="only these rows, such as aseq,m-dicoh or tf-idf"
    )
    parser.add_argument(
        "--corpora",
        type=parse_names,
        metavar="A,B",
        help="of dailydialog, switchboard; for weighting, of subtitles, swapped, swapped-generative, run-together "
        "and, only if they are named, answers and answers-validation",
    )
    parser.add_argument(
        "--trained-on",
        type=parse_names,
        metavar="A,B",
        help="for coherence, only models trained on uo, ui, ur, euo or all",
    )
    parser.add_argument(
        "--seeds", type=number_parser(int, 1), metavar="N", help="how many (default: 5; for weighting, 3)"
    )
    parser.add_argument("--settings", type=Path, metavar="FILE", help="a YAML file of sizes and epochs")
    add_hardware(parser)


def _choose_names(flag: str, given: list[str] | None, known: Collection[str]) -> list[str]:
    """Check the names that a flag was given, and return them. A flag that was left out chooses all."""
    if not given:
        return list(known)
    for name in given:
        if name not in known:
            raise InputError(f"{flag}: unknown name {name!r}. Use: {', '.join(known)}.")
    return given


def _run_coherence(arguments: argparse.Namespace, seeds: int) -> str:
    """Run the coherence experiments, and return their tables. The flags are checked before torch is imported."""
    from ..reproduction.coherence import plan
    from ..training.recipe_files import load_settings

    corpora = _choose_names("--corpora", arguments.corpora, plan.CORPORA)
    models = _choose_names("--models", arguments.models, plan.TITLES)
    trained_on = _choose_names("--trained-on", arguments.trained_on, (*PERTURBATIONS, plan.ALL))
    settings = load_settings(plan.CoherenceSettings, arguments.settings)
    cells = list(plan.plan_cells(corpora, models, trained_on, seeds))
    if not cells:
        raise InputError("no experiment fits these flags. Acts are on dailydialog, and turn-head is trained on all.")

    from ..reproduction.coherence.figures import draw_attention, draw_matrix
    from ..reproduction.coherence.run import reproduce_coherence
    from ..reproduction.coherence.tables import format_coherence_tables
    from ..storage.loading import choose_device

    set_threads(arguments)
    reproduce_coherence(arguments.data, arguments.output, settings, cells, choose_device(arguments.device))
    draw_matrix(arguments.output)
    draw_attention(arguments.output)
    return format_coherence_tables(arguments.output)


def _run_weighting(arguments: argparse.Namespace, seeds: int) -> str:
    """Run the weighting experiments, and return their tables. The flags are checked before torch is imported."""
    from ..reproduction.weighting.plan import DEFAULT_CORPORA, MODELS, WeightingSettings
    from ..training.recipe_files import load_settings

    if arguments.trained_on:
        raise InputError("--trained-on chooses among the coherence experiments. Use --corpora and --models here.")
    corpora = _choose_names("--corpora", arguments.corpora or DEFAULT_CORPORA, MODELS)
    known_models = dict.fromkeys(chain.from_iterable(MODELS[corpus] for corpus in corpora))
    models = _choose_names("--models", arguments.models, known_models)
    settings = load_settings(WeightingSettings, arguments.settings)

    from ..reproduction.weighting.run import reproduce_weighting
    from ..reproduction.weighting.tables import format_weighting_tables
    from ..storage.loading import choose_device

    set_threads(arguments)
    device = choose_device(arguments.device)
    folder = arguments.output
    reproduce_weighting(arguments.data, folder, settings, corpora=corpora, models=models, seeds=seeds, device=device)
    return format_weighting_tables(folder)


def run(arguments: argparse.Namespace) -> None:
    if not arguments.data.is_dir():
        raise InputError(f"{arguments.data}: no such folder. docs/data.md gives the layout of the data folder.")
    seeds = arguments.seeds or DEFAULT_SEEDS[arguments.method]
    run_method = _run_coherence if arguments.method == "coherence" else _run_weighting
    tables = run_method(arguments, seeds)
    with open_text(arguments.output / TABLES_FILE) as stream:
        stream.write(tables)
    print(tables, end="")
