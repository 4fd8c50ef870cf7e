"""Train a model on dialogues or on a folder of pairs."""

import argparse
import logging
import os
from dataclasses import replace
from pathlib import Path

from dataset_scripts.perturbed.perturbations import PERTURBATIONS

from .arguments import add_hardware, add_inputs, number_parser
from .job import open_job
from .models import set_threads
from .terminal import say

logger = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="DIR", help="a new folder for the checkpoint"
    )
    parser.add_argument(
        "--recipe",
        metavar="NAME_OR_FILE",
        help="turn (the default), fine-tune (the default with --model), default, commercial, accurate, large, "
        "multilingual, dailydialog, swaps, s-dicoh, m-dicoh, s-dicoh-switchboard, m-dicoh-switchboard, "
        "weighting (the default with --good), weighting-published, dual-encoder, dual-encoder-published, "
        "or a YAML file",
    )
    parser.add_argument(
        "--good",
        action="append",
        metavar="INPUT",
        help="train a weighting model to tell these examples from the noisy INPUT; may be repeated",
    )
    parser.add_argument("--resume", action="store_true", help="go on with the unfinished run in DIR")
    parser.add_argument("--model", metavar="NAME_OR_DIR", help="start from this checkpoint")
    parser.add_argument("--vectors", metavar="FILE", help="a GloVe text file (default: the vectors that ship)")
    parser.add_argument("--epochs", type=number_parser(int, 1), metavar="N", help="overrides the recipe")
    parser.add_argument("--seed", type=number_parser(int, 0), metavar="N", help="overrides the recipe")
    parser.add_argument(
        "--perturbation", action="append", choices=PERTURBATIONS, help="overrides the recipe; may be repeated"
    )
    parser.add_argument("--precision", choices=("fp32", "fp16", "bf16"), help="(default: fp32)")
    parser.add_argument("--tracker", metavar="NAME", help="an Accelerate tracker, such as tensorboard")
    parser.add_argument("--push-to-hub", metavar="REPO_ID", help="upload the finished checkpoint")
    parser.add_argument("--private", action="store_true", help="with --push-to-hub, to a private repository")
    add_hardware(parser)
    add_inputs(parser, "one for each corpus: a folder of pairs, ")


def run(arguments: argparse.Namespace) -> None:
    with open_job(arguments) as job:
        from ..hub.push import Destination, push
        from ..training.run import train

        destination = Destination(arguments.push_to_hub, arguments.private)
        if arguments.push_to_hub:
            destination.check()
        set_threads(arguments)
        settings = {"epochs": arguments.epochs, "seed": arguments.seed, "perturbations": arguments.perturbation}
        train(
            job.sources,
            arguments.output,
            recipe=arguments.recipe,
            model=arguments.model,
            good=arguments.good,
            vectors=arguments.vectors,
            precision=arguments.precision,
            device=arguments.device,
            tracker=arguments.tracker,
            resume=arguments.resume,
            read_options=replace(job.options, on_read=logger.info),  # At once, and not after hours of training.
            **{name: value for name, value in settings.items() if value is not None},
        )
    if arguments.push_to_hub and os.environ.get("RANK", "0") == "0":
        say(f"Pushed: {push(arguments.output, destination).url}")
