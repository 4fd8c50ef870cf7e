"""Start a web app in which to paste a conversation."""

import argparse
import os
from importlib.util import find_spec

from dataset_scripts.errors import InputError

from .arguments import add_model, number_parser
from .models import load_scorer


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--port", type=number_parser(int, 1, 65535), metavar="N", help="(default: the first free one from 7860)"
    )
    add_model(parser, role=False)


def run(arguments: argparse.Namespace) -> None:
    if not find_spec("gradio"):
        raise InputError('the demo needs Gradio. Install the extra: pip install ".[demo]" in the clone.')
    os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"
    scorer = load_scorer(arguments)

    from ..integrations.demo import launch

    launch(scorer, server_name="127.0.0.1", server_port=arguments.port, share=False)
