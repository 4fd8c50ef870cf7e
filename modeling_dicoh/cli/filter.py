"""Keep the conversations that have no break, in the file's own format."""

import argparse
import sys
from pathlib import Path

from .arguments import add_inputs, add_model, add_ray, number_parser
from .job import open_job
from .terminal import format_count, print_table, say


def parse_share(text: str) -> float:
    return float(text[:-1]) / 100 if text.endswith("%") else float(text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="KEPT", help="NAME.jsonl asks for JSON Lines"
    )
    parser.add_argument("--rejects", type=Path, metavar="FILE", help="write the rejected dialogues here")
    rules = parser.add_argument_group("rules", "without one, the dialogues that have a break are rejected")
    rule = rules.add_mutually_exclusive_group()
    rule.add_argument(
        "--min-score", type=number_parser(float, 0, 1), metavar="X", help="keep dialogues that score at least X"
    )
    rule.add_argument(
        "--min-turn-score",
        type=number_parser(float, 0, 1),
        metavar="X",
        help="keep dialogues whose weakest reply scores at least X (0.1 rejects only plain breaks)",
    )
    rule.add_argument(
        "--keep", type=number_parser(parse_share, 0, 1), metavar="SHARE", help="keep this best share, as 0.8 or 80%%"
    )
    parser.add_argument(
        "--reject-unjudged", action="store_true", help="also reject dialogues with no score or mostly unknown words"
    )
    add_inputs(parser)
    add_model(parser)
    add_ray(parser)


def run(arguments: argparse.Namespace) -> None:
    with open_job(arguments, arguments.output, arguments.rejects, may_be_folders=True, may_equal_input=True) as job:
        from ..curation.filtering import Rule, filter_dialogues

        rule = Rule(arguments.min_score, arguments.min_turn_score, arguments.keep, arguments.reject_unjudged)
        summary = filter_dialogues(job.score, job.sources, rule, arguments.output, arguments.rejects, job.options)
        read = format_count(summary.kept + summary.rejected, "dialogue")
        say(f"Kept {summary.kept:,} of {read}; rejected {summary.rejected:,}.")
        if summary.no_score or summary.unknown_words:
            say(
                f"{'Rejected' if rule.reject_unjudged else 'Kept'} without judging: "
                f"{summary.no_score:,} with no score, {summary.unknown_words:,} with mostly unknown words."
            )
        if summary.by_reason:
            counts = [(reason or "not known", f"{first:,}", f"{every:,}") for reason, first, every in summary.by_reason]
            print_table(("reason", "dialogues, by first break", "breaks"), counts, sys.stderr)
        rows = []
        for band, total, rejected in summary.by_length:
            rows.append((band, f"{total:,}", f"{rejected:,}", f"{rejected / total:.0%}"))
        print_table(("utterances", "dialogues", "rejected", "share"), rows, sys.stderr)
