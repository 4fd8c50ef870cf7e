"""Probes of the turn head: does it find a break, and does it leave sound conversations alone?"""

import re
from collections.abc import Sequence
from random import Random

import numpy as np
from scipy.stats import mannwhitneyu

from dataset_scripts.dialogue import Dialogue
from dataset_scripts.messages import Turn
from dataset_scripts.perturbed.perturbations import ReplacementPool, Turns
from modeling_dicoh import DialogueScore, Scorer
from modeling_dicoh.evaluation.accuracy import pair_credit
from modeling_dicoh.scoring.result import UNKNOWN_WORDS
from modeling_dicoh.training.coherence.calibration import draw_true_and_replaced, score_last_turns

DRAWS = 5
CALIBRATION_BINS = 10
Figures = dict[str, float]


def score(scorer: Scorer, dialogues: Sequence[Turns]) -> list[DialogueScore]:
    return scorer.score(Dialogue(index, turns) for index, turns in enumerate(dialogues))


def with_turn(turns: Turns, place: int, text: str) -> Turns:
    return (*turns[:place], Turn(text), *turns[place + 1 :])


def locating(scorer: Scorer, dialogues: Sequence[Turns]) -> Figures:
    """One utterance after the second is replaced by one from another dialogue."""
    rng, pool = Random(0), ReplacementPool(dialogues)
    places, broken = [], []
    for index, turns in enumerate(dialogues):
        for _ in range(DRAWS):
            places.append(rng.randrange(2, len(turns)))
            broken.append(with_turn(turns, places[-1], pool.without(index)(rng).text))
    misses = np.array([result.weakest_turn for result in score(scorer, broken)]) - places
    return {"exact": 100 * np.mean(misses == 0), "or_next": 100 * np.isin(misses, (0, 1)).mean(), "count": len(places)}


def copying(scorer: Scorer, dialogues: Sequence[Turns], *, edited: bool) -> Figures:
    """One utterance becomes a copy of the one before it or two before, perhaps with a word changed or dropped."""
    rng = Random(0)
    vocabulary = [word for turns in dialogues for turn in turns for word in turn.text.split() if word.isalpha()]
    originals, copies = [], []
    for turns in dialogues:
        for _ in range(DRAWS):
            place = rng.randrange(2, len(turns))
            words = turns[place - rng.choice((1, 2))].text.split()
            editable = [index for index, word in enumerate(words) if word[0].isalnum()]
            if edited and editable:
                index = rng.choice(editable)
                words[index : index + 1] = [] if len(editable) > 1 and rng.random() < 0.5 else [rng.choice(vocabulary)]
            if words != turns[place].text.split():
                originals.append(turns)
                copies.append(with_turn(turns, place, " ".join(words)))
    first, second = ([result.score for result in score(scorer, own)] for own in (originals, copies))
    return {"original_wins": 100 * pair_credit(first, second).mean(), "count": len(copies)}


def mismatched_answers(scorer: Scorer, exchanges: Sequence[Turns], threshold: float) -> Figures:
    """Each prompt with its own answer, and with the answers of other records."""
    rng = Random(0)
    others = [
        (prompt, exchanges[(index + shift) % len(exchanges)][1])
        for index, (prompt, _) in enumerate(exchanges)
        for shift in rng.sample(range(1, len(exchanges)), DRAWS)
    ]
    true, wrong = (score_last_turns(scorer, own).numpy() for own in (exchanges, others))
    return {
        "auc": mannwhitneyu(true, wrong).statistic / (len(true) * len(wrong)),
        "caught": 100 * np.mean(wrong < threshold),
        "median_mismatched": np.median(wrong),
        "count": len(true),
    }


def false_alarms(scorer: Scorer, chats: Sequence[Dialogue], threshold: float) -> Figures:
    """Untouched chats whose weakest reply by the assistant falls below the threshold."""
    results = [result for result in scorer.score(chats, role="assistant") if result.score is not None]
    weakest = np.array([result.turn_scores[result.weakest_turn] for result in results])
    return {
        "flagged": 100 * np.mean(weakest < threshold),
        "fifth_percentile": np.percentile(weakest, 5),
        "count": len(weakest),
    }


def calibration(scorer: Scorer, corpora: Sequence[Sequence[Turns]]) -> Figures:
    """Expected calibration error over equally wide bins, on half true and half replaced replies."""
    dialogues = [turns for corpus in corpora for pair in draw_true_and_replaced(corpus, Random(1)) for turns in pair]
    scores = score_last_turns(scorer, dialogues).numpy()
    gaps = np.tile([1, 0], len(scores) // 2) - scores
    bins = np.minimum((scores * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    return {"error": np.abs(np.bincount(bins, gaps)).sum() / len(scores), "count": len(scores)}


def length_bias(scorer: Scorer, dialogues: Sequence[Turns]) -> Figures:
    """The same chats, cut to 4 turns and to 16."""
    long = [turns for turns in dialogues if len(turns) >= 16]
    four, sixteen = (np.mean([r.score for r in score(scorer, [turns[:cut] for turns in long])]) for cut in (4, 16))
    return {"at_4": four, "at_16": sixteen, "difference": abs(four - sixteen), "count": len(long)}


def real_repeats(scorer: Scorer, dialogues: Sequence[Turns], threshold: float) -> Figures:
    """Replies of up to three words that repeat one of the two turns before, as people really said them."""
    repeats = []
    for turns in dialogues:
        words = [re.findall(r"\w+", turn.text.lower()) for turn in turns]
        places = (i for i in range(1, len(turns)) if 1 <= len(words[i]) <= 3 and words[i] in words[max(0, i - 2) : i])
        repeats += [turns[: place + 1] for place in places]
    scores = score_last_turns(scorer, repeats).numpy()
    return {"median": np.median(scores), "flagged": 100 * np.mean(scores < threshold), "count": len(scores)}


def unknown_words(scorer: Scorer, dialogues: Sequence[Turns]) -> Figures:
    return {
        "warned": 100 * np.mean([UNKNOWN_WORDS in r.warnings for r in score(scorer, dialogues)]),
        "count": len(dialogues),
    }
