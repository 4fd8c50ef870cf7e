"""Write a dataset of original and perturbed dialogues."""

import argparse
from itertools import chain
from pathlib import Path

from .arguments import add_inputs, add_pair_settings
from .job import open_job
from .terminal import format_count, print_table, say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="DIR", help="a new folder, or earlier pairs"
    )
    add_pair_settings(parser)
    add_inputs(parser, "one for each corpus: ")


def run(arguments: argparse.Namespace) -> None:
    from dataset_scripts.corpora import read_corpora
    from dataset_scripts.perturbed.folder import write_pairs
    from dataset_scripts.splits import SPLITS

    least = arguments.min_utterances
    with open_job(arguments, arguments.output, may_be_folders=True) as job:
        corpora = read_corpora(job.sources, job.options)
        manifest = write_pairs(
            corpora, arguments.output, seed=arguments.seed, min_utterances=least, whole_turns=arguments.whole_turns
        )
        rows = []
        for kind, splits in manifest["configs"].items():
            counts = {split: f"{entry['pairs']:,}" for split, entry in splits.items()}
            rows.append([kind, *(counts.get(split, "-") for split in SPLITS)])
        print_table(("pairs", *SPLITS), rows)
        if short := sum(len(dialogue.utterances) < least for dialogue in chain(*corpora.values())):
            say(f"Left out {format_count(short, 'dialogue')} of fewer than {least} utterances.")
