"""The arguments that several commands share."""

import argparse
import math
from collections.abc import Callable

from dataset_scripts.forms.table import list_form_names
from dataset_scripts.options import ReadOptions

from ..storage.shipped import NAMES, PRECISIONS


def number_parser(kind: Callable[[str], float], least: float, most: float = math.inf) -> Callable[[str], float]:
    """Return an argparse type for a number within bounds.

    Args:
        kind: Converts the text, as ``int`` and ``float`` do.
        least: The smallest value allowed.
        most: The largest value allowed.
    """

    def parse(text: str) -> float:
        try:
            value = kind(text)
        except ValueError:
            value = math.nan  # It lies within no bounds, so it gets the same message.
        if not least <= value <= most:
            bounds = f"of at least {least}" if most == math.inf else f"from {least} to {most}"
            noun = "whole number" if kind is int else "number"
            raise argparse.ArgumentTypeError(f"{text!r} is not a {noun} {bounds}")
        return value

    return parse


def parse_encoding(name: str) -> str:
    """Return the name if it is that of a text encoding."""
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise argparse.ArgumentTypeError(f"{name!r} is not a text encoding; try utf-8, utf-16 or cp1252") from None
    return name


def add_inputs(parser: argparse.ArgumentParser, what: str = "") -> None:
    """Add the inputs and the flags that say how to read them. ``what`` opens the help on the inputs."""
    parser.add_argument(
        "inputs",
        nargs="+",
        metavar="INPUT",
        help=f"{what}a file, a folder, a zip, a Hub dataset id, or - for standard input",
    )
    group = parser.add_argument_group("reading")
    group.add_argument(
        "--column",
        metavar="NAME",
        help="the field that holds the dialogue or the reply to take, or a table's column of text",
    )
    group.add_argument("--dialogue-column", metavar="NAME", help="a table's column of dialogue ids")
    group.add_argument("--speaker-column", metavar="NAME", help="a table's column of speakers")
    group.add_argument(
        "--encoding", type=parse_encoding, metavar="NAME", help="the text encoding, where it is not recognised"
    )
    forms = list_form_names()
    group.add_argument(
        "--input-format", choices=forms, metavar="FORM", help=f"overrides the file's name: {', '.join(forms)}"
    )
    group.add_argument(
        "--pause",
        type=number_parser(float, 0),
        default=ReadOptions.pause,
        metavar="SECONDS",
        help="in subtitles, the silence that starts a new dialogue (default: %(default)s)",
    )
    group.add_argument("--skip-invalid", action="store_true", help="report bad records and go on without them")


def add_model(parser: argparse.ArgumentParser, *, role: bool = True) -> None:
    """Add the flags that choose the model and its hardware, and ``--role`` unless ``role`` is false."""
    group = parser.add_argument_group("scoring")
    group.add_argument("--model", metavar="NAME_OR_DIR", help=f"{', '.join(NAMES)}, a trained folder or a Hub id")
    if role:
        group.add_argument("--role", help="count only this side's replies, such as assistant")
    group.add_argument(
        "--precision",
        choices=PRECISIONS,
        default="fp32",
        help="bf16 is faster where the processor has it, and moves the scores a little (default: fp32)",
    )
    add_hardware(group)


def add_hardware(group: argparse._ActionsContainer) -> None:
    """Add ``--device`` and ``--threads``."""
    group.add_argument("--device", help="such as cpu or cuda:1 (default: a GPU when there is one)")
    group.add_argument(
        "--threads", type=number_parser(int, 1, 1024), metavar="N", help="CPU cores to use (default: all)"
    )


def add_ray(parser: argparse.ArgumentParser) -> None:
    """Add ``--ray``."""
    parser.add_argument(
        "--ray",
        nargs="?",
        const="local",
        metavar="ADDRESS",
        help="share the input files among the workers of a Ray cluster (default: start one on this machine)",
    )


def add_pair_settings(parser: argparse.ArgumentParser) -> None:
    """Add the flags that say how dialogues are perturbed."""
    parser.add_argument(
        "--seed", type=number_parser(int, 0), default=0, metavar="N", help="seed of the perturbations (default: 0)"
    )
    parser.add_argument(
        "--min-utterances",
        type=number_parser(int, 2),
        default=2,
        metavar="N",
        help="leave out shorter dialogues (default: 2; the paper's DailyDialog figures use 5)",
    )
    parser.add_argument(
        "--whole-turns", action="store_true", help="move whole speaker turns, as the paper does on Switchboard"
    )
