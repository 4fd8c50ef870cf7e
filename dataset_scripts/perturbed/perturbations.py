"""The four ways in which the DiCoh paper makes a dialogue less coherent."""

from collections.abc import Callable, Sequence
from itertools import chain, groupby
from random import Random

from ..dialogue import texts
from ..errors import InputError
from ..messages import Turn

PERTURBATIONS = ("uo", "ui", "ur", "euo")
PER_DIALOGUE = 20
# Drawing stops after this many repeats in a row. With under 20 perturbations to find, that misses one in 10^6 runs.
PATIENCE = 300

Turns = tuple[Turn, ...]
Replacer = Callable[[Random], Turn]


def _shuffle(units: list[Turns], places: Sequence[int], rng: Random) -> list[Turns]:
    result = units.copy()
    for place, source in zip(places, rng.sample(places, len(places)), strict=True):
        result[place] = units[source]
    return result


def _move_one(units: list[Turns], rng: Random) -> list[Turns]:
    source, target = rng.sample(range(len(units)), 2)
    result = units.copy()
    result.insert(target, result.pop(source))
    return result


def _group_places_by_speaker(units: list[Turns]) -> list[list[int]]:
    """Return the places of each speaker who has more than one, and so can be shuffled."""
    places: dict[str | int, list[int]] = {}
    for place, unit in enumerate(units):
        # Where speakers are not named, two of them alternate.
        places.setdefault(unit[0].speaker or place % 2, []).append(place)
    return [speaker_places for speaker_places in places.values() if len(speaker_places) > 1]


def perturb(
    original: Sequence[Turn],
    perturbation: str,
    rng: Random,
    *,
    count: int = PER_DIALOGUE,
    replacer: Replacer | None = None,
    whole_turns: bool = False,
) -> list[Turns]:
    """Draw up to ``count`` perturbations whose texts differ from the original and from each other.

    Args:
        original: The utterances in their true order.
        perturbation: ``uo`` shuffles all, ``ui`` moves one, ``ur`` replaces one, ``euo`` shuffles one speaker's.
        rng: The only source of randomness.
        count: How many to draw. A short dialogue has fewer.
        replacer: Draws an utterance of another dialogue. Without it, ``ur`` gives nothing.
        whole_turns: Move a speaker's consecutive utterances together, as the authors do on Switchboard.

    Example:
        >>> [texts(turns) for turns in perturb([Turn("Tea?"), Turn("Please.")], "uo", Random(0))]
        [('Please.', 'Tea?')]
    """
    if perturbation not in PERTURBATIONS:
        raise InputError(f"unknown perturbation {perturbation!r}. Use one of: {', '.join(PERTURBATIONS)}.")
    units: list[Turns] = [(turn,) for turn in original]  # The turns of a unit stay together.
    if whole_turns and perturbation != "ur" and all(turn.speaker for turn in original):
        units = [tuple(run) for _, run in groupby(original, key=lambda turn: turn.speaker)]
    by_speaker = _group_places_by_speaker(units) if perturbation == "euo" else []
    if len(units) < 2 or (perturbation == "euo" and not by_speaker) or (perturbation == "ur" and not replacer):
        return []

    def draw() -> list[Turns]:
        if perturbation == "uo":
            return _shuffle(units, range(len(units)), rng)
        if perturbation == "euo":
            return _shuffle(units, rng.choice(by_speaker), rng)
        if perturbation == "ui":
            return _move_one(units, rng)
        assert replacer is not None
        place = rng.randrange(len(units))
        replacement = replacer(rng)._replace(speaker=original[place].speaker)
        return [*units[:place], (replacement,), *units[place + 1 :]]

    seen = {texts(original)}
    found: list[Turns] = []
    repeats = 0
    while len(found) < count and repeats < PATIENCE:
        candidate = tuple(chain.from_iterable(draw()))
        candidate_texts = texts(candidate)
        if candidate_texts in seen:
            repeats += 1
        else:
            seen.add(candidate_texts)
            found.append(candidate)
            repeats = 0
    return found


def keep_setting(original: Turns, perturbed: Turns) -> Turns:
    """Put a perturbation's texts and acts among the original's speakers and tool results.

    Speakers that moved with their words would give a shuffle away to a model that reads them.
    """
    turns = []
    for setting, turn in zip(original, perturbed, strict=True):
        turns.append(Turn(turn.text, setting.speaker, turn.act, tool_result=setting.tool_result))
    return tuple(turns)


class ReplacementPool:
    """The utterances of a set of dialogues, from which ``ur`` draws."""

    def __init__(self, dialogues: Sequence[Sequence[Turn]]) -> None:
        self._turns: list[Turn] = []
        self._spans: list[tuple[int, int]] = []
        for dialogue in dialogues:
            self._spans.append((len(self._turns), len(dialogue)))
            self._turns.extend(dialogue)

    def without(self, index: int) -> Replacer | None:
        """Return a replacer that draws evenly from the dialogues other than ``index``, or ``None`` without any."""
        start, length = self._spans[index]
        others = len(self._turns) - length

        def draw(rng: Random) -> Turn:
            position = rng.randrange(others)
            if position >= start:
                position += length
            return self._turns[position]

        return draw if others else None
