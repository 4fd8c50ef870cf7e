"""One self-contained page: the distribution of scores, then the worst dialogues turn by turn."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup

from dataset_scripts.dialogue import Dialogue

from ..plain_text import escape_controls
from ..scoring.scorer import Scorer
from ..storage.shipped import RECOMMENDED_TURN_SCORE
from .explanation import Explanation, Survey, explain

TEMPLATE = Path(__file__).with_name("report.html.jinja")
# The page holds whole dialogues only, and stops adding them after this much text, so that it opens quickly.
MAX_CHARACTERS = 1_000_000


def render_report(scorer: Scorer, found: Survey, title: str, role: str | None) -> tuple[str, int]:
    """The page, and the number of dialogues that it shows."""
    explanations: list[Explanation] = []
    size = 0
    for dialogue, result in found.worst:
        if size > MAX_CHARACTERS:
            break
        explanations.append(explain(scorer, dialogue, result, role))
        size += sum(len(turn.text) for turn in dialogue.turns)
    return _page(title, explanations, found, role), len(explanations)


def render_side_by_side(scorers: Mapping[str, Scorer], dialogue: Dialogue, title: str) -> str:
    """A page with one dialogue as each of the named models sees it."""
    explanations = [
        explain(scorer, dialogue, replace(scorer.score([dialogue])[0], id=name)) for name, scorer in scorers.items()
    ]
    return _page(title, explanations, None, None)


def _page(title: str, explanations: list[Explanation], found: Survey | None, role: str | None) -> str:
    environment = Environment(
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        finalize=lambda value: value if isinstance(value, Markup) else escape_controls(value),
    )
    return environment.from_string(TEMPLATE.read_text(encoding="utf-8")).render(
        title=title,
        role=role,
        survey=found,
        explanations=explanations,
        has_turn_scores=any(own.result.turn_scores is not None for own in explanations),
        has_attention=any(weight for own in explanations for turn in own.turns for _, weight in turn.pieces),
        threshold=RECOMMENDED_TURN_SCORE,
    )
