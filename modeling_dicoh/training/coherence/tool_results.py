"""Makes up what a tool might have returned, so that a model learns to read tool results from chats that have none."""

import json
import re
from random import Random

from dataset_scripts.perturbed.perturbations import Replacer, Turns

DETAIL = re.compile(r"\d[\d.:]*\d|\d|(?<=\w )[A-Z]\w+|\w{7,}")  # Numbers, names and long words.
KEYS = ("result", "name", "value", "status", "id", "details", "type", "items", "date", "total", "description")
FEWEST_DETAILS = 2
KEPT_SHARE = 0.8


def add_tool_results(turns: Turns, rate: float, replacer: Replacer | None, rng: Random) -> Turns:
    """Give some replies a tool result that holds most of their new details, among others from elsewhere."""
    changed = list(turns)
    for place in range(1, len(turns)):
        turn = turns[place]
        if rng.random() >= rate or turn.tool_result or turn.rating is not None:
            continue
        details = [detail for detail in DETAIL.findall(turn.text) if detail not in turns[place - 1].text]
        if len(details) < FEWEST_DETAILS:
            continue
        values = [detail for detail in details if rng.random() < KEPT_SHARE]
        if replacer:
            for _ in range(rng.choice((0, 1, 4))):
                values += DETAIL.findall(replacer(rng).text)
        rng.shuffle(values)
        changed[place] = turn._replace(tool_result=json.dumps([{rng.choice(KEYS): value} for value in values]))
    return tuple(changed)
