"""Probes the turn head: does it find a break, and does it leave sound conversations alone?"""

import re
from collections.abc import Sequence
from itertools import chain
from random import Random

import numpy as np
from numpy.typing import NDArray
from scipy.stats import mannwhitneyu

from dataset_scripts.dialogue import Dialogue
from dataset_scripts.messages import Turn
from dataset_scripts.perturbed.perturbations import ReplacementPool, Turns
from modeling_dicoh import DialogueScore, Scorer
from modeling_dicoh.evaluation.accuracy import pair_credit
from modeling_dicoh.scoring.result import UNKNOWN_WORDS
from modeling_dicoh.training.coherence.calibration import draw_true_and_replaced, score_last_turns

DRAWS = 5  # How many damaged versions are made of each dialogue.
CALIBRATION_BINS = 10
MAX_REPEAT_WORDS = 3
Figures = dict[str, float]


def _score(scorer: Scorer, dialogues: Sequence[Turns]) -> list[DialogueScore]:
    return scorer.score(Dialogue(index, turns) for index, turns in enumerate(dialogues))


def _list_scores(scorer: Scorer, dialogues: Sequence[Turns]) -> NDArray:
    return np.array([result.score for result in _score(scorer, dialogues)])


def _replace_turn(turns: Turns, place: int, text: str) -> Turns:
    return (*turns[:place], Turn(text), *turns[place + 1 :])


def measure_locating(scorer: Scorer, dialogues: Sequence[Turns]) -> Figures:
    """Replace one utterance after the second with one from another dialogue, and see if it is the weakest turn."""
    rng = Random(0)
    pool = ReplacementPool(dialogues)
    places, broken = [], []
    for index, turns in enumerate(dialogues):
        draw_other = pool.without(index)
        if draw_other is None:
            raise ValueError("an utterance can only be replaced from another dialogue. Give two or more.")
        for _ in range(DRAWS):
            place = rng.randrange(2, len(turns))
            places.append(place)
            broken.append(_replace_turn(turns, place, draw_other(rng).text))
    misses = np.array([result.weakest_turn for result in _score(scorer, broken)]) - places
    return {"exact": 100 * np.mean(misses == 0), "or_next": 100 * np.isin(misses, (0, 1)).mean(), "count": len(places)}


def measure_copying(scorer: Scorer, dialogues: Sequence[Turns], *, edited: bool) -> Figures:
    """Replace one utterance with a copy of one of the two before it, and see if the original dialogue wins.

    Args:
        scorer: The model to probe.
        dialogues: Dialogues of three or more utterances.
        edited: Whether one word of the copy is changed or dropped.
    """
    rng = Random(0)
    vocabulary = []
    for turn in chain.from_iterable(dialogues):
        vocabulary += [word for word in turn.text.split() if word.isalpha()]

    originals, copies = [], []
    for turns in dialogues:
        for _ in range(DRAWS):
            place = rng.randrange(2, len(turns))
            words = turns[place - rng.choice((1, 2))].text.split()
            if edited:
                _edit_one_word(words, vocabulary, rng)
            if words != turns[place].text.split():
                originals.append(turns)
                copies.append(_replace_turn(turns, place, " ".join(words)))
    credits = pair_credit(_list_scores(scorer, originals), _list_scores(scorer, copies))
    return {"original_wins": 100 * credits.mean(), "count": len(copies)}


def _edit_one_word(words: list[str], vocabulary: Sequence[str], rng: Random) -> None:
    """Drop a word or change it for a random one, in place. An only word is never dropped."""
    editable = [index for index, word in enumerate(words) if word[0].isalnum()]
    if not editable:
        return
    index = rng.choice(editable)
    if len(editable) > 1 and rng.random() < 0.5:
        del words[index]
    else:
        words[index] = rng.choice(vocabulary)


def measure_mismatched_answers(scorer: Scorer, exchanges: Sequence[Turns], threshold: float) -> Figures:
    """Score each prompt with its true answer, and with the answers of other exchanges.

    Args:
        scorer: The model to probe.
        exchanges: Dialogues of one prompt and one answer.
        threshold: An answer that scores below it is caught.
    """
    rng = Random(0)
    mismatched = []
    for index, (prompt, _) in enumerate(exchanges):
        for shift in rng.sample(range(1, len(exchanges)), DRAWS):
            _, other_answer = exchanges[(index + shift) % len(exchanges)]
            mismatched.append((prompt, other_answer))
    true = score_last_turns(scorer, exchanges).numpy()
    wrong = score_last_turns(scorer, mismatched).numpy()
    return {
        "auc": mannwhitneyu(true, wrong).statistic / (len(true) * len(wrong)),
        "caught": 100 * np.mean(wrong < threshold),
        "median_mismatched": np.median(wrong),
        "count": len(true),
    }


def measure_calibration(scorer: Scorer, corpora: Sequence[Sequence[Turns]]) -> Figures:
    """Return the expected calibration error over equally wide bins, on half true and half replaced replies."""
    dialogues = []
    for corpus in corpora:
        for true, replaced in draw_true_and_replaced(corpus, Random(1)):
            dialogues += [true, replaced]
    scores = score_last_turns(scorer, dialogues).numpy()
    labels = np.tile([1, 0], len(scores) // 2)
    bins = np.minimum((scores * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    gap_by_bin = np.bincount(bins, weights=labels - scores)
    return {"error": np.abs(gap_by_bin).sum() / len(scores), "count": len(scores)}


def measure_length_bias(scorer: Scorer, dialogues: Sequence[Turns]) -> Figures:
    """Compare the mean scores of the same chats, cut to 4 turns and to 16."""
    long = [turns for turns in dialogues if len(turns) >= 16]
    at_4 = _list_scores(scorer, [turns[:4] for turns in long]).mean()
    at_16 = _list_scores(scorer, [turns[:16] for turns in long]).mean()
    return {"at_4": at_4, "at_16": at_16, "difference": abs(at_4 - at_16), "count": len(long)}


def measure_real_repeats(scorer: Scorer, dialogues: Sequence[Turns], threshold: float) -> Figures:
    """Score the short replies with which people really repeated one of the two turns before."""
    repeats = []
    for turns in dialogues:
        words = [re.findall(r"\w+", turn.text.lower()) for turn in turns]
        for place in range(1, len(turns)):
            two_before = words[max(0, place - 2) : place]
            if 1 <= len(words[place]) <= MAX_REPEAT_WORDS and words[place] in two_before:
                repeats.append(turns[: place + 1])
    scores = score_last_turns(scorer, repeats).numpy()
    return {"median": np.median(scores), "flagged": 100 * np.mean(scores < threshold), "count": len(scores)}


def measure_unknown_words(scorer: Scorer, dialogues: Sequence[Turns]) -> Figures:
    """Count the dialogues that get the warning about unknown words."""
    is_warned = [UNKNOWN_WORDS in result.warnings for result in _score(scorer, dialogues)]
    return {"warned": 100 * np.mean(is_warned), "count": len(dialogues)}
