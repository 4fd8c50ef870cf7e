"""The ``dicoh`` command. Torch and transformers are imported only once a command runs."""

import argparse
import gc
import os
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

from dataset_scripts.errors import InputError

from .. import __version__
from . import compare, demo, evaluate, explain, filter, pairs, push, reproduce, score, train, weigh
from .failures import describe_failure
from .terminal import configure_logging, say

COMMANDS = (score, explain, filter, compare, weigh, pairs, train, evaluate, reproduce, push, demo)


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="dicoh",
        description="Tell which conversations are coherent, and where the others break.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"dicoh {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for command in COMMANDS:
        name = command.__name__.rpartition(".")[2]
        command_parser = commands.add_parser(
            name, help=command.__doc__, description=command.__doc__, allow_abbrev=False
        )
        command.add_arguments(command_parser)
        command_parser.set_defaults(run=command.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    arguments = build_parser().parse_args(argv)
    configure_logging()
    # As an exception, so that partial output is cleared away.
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        arguments.run(arguments)
        sys.stdout.flush()
    except InputError as error:
        say(f"dicoh: {error}")
        return 1
    except BrokenPipeError:
        # The reader, such as `head`, has had enough. Python would complain again when it flushes on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (OSError, MemoryError, RuntimeError) as error:
        message = describe_failure(error)
        if message is None:
            raise
        say(f"dicoh: {message}")
        return 1
    except KeyboardInterrupt:
        say("dicoh: interrupted.")
        return 130
    finally:
        signal.signal(signal.SIGTERM, previous)
    return 0


def script() -> NoReturn:
    """Run the command as a whole process."""
    # Importing torch and transformers makes a million lasting objects. Searching them for cycles, again and again
    # and once more on exit, takes a fifth of a short run.
    gc.set_threshold(200_000)
    status = main()
    gc.freeze()
    sys.exit(status)
