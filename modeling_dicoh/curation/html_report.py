"""Renders one self-contained page: the distribution of scores, then the worst dialogues turn by turn."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup

from dataset_scripts.dialogue import Dialogue

from ..plain_text import escape_controls
from ..scoring.scorer import Scorer
from .explanation import Explanation, Survey, explain

TEMPLATE = Path(__file__).with_name("report.html.jinja")
# The page holds whole dialogues only, and stops adding them after this much text, so that it opens quickly.
MAX_CHARACTERS = 1_000_000


def render_report(scorer: Scorer, survey: Survey, title: str, role: str | None) -> tuple[str, int]:
    """Return the page, and the number of dialogues that it shows.

    Args:
        scorer: The scorer that gave the survey's scores.
        survey: The distribution of the scores, and the dialogues to show.
        title: The name of the input, for the heading.
        role: The side whose replies were counted.
    """
    explanations: list[Explanation] = []
    size = 0
    for dialogue, result in survey.worst:
        if size > MAX_CHARACTERS:
            break
        explanations.append(explain(scorer, dialogue, result))
        size += sum(len(turn.text) for turn in dialogue.turns)
    return _render_page(title, explanations, survey, role, scorer.model.config.threshold), len(explanations)


def render_side_by_side(scorers: Mapping[str, Scorer], dialogue: Dialogue, title: str) -> str:
    """Return a page that shows one dialogue as each of the named models sees it."""
    explanations = []
    for name, scorer in scorers.items():
        (result,) = scorer.score([dialogue])
        explanations.append(explain(scorer, dialogue, replace(result, id=name)))
    return _render_page(title, explanations)


def _escape_unless_markup(value: object) -> str:
    return value if isinstance(value, Markup) else escape_controls(value)


def _has_word_attention(explanation: Explanation) -> bool:
    return any(share for turn in explanation.turns for _, share in turn.pieces)


def _render_page(
    title: str,
    explanations: list[Explanation],
    survey: Survey | None = None,
    role: str | None = None,
    threshold: float | None = None,
) -> str:
    environment = Environment(
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        finalize=_escape_unless_markup,
    )
    return environment.from_string(TEMPLATE.read_text(encoding="utf-8")).render(
        title=title,
        role=role,
        survey=survey,
        explanations=explanations,
        has_turn_scores=any(explanation.result.turn_scores is not None for explanation in explanations),
        has_attention=any(map(_has_word_attention, explanations)),
        threshold=threshold,
    )
