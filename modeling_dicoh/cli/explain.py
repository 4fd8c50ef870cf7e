"""Show conversations turn by turn, on the terminal or as a web page."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from dataset_scripts.atomic import open_text
from dataset_scripts.errors import InputError

from ..plain_text import escape_controls, to_one_line
from .arguments import add_inputs, add_model, number_parser
from .job import open_job
from .terminal import format_figure, say

if TYPE_CHECKING:
    from rich.console import Console

    from ..curation.explanation import Explanation

REPORT_DIALOGUES = 200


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


def show(console: "Console", explanation: "Explanation") -> None:
    from rich.text import Text

    result = explanation.result
    lines = [Text(f"{to_one_line(result.id)}: score {format_figure(result.score)}", "bold")]
    lines += [Text(warning, "yellow") for warning in result.warnings]
    act_width = max((len(own.act) + 2 for own in explanation.turns if own.act), default=0)
    for index, own in enumerate(explanation.turns):
        colour = "dim" if own.score is None else "red" if own.is_break else "yellow" if own.score < 0.5 else "green"
        margin = Text.assemble(
            (f"{index:>3}  ", "dim"),
            (f"{format_figure(own.score):>4}  ", colour),
            (to_one_line(own.act or "").ljust(act_width), "cyan"),
        )
        text = Text.assemble(
            (f"{to_one_line(own.turn.speaker)}: " if own.turn.speaker else "", "bold"),
            (escape_controls(own.turn.text), "" if own.turn.spoken else "dim"),
            ("  <- break" if own.is_break else "  <- weakest reply" if own.is_weakest else "", colour),
        )
        wrapped = text.wrap(console, max(console.width - len(margin), 20)) if console.is_terminal else text.split()
        lines += [(Text(" " * len(margin)) if row else margin) + line for row, line in enumerate(wrapped)]
    console.print(Text("\n").join([*lines, Text()]), soft_wrap=True)


def run(arguments: argparse.Namespace) -> None:
    output, role = arguments.output, arguments.role
    if output and output.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{output}: the report is a web page. Name it NAME.html.")
    with open_job(arguments, output) as job:
        scored = job.scored_dialogues()

        from rich.console import Console

        from ..curation.explanation import explain, survey_scores
        from ..curation.html_report import render_report

        if output:
            with open_text(output) as stream:
                title = ", ".join(Path(source.label).name or source.label for source in job.sources)
                page, shown = render_report(
                    job.scorer, survey_scores(scored, arguments.show or REPORT_DIALOGUES), title, role
                )
                stream.write(page)
            say(f"{job.summary()} The report shows the worst {shown:,}.")
            return
        console = Console()
        for dialogue, result in survey_scores(scored, arguments.show).worst if arguments.show else scored:
            show(console, explain(job.scorer, dialogue, result, role))
        say(job.summary())
