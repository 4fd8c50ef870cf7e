"""Which dialogues each step of an epoch sees. A function of the seed alone, so that a run can resume anywhere."""

from collections.abc import Iterator, Sequence
from random import Random
from typing import NamedTuple

from dataset_scripts.perturbed.perturbations import Turns

from ..recipe import Recipe
from .corpus import Corpus, Example

MERGED_UTTERANCES = (1, 1, 2, 3, 5, 8)


class Step(NamedTuple):
    """The examples of one batch. They share a corpus, so that a replaced utterance cannot be spotted by its style."""

    corpus: Corpus
    examples: list[Example]


def plan_epoch(corpora: Sequence[Corpus], recipe: Recipe, epoch: int) -> list[Step]:
    rng = Random(f"{recipe.seed}/epoch/{epoch}")
    steps = []
    for corpus in corpora:
        size = len(corpus.train)
        wanted = max(1, round(size * recipe.corpus_passes.get(corpus.name, 1.0)))
        # Each epoch takes up where the last left off, so that partial passes cover the corpus evenly.
        order = Random(f"{recipe.seed}/{corpus.name}").sample(range(size), size)
        indices = [order[place % size] for place in range(epoch * wanted, (epoch + 1) * wanted)]
        for first in range(0, wanted, size):  # A pass at a time: no batch holds a dialogue twice.
            examples = [
                example for index in indices[first : first + size] for example in _cut(corpus, index, recipe, rng)
            ]
            rng.shuffle(examples)
            # Merged dialogues have a style of their own too.
            for part in ([e for e in examples if e.merged], [e for e in examples if not e.merged]):
                count = -(-len(part) // recipe.dialogues_per_batch)
                steps += [Step(corpus, part[start::count]) for start in range(count)]
    rng.shuffle(steps)
    return steps


def _cut(corpus: Corpus, index: int, recipe: Recipe, rng: Random) -> Iterator[Example]:
    turns = corpus.train[index]
    if corpus.stored is not None:
        yield Example(turns, index)
        return
    merged = len(turns) > max(MERGED_UTTERANCES) and rng.random() < recipe.merged_turns
    if merged:
        turns = _merge(turns, rng)
    start = 0
    while start < len(turns):
        end = start + rng.randint(*sorted(recipe.window)) if recipe.window else len(turns)
        if end + 1 >= len(turns):
            end = len(turns)
        yield Example(turns[start:end], index, opens=start == 0, merged=merged)
        start = end


def _merge(turns: Turns, rng: Random) -> Turns:
    """Join runs of utterances, to get turns as long as an assistant's from corpora of short ones."""
    result = []
    while turns:
        size = rng.choice(MERGED_UTTERANCES)
        run, turns = turns[:size], turns[size:]
        result.append(run[0]._replace(text=" ".join(turn.text for turn in run), speaker=None, act=None))
    return tuple(result)
