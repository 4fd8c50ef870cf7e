"""Show conversations turn by turn, on the terminal or as a web page."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from dataset_scripts.atomic import open_text
from dataset_scripts.errors import InputError

from ..plain_text import escape_controls, to_one_line
from .arguments import add_inputs, add_model, number_parser
from .job import Job, open_job
from .terminal import format_figure, say

if TYPE_CHECKING:
    from rich.console import Console
    from rich.text import Text

    from ..curation.explanation import ExplainedTurn, Explanation

REPORT_DIALOGUES = 200
DOUBTFUL_SCORE = 0.5
LEAST_TEXT_WIDTH = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", type=Path, metavar="REPORT.html", help="write one self-contained page")
    parser.add_argument(
        "--show",
        type=number_parser(int, 1),
        metavar="N",
        help=f"show only the N worst (default: {REPORT_DIALOGUES} in a page; all, in order, on the terminal)",
    )
    add_inputs(parser)
    add_model(parser)


def _choose_colour(explained: "ExplainedTurn") -> str:
    if explained.is_break:
        return "red"
    if explained.score is None:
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

    from ..curation.explanation import explain, survey_scores

    console = Console()
    if show:
        scored = iter(survey_scores(scored, show).worst)
    for dialogue, result in scored:
        _print_explanation(console, explain(job.scorer, dialogue, result))
    say(job.summary())


def _write_report(job: Job, output: Path, show: int, role: str | None) -> None:
    """Write a page with the distribution of scores and at most the ``show`` worst dialogues."""
    scored = job.scored_dialogues()

    from ..curation.explanation import survey_scores
    from ..curation.html_report import render_report

    title = ", ".join(Path(source.label).name or source.label for source in job.sources)
    with open_text(output) as stream:
        page, shown = render_report(job.scorer, survey_scores(scored, show), title, role)
        stream.write(page)
    say(f"{job.summary()} The report shows the worst {shown:,}.")


def run(arguments: argparse.Namespace) -> None:
    output = arguments.output
    if output and output.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{output}: the report is a web page. Name it NAME.html.")
    with open_job(arguments, output) as job:
        if output:
            _write_report(job, output, arguments.show or REPORT_DIALOGUES, arguments.role)
        else:
            _print_dialogues(job, arguments.show)
