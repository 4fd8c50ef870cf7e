"""Show conversations turn by turn, on the terminal, as a web page, or as a sheet to rate."""

import argparse
import shlex
from pathlib import Path
from typing import TYPE_CHECKING

from dataset_scripts.atomic import open_text
from dataset_scripts.errors import InputError
from dataset_scripts.options import ReadOptions

from ..plain_text import escape_controls, to_one_line
from .arguments import add_inputs, add_model, number_parser
from .job import Job, open_job
from .terminal import format_count, format_figure, say

if TYPE_CHECKING:
    from rich.console import Console
    from rich.text import Text

    from ..curation.explanation import ExplainedTurn, Explanation

SHEET_DIALOGUES = 100
DOUBTFUL_SCORE = 0.5
LEAST_TEXT_WIDTH = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--output", type=Path, metavar="FILE", help="NAME.html for a report, or NAME.csv for a sheet to rate"
    )
    parser.add_argument(
        "--show",
        type=number_parser(int, 1),
        metavar="N",
        help="show the N worst (default: on the terminal all, in order; in a report all that break and fit); "
        f"in a sheet, draw N dialogues (default: {SHEET_DIALOGUES})",
    )
    add_inputs(parser)
    add_model(parser)


def _choose_colour(explained: "ExplainedTurn") -> str:
    if explained.is_break:
        return "red"
    if explained.score is None or not explained.counts:
        return "dim"
    if explained.score < DOUBTFUL_SCORE:
        return "yellow"
    return "green"


def _format_message(explained: "ExplainedTurn") -> "Text":
    """Return a turn's speaker and text, and a mark if it is a break or the weakest reply."""
    from rich.text import Text

    turn = explained.turn
    text = Text()
    if turn.speaker:
        text.append(f"{to_one_line(turn.speaker)}: ", "bold")
    text.append(escape_controls(turn.text), "" if turn.spoken else "dim")
    if explained.is_break:
        text.append(f"  <- break: {explained.reason}" if explained.reason else "  <- break", _choose_colour(explained))
    elif explained.is_weakest:
        text.append("  <- weakest reply", _choose_colour(explained))
    return text


def _format_turn(console: "Console", index: int, explained: "ExplainedTurn", act_width: int) -> list["Text"]:
    """Return a turn's lines: its index, score and act in the margin, and the message beside them."""
    from rich.text import Text

    margin = Text.assemble(
        (f"{index:>3}  ", "dim"),
        (f"{format_figure(explained.score):>4}  ", _choose_colour(explained)),
        (to_one_line(explained.act or "").ljust(act_width), "cyan"),
    )
    message = _format_message(explained)
    width = max(console.width - len(margin), LEAST_TEXT_WIDTH)
    rows = message.wrap(console, width) if console.is_terminal else message.split()
    lines = []
    for row in rows:
        lines.append(margin + row)
        margin = Text(" " * len(margin))
    return lines


def _print_explanation(console: "Console", explanation: "Explanation") -> None:
    from rich.text import Text

    result = explanation.result
    lines = [Text(f"{to_one_line(result.id)}: score {format_figure(result.score)}", "bold")]
    lines += [Text(warning, "yellow") for warning in result.warnings]
    act_width = max((len(turn.act) + 2 for turn in explanation.turns if turn.act), default=0)
    for index, explained in enumerate(explanation.turns):
        lines += _format_turn(console, index, explained, act_width)
    console.print(Text("\n").join([*lines, Text()]), soft_wrap=True)


def _print_dialogues(job: Job, show: int | None) -> None:
    """Print the ``show`` worst dialogues, or all of them in order."""
    scored = job.scored_dialogues()

    from rich.console import Console

    from ..curation.explanation import explain
    from ..curation.survey import survey_scores

    console = Console()
    if show:
        scored = iter(survey_scores(scored, show, job.scorer.model.config.threshold).worst)
    for dialogue, result in scored:
        _print_explanation(console, explain(job.scorer, dialogue, result, job.arguments.role))
    say(job.summary())


def _spell_command(arguments: argparse.Namespace) -> str:
    """Return the inputs, and the flags that ``filter`` needs to read and score them in the same way."""
    words = list(arguments.inputs)
    for name in ("role", "model", "column", "dialogue_column", "speaker_column", "encoding", "input_format"):
        if value := getattr(arguments, name):
            words += [f"--{name.replace('_', '-')}", value]
    if arguments.pause != ReadOptions.pause:
        words += ["--pause", str(arguments.pause)]
    if arguments.skip_invalid:
        words.append("--skip-invalid")
    return shlex.join(words)


def _write_report(job: Job, output: Path) -> None:
    scored, arguments = job.scored_dialogues(), job.arguments

    from ..curation.html_report import Request, render_report

    title = ", ".join(Path(source.label).name or source.label for source in job.sources)
    request = Request(title, _spell_command(arguments), arguments.role, arguments.show)
    with open_text(output) as stream:
        report = render_report(job.scorer, scored, request)
        stream.write(report.page)
    shown = "them all" if report.shown == job.total else f"the worst {report.shown:,}"
    say(f"{job.summary()} The report shows {shown}.")
    if report.hidden:
        with_break = report.shown + report.hidden
        say(f"It leaves out {report.hidden:,} that have a break. For all of them, add --show {with_break}.")


def _write_sheet(job: Job, output: Path) -> None:
    if output.exists():
        raise InputError(f"{output}: it exists, and may hold your ratings. Name a new sheet.")
    scored, arguments = job.scored_dialogues(), job.arguments

    from ..curation.rating_sheet import draw_sample, write_sheet
    from ..storage.seen import is_seen, read_seen

    model = job.scorer.model
    seen = read_seen(model) or set()
    size = arguments.show or SHEET_DIALOGUES
    sample = draw_sample(scored, size, model.config.threshold, lambda chat: is_seen(chat, seen))
    not_drawn = {
        "cannot be judged": sample.unjudged,
        "have a message that is too long for a cell": sample.too_long,
        "are among those that the model was trained on": sample.trained_on,
    }
    causes = ", ".join(f"{count:,} {cause}" for cause, count in not_drawn.items() if count)
    if not sample.drawn:
        raise InputError(f"no dialogue can be drawn for rating: {causes}. Give other dialogues.")
    with open_text(output, "utf-8-sig") as stream:  # Without the mark, Excel takes it for another encoding.
        to_rate = write_sheet(stream, sample, arguments.role)
    say(job.summary())
    if causes:
        say(f"Not drawn from: {causes}.")
    if sample.is_all_held_out:
        say("These are all held out from training: evaluate can use this sheet, but train needs one of new dialogues.")
    say(
        f"The sheet has {format_count(len(sample.drawn), 'dialogue')}: {sample.near_count:,} near the threshold, and "
        f'the rest at random. In the {to_rate:,} rows marked "to_rate", set "turn_rating" to 1 (good) or 0 (bad).'
    )


def run(arguments: argparse.Namespace) -> None:
    output = arguments.output
    writers = {".html": _write_report, ".htm": _write_report, ".csv": _write_sheet}
    if output and output.suffix.lower() not in writers:
        raise InputError(f"{output}: name it NAME.html for a report, or NAME.csv for a sheet to rate.")
    with open_job(arguments, output) as job:
        if output:
            writers[output.suffix.lower()](job, output)
        else:
            _print_dialogues(job, arguments.show)
