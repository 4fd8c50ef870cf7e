"""Plans which dialogues each step sees. The seed and the epoch fix the plan, so that a run can resume anywhere."""

import math
from collections.abc import Iterator, Sequence
from random import Random
from typing import NamedTuple

from dataset_scripts.corpora import shorten_name
from dataset_scripts.messages import Turn, is_visible
from dataset_scripts.perturbed.perturbations import Turns

from ..recipe import Recipe
from .corpus import Corpus, Example
from .wrong_replies import SENTENCE_BREAK

MERGED_UTTERANCES = (1, 1, 2, 3, 5, 8)
RATINGS_PER_STEP = 160  # A step that learns from ratings alone needs many, or it is mostly noise.


class Step(NamedTuple):
    """The examples of one batch. They share a corpus, so that a replaced utterance cannot be spotted by its style."""

    corpus: Corpus
    examples: list[Example]


def plan_epoch(corpora: Sequence[Corpus], recipe: Recipe, epoch: int) -> list[Step]:
    """Return the steps of an epoch, with those of all the corpora shuffled together."""
    rng = Random(f"{recipe.seed}/epoch/{epoch}")
    steps: list[Step] = []
    for corpus in corpora:
        # Each pass is batched by itself, so that no batch holds a dialogue twice.
        for indices in _choose_passes(corpus, recipe, epoch):
            examples: list[Example] = []
            for index in indices:
                examples += _cut_examples(corpus, index, recipe, rng)
            rng.shuffle(examples)
            steps += _deal_into_steps(corpus, examples, _choose_batch_size(corpus, recipe))
    rng.shuffle(steps)
    return steps


def _choose_passes(corpus: Corpus, recipe: Recipe, epoch: int) -> list[list[int]]:
    """Return the indices of the dialogues in each of an epoch's passes over a corpus. The last may be partial."""
    size = len(corpus.train)
    passes = recipe.corpus_passes.get(corpus.name) or recipe.corpus_passes.get(shorten_name(corpus.name), 1.0)
    wanted = max(1, round(size * passes))
    # Each epoch takes up where the last left off, so that partial passes cover the corpus evenly.
    order = Random(f"{recipe.seed}/{corpus.name}").sample(range(size), size)
    indices = [order[place % size] for place in range(epoch * wanted, (epoch + 1) * wanted)]
    return [indices[first : first + size] for first in range(0, wanted, size)]


def _choose_batch_size(corpus: Corpus, recipe: Recipe) -> int:
    if corpus.ratings_only:
        return math.ceil(RATINGS_PER_STEP * len(corpus.train) / corpus.rating_count)
    return recipe.dialogues_per_batch


def _deal_into_steps(corpus: Corpus, examples: list[Example], batch_size: int) -> Iterator[Step]:
    """Deal examples into steps of nearly equal size. Merged dialogues differ in style, so they are kept apart."""
    merged = [example for example in examples if example.merged]
    unmerged = [example for example in examples if not example.merged]
    for part in (merged, unmerged):
        count = math.ceil(len(part) / batch_size)
        for start in range(count):
            yield Step(corpus, part[start::count])


def _cut_examples(corpus: Corpus, index: int, recipe: Recipe, rng: Random) -> Iterator[Example]:
    """Cut a dialogue into windows of the recipe's lengths."""
    turns = corpus.train[index]
    # Stored perturbations are of the whole dialogue, and a rating is of a reply after all that came before it.
    if corpus.stored is not None or any(turn.rating is not None for turn in turns):
        yield Example(turns, index)
        return
    merged = len(turns) > max(MERGED_UTTERANCES) and rng.random() < recipe.merged_turns
    if merged:
        turns = _merge_turns(turns, rng)
    elif recipe.split_turns:
        turns = _split_turns(turns, recipe.split_turns, rng)
    start = 0
    while start < len(turns):
        end = len(turns)
        if recipe.window:
            end = start + rng.randint(*sorted(recipe.window))
        if end + 1 >= len(turns):  # A single utterance left over would have no reply to learn from.
            end = len(turns)
        yield Example(turns[start:end], index, opens=start == 0, merged=merged)
        start = end


def _merge_turns(turns: Turns, rng: Random) -> Turns:
    """Join runs of utterances, to get turns as long as an assistant's from corpora of short ones."""
    result = []
    while turns:
        size = rng.choice(MERGED_UTTERANCES)
        run, turns = turns[:size], turns[size:]
        result.append(run[0]._replace(text=" ".join(turn.text for turn in run), speaker=None, act=None))
    return tuple(result)


def _split_turns(turns: Turns, rate: float, rng: Random) -> Turns:
    """Cut some turns in two between sentences, since in most corpora nobody speaks twice in a row."""
    result = []
    for turn in turns:
        gaps = list(SENTENCE_BREAK.finditer(turn.text.strip())) if turn.speaker and rng.random() < rate else []
        if gaps:
            gap, text = rng.choice(gaps), turn.text.strip()
            first, second = text[: gap.start()], text[gap.end() :]
            if is_visible(first) and is_visible(second):
                result += [turn._replace(text=first, act=None), Turn(second, turn.speaker)]
                continue
        result.append(turn)
    return tuple(result)
