"""Run a published method's experiments, and print the results beside the published ones."""

import argparse
from collections.abc import Collection
from pathlib import Path

from dataset_scripts.atomic import open_text
from dataset_scripts.errors import InputError
from dataset_scripts.perturbed.perturbations import PERTURBATIONS

from .arguments import add_hardware, number_parser
from .job import set_threads

TABLES_FILE = "tables.md"
SEEDS = {"coherence": 5, "weighting": 3}


def names(text: str) -> list[str]:
    return list(dict.fromkeys(name.strip().lower() for name in text.split(",")))


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("method", choices=SEEDS)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR", help="laid out as in docs/data.md")
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="DIR", help="a second run skips what is finished there"
    )
    parser.add_argument("--models", type=names, metavar="A,B", help="only these rows, such as aseq,m-dicoh or tf-idf")
    parser.add_argument(
        "--corpora",
        type=names,
        metavar="A,B",
        help="of dailydialog, switchboard; for weighting, of subtitles, swapped, swapped-generative",
    )
    parser.add_argument(
        "--trained-on", type=names, metavar="A,B", help="for coherence, only models trained on uo, ui, ur, euo or all"
    )
    parser.add_argument(
        "--seeds", type=number_parser(int, 1), metavar="N", help="how many (default: 5; for weighting, 3)"
    )
    parser.add_argument("--settings", type=Path, metavar="FILE", help="a YAML file of sizes and epochs")
    add_hardware(parser)


def _chosen(flag: str, given: list[str] | None, known: Collection[str]) -> list[str]:
    if unknown := [name for name in given or () if name not in known]:
        raise InputError(f"{flag}: unknown name {unknown[0]!r}. Use: {', '.join(known)}.")
    return given or list(known)


def _coherence(arguments: argparse.Namespace, seeds: int) -> str:
    from ..reproduction.coherence import plan
    from ..training.recipe_files import load_settings

    corpora = _chosen("--corpora", arguments.corpora, plan.CORPORA)
    models = _chosen("--models", arguments.models, plan.TITLES)
    trained_on = _chosen("--trained-on", arguments.trained_on, (*PERTURBATIONS, plan.ALL))
    settings = load_settings(plan.CoherenceSettings, arguments.settings)
    if not (cells := list(plan.cells(corpora, models, trained_on, seeds))):
        raise InputError("no experiment fits these flags. Acts are on dailydialog, and turn-head is trained on all.")

    from ..reproduction.coherence.figures import draw_attention, draw_matrix
    from ..reproduction.coherence.run import reproduce_coherence
    from ..reproduction.coherence.tables import coherence_tables
    from ..storage.loading import choose_device

    set_threads(arguments)
    reproduce_coherence(arguments.data, arguments.output, settings, cells, choose_device(arguments.device))
    draw_matrix(arguments.output)
    draw_attention(arguments.output)
    return coherence_tables(arguments.output)


def _weighting(arguments: argparse.Namespace, seeds: int) -> str:
    from ..reproduction.weighting.plan import MODELS, WeightingSettings
    from ..training.recipe_files import load_settings

    if arguments.trained_on:
        raise InputError("--trained-on chooses among the coherence experiments. Use --corpora and --models here.")
    corpora = _chosen("--corpora", arguments.corpora, MODELS)
    models = _chosen("--models", arguments.models, dict.fromkeys(own for corpus in corpora for own in MODELS[corpus]))
    settings = load_settings(WeightingSettings, arguments.settings)

    from ..reproduction.weighting.run import reproduce_weighting
    from ..reproduction.weighting.tables import weighting_tables
    from ..storage.loading import choose_device

    set_threads(arguments)
    device, folder = choose_device(arguments.device), arguments.output
    reproduce_weighting(arguments.data, folder, settings, corpora=corpora, models=models, seeds=seeds, device=device)
    return weighting_tables(folder)


def run(arguments: argparse.Namespace) -> None:
    if not arguments.data.is_dir():
        raise InputError(f"{arguments.data}: no such folder. docs/data.md gives the layout of the data folder.")
    reproduce = _coherence if arguments.method == "coherence" else _weighting
    tables = reproduce(arguments, arguments.seeds or SEEDS[arguments.method])
    with open_text(arguments.output / TABLES_FILE) as stream:
        stream.write(tables)
    print(tables, end="")
