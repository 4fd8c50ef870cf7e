"""Upload a checkpoint or a folder of pairs to the Hugging Face Hub."""

import argparse

from .terminal import format_count, print_table, say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "source", metavar="DIR", help="a trained folder, a shipped checkpoint's name or a folder of pairs"
    )
    parser.add_argument("repo_id", metavar="REPO_ID", help="owner/name")
    parser.add_argument("--private", action="store_true", help="upload to a private repository")
    parser.add_argument("--space", action="store_true", help="upload the demo, with this checkpoint, as a Space")
    parser.add_argument("--dry-run", action="store_true", help="list the files, and upload nothing")


def run(arguments: argparse.Namespace) -> None:
    from ..hub.push import Destination, push

    destination = Destination(arguments.repo_id, arguments.private, dry_run=arguments.dry_run)
    upload = push(arguments.source, destination, space=arguments.space)
    print_table(("file", "bytes"), [(name, f"{size:,}") for name, size in upload.sizes.items()])
    kind = f"private {upload.repo_type}" if arguments.private else upload.repo_type
    where = f"the {kind} {arguments.repo_id}"
    what = f"{format_count(len(upload.sizes), 'file')} to {where}"
    say(f"Would push {what}." if arguments.dry_run else f"Pushed {what}: {upload.url}")
