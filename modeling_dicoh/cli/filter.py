"""Keep the conversations that have no break, in the file's own format."""

import argparse
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from dataset_scripts.errors import InputError
from dataset_scripts.reading import list_names, quote

from .arguments import add_inputs, add_model, add_ray, number_parser
from .job import Job, open_job
from .terminal import format_count, print_table, say

if TYPE_CHECKING:
    from ..curation.filtering import FilterSummary
    from ..curation.salvaging import SalvageSummary
    from ..scoring.batching import Scoring


def parse_share(text: str) -> float:
    return float(text[:-1]) / 100 if text.endswith("%") else float(text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="KEPT", help="NAME.jsonl asks for JSON Lines"
    )
    parser.add_argument("--rejects", type=Path, metavar="FILE", help="write the rejected dialogues here")
    parser.add_argument("--scores", metavar="FILE", help="use what dicoh score wrote for this input, and no model")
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
    ways = parser.add_argument_group("saving the good part", "these go by the breaks, or by --min-turn-score")
    way = ways.add_mutually_exclusive_group()
    way.add_argument(
        "--trim", action="store_true", help="cut each dialogue before its first break and the request that it answered"
    )
    way.add_argument("--mask", action="store_true", help='keep each dialogue, with "weight": 0 on its broken messages')
    add_inputs(parser)
    add_model(parser)
    add_ray(parser)


def _print_unjudged(no_score: int, unknown_words: int, are_rejected: bool) -> None:
    if no_score or unknown_words:
        say(
            f"{'Rejected' if are_rejected else 'Kept'} without judging: "
            f"{no_score:,} with no score, {unknown_words:,} with mostly unknown words."
        )


def _print_reasons(by_reason: list[tuple[str | None, int, int]]) -> None:
    if by_reason:
        counts = [(reason or "not known", f"{first:,}", f"{every:,}") for reason, first, every in by_reason]
        print_table(("reason", "dialogues, by first break", "breaks"), counts, sys.stderr)


def _print_filter_summary(summary: "FilterSummary", arguments: argparse.Namespace) -> None:
    read = format_count(summary.kept + summary.rejected, "dialogue")
    say(f"Kept {summary.kept:,} of {read}; rejected {summary.rejected:,}.")
    _print_unjudged(summary.no_score, summary.unknown_words, arguments.reject_unjudged)
    _print_reasons(summary.by_reason)
    rows = []
    for band, total, rejected in summary.by_length:
        rows.append((band, f"{total:,}", f"{rejected:,}", f"{rejected / total:.0%}"))
    print_table(("utterances", "dialogues", "rejected", "share"), rows, sys.stderr)


def _print_salvage_summary(summary: "SalvageSummary", arguments: argparse.Namespace) -> None:
    read = format_count(summary.whole + summary.changed + summary.rejected, "dialogue")
    change = "trimmed" if arguments.trim else "masked in part"
    say(f"Of {read}: {summary.whole:,} kept whole, {summary.changed:,} {change}, {summary.rejected:,} rejected.")
    total = summary.kept_replies + summary.broken_replies + summary.lost_replies
    say(
        f"Of {total:,} {'reply' if total == 1 else 'replies'}{f' by {arguments.role}' if arguments.role else ''}: "
        f"{summary.kept_replies:,} kept, {summary.broken_replies:,} broken and {'cut' if arguments.trim else 'masked'}"
        + (f", {summary.lost_replies:,} others lost." if arguments.trim or summary.lost_replies else ".")
    )
    _print_unjudged(summary.no_score, summary.unknown_words, arguments.reject_unjudged)
    if summary.cut_lists:
        say(f"Cut in step with the messages: {list_names(quote(summary.cut_lists))}.")
    if summary.uncut_lists:
        say(f"Not cut, as only some records have one entry for each message: {list_names(quote(summary.uncut_lists))}.")
    if summary.wholly_masked:
        say(f"No reply is left to train on in {format_count(summary.wholly_masked, 'dialogue')}.")
    if others := summary.other_than_assistant:
        say(f"Broken replies that are not the assistant's: {others:,}. To leave those alone, add --role assistant.")
    _print_reasons(summary.list_reasons())


@contextmanager
def _choose_scoring(job: Job, *, needs_same_role: bool) -> Iterator["Scoring"]:
    """Yield the model's way to score or, with ``--scores``, the file's."""
    arguments = job.arguments
    if arguments.scores is None:
        yield job.score
        return
    from dataset_scripts.inputs import resolve_inputs
    from dataset_scripts.output_checks import check_outputs

    from ..curation.stored_scores import StoredScores

    with resolve_inputs([arguments.scores]) as (scores,):
        if scores.on_hub or scores.entry.is_dir():
            raise InputError(f"{arguments.scores}: not a file. Give --scores a file that dicoh score wrote.")
        check_outputs([path for path in (arguments.output, arguments.rejects) if path], [scores], may_be_folders=True)
        stored = StoredScores(scores, job.sources, arguments.role, needs_same_role=needs_same_role)
        yield lambda dialogues: job.tally(stored.stream(dialogues))


def run(arguments: argparse.Namespace) -> None:
    salvages = arguments.trim or arguments.mask
    if salvages and not (arguments.min_score is None and arguments.keep is None):
        raise InputError("--trim and --mask need to know which replies fail. Give --min-turn-score, or no rule.")
    if arguments.scores is not None and (arguments.model or arguments.ray or arguments.precision != "fp32"):
        raise InputError("--scores takes the place of a model. Leave out --model, --precision and --ray.")
    kept, rejects = arguments.output, arguments.rejects
    with (
        open_job(arguments, kept, rejects, may_be_folders=True, may_equal_input=not salvages) as job,
        _choose_scoring(job, needs_same_role=salvages) as score,
    ):
        from ..curation.filtering import Rule, filter_dialogues
        from ..curation.salvaging import Salvage

        rule = Rule(arguments.min_score, arguments.min_turn_score, arguments.keep, arguments.reject_unjudged)
        if salvages:
            salvage = Salvage(rule, arguments.role, kept, rejects, job.options, trim=arguments.trim)
            _print_salvage_summary(salvage.run(score, job.sources), arguments)
        else:
            _print_filter_summary(filter_dialogues(score, job.sources, rule, kept, rejects, job.options), arguments)
        say(f"Scores: {arguments.scores}." if arguments.scores else job.describe_model())
