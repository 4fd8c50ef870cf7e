"""Renders pages with no scripts and no outside files: the report, and dialogues turn by turn."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from dataset_scripts.dialogue import Dialogue
from dataset_scripts.forms.table import get_output_format

from ..plain_text import escape_controls
from ..scoring.result import DialogueScore
from ..scoring.scorer import Scorer
from .explanation import Explanation, Pieces, explain
from .filtering import list_breaks
from .survey import THRESHOLDS, Scored, Survey, survey_scores

TEMPLATES = Path(__file__).with_name("templates")
# Unless a number is asked for, the page has all the dialogues that break, and the weakest others to make up the fewest.
FEWEST_DIALOGUES, MOST_DIALOGUES = 200, 2000
MAX_CHARACTERS = 2_000_000  # It then stops after this much text, so that it opens quickly.
# A long turn shows its opening and its end, where a cut-off reply gives itself away.
HEAD, TAIL, LEAST_FOLDED = 300, 150, 250
LINE_WIDTH = 50  # A line end takes up as much room as so many characters.


class Request(NamedTuple):
    """What a report is of."""

    title: str
    arguments: str  # For the command that it suggests: the inputs, and the flags that read and scored them.
    role: str | None = None
    show: int | None = None


class Report(NamedTuple):
    page: str
    shown: int
    hidden: int  # The number of dialogues that have a break, and are not shown.


def render_report(scorer: Scorer, scored: Iterable[tuple[Dialogue, DialogueScore]], request: Request) -> Report:
    """Return the page that says what filtering would lose, and shows the worst dialogues.

    Args:
        scorer: The scorer that gives the results.
        scored: Each dialogue of the input, with its result.
        request: The title, and how the results came about.
    """
    config = scorer.model.config
    survey = survey_scores(scored, request.show or MOST_DIALOGUES, config.threshold)
    worst = survey.worst if request.show else _choose_dialogues(survey)

    def explain_all(entries: Iterable[Scored]) -> list[Explanation]:
        return [explain(scorer, dialogue, result, request.role) for dialogue, result in entries]

    hidden = survey.with_break - sum(bool(list_breaks(result)) for _, result in worst)
    page = _render(
        "report.html.jinja",
        request=request,
        survey=survey,
        thresholds=THRESHOLDS,
        explanations=explain_all(worst),
        just_below=explain_all(survey.just_below),
        just_above=explain_all(survey.just_above),
        hidden=hidden,
        has_turn_scores=config.has_turn_scores,
        kept=_name_output([dialogue for dialogue, _ in worst]),
    )
    return Report(page, len(worst), hidden)


def render_dialogues(explanations: list[Explanation]) -> str:
    """Return some dialogues turn by turn, with their styles, to go inside another page."""
    return _render("fragment.html.jinja", explanations=explanations)


def render_side_by_side(scorers: Mapping[str, Scorer], dialogue: Dialogue, title: str) -> str:
    """Return a page that shows one dialogue as each of the named models sees it."""
    explanations = []
    for name, scorer in scorers.items():
        (result,) = scorer.score([dialogue])
        explanations.append(explain(scorer, dialogue, replace(result, id=name)))
    return _render("side-by-side.html.jinja", title=title, explanations=explanations)


def _choose_dialogues(survey: Survey) -> list[Scored]:
    chosen, size = [], 0
    for entry in survey.worst[: max(survey.with_break, FEWEST_DIALOGUES)]:
        if size > MAX_CHARACTERS:
            break
        chosen.append(entry)
        size += sum(len(turn.text) for turn in entry.dialogue.turns)
    return chosen


def _name_output(dialogues: list[Dialogue]) -> str:
    """Return a name that ``filter`` accepts for these dialogues: of their own form, if they are from one file."""
    kinds = {dialogue.origin and (dialogue.origin.form, id(dialogue.origin.layout)) for dialogue in dialogues}
    first = dialogues[0].origin
    if len(kinds) == 1 and first and first.form:
        return f"kept{get_output_format(first.form).suffixes[0]}"
    return "kept.jsonl"


def _count_fitting(text: str, room: int) -> int:
    """Return how many of a text's first characters take up no more than ``room``."""
    for count, letter in enumerate(text):
        room -= LINE_WIDTH if letter == "\n" else 1
        if room < 0:
            return count
    return len(text)


def _fold(pieces: Pieces) -> tuple[Pieces, Pieces, Pieces]:
    """Return a turn's opening, the middle that is folded away, and its end. A short turn is all opening."""
    text = "".join(piece for piece, _ in pieces)
    if _count_fitting(text, HEAD + LEAST_FOLDED + TAIL) == len(text):
        return pieces, [], []
    start, end = _count_fitting(text, HEAD), len(text) - _count_fitting(text[::-1], TAIL)
    # At spaces, if there are any nearby.
    start = max(text.rfind(" ", max(start - 20, 0), start), 0) or start
    end = text.find(" ", end, end + 20) + 1 or end
    return _slice_pieces(pieces, 0, start), _slice_pieces(pieces, start, end), _slice_pieces(pieces, end, len(text))


def _slice_pieces(pieces: Pieces, start: int, end: int) -> Pieces:
    sliced, offset = [], 0
    for piece, share in pieces:
        if part := piece[max(start - offset, 0) : max(end - offset, 0)]:
            sliced.append((part, share))
        offset += len(piece)
    return sliced


def _escape_unless_markup(value: object) -> str:
    return value if isinstance(value, Markup) else escape_controls(value)


@cache
def _make_environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        finalize=_escape_unless_markup,
    )
    environment.filters.update(fold=_fold, number="{:,}".format)
    return environment


def _render(template: str, **values: Any) -> str:
    return _make_environment().get_template(template).render(**values)
