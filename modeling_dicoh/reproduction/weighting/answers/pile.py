"""Builds the pile of answers that is tuned on, and weighs it in each of the ways that are compared."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from dataset_scripts.errors import InputError

from ....curation.filtering import Rule
from ....evaluation.rules import score_by_rules
from ....scoring.scorer import Scorer
from ....storage.shipped import CHECKPOINTS
from ...journal import Journal, Row
from ..language_models import load_language_model
from .labels import DOUBTFUL_FIT, read_fits
from .plan import CEILING, FOLDER, PILE_FILE, SCORES_FILE, STRICT_TURN_SCORE, AnswerSettings
from .prompts import Answer
from .writing import answer_prompts

logger = logging.getLogger(__name__)
LEAST_RULES_SCORE = 0.8


def build_pile(
    folder: Path, train: Sequence[Answer], settings: AnswerSettings, dtype: torch.dtype, device: torch.device
) -> list[Answer]:
    """Return people's short answers, followed by what the writers answer to the other prompts.

    Args:
        folder: The experiment's folder. It keeps the writers' answers, so that each is written once.
        train: The prompts that are not held out, with people's answers.
        settings: They name the writers.
        dtype: The type in which a writer computes.
        device: Where it does so.
    """
    pile = [answer for answer in train if len(answer.reply) <= settings.longest_answer]
    unanswered = [answer for answer in train if len(answer.reply) > settings.longest_answer]
    wanted = sum(writer.answers for writer in settings.writers)
    if wanted > len(unanswered):
        raise InputError(f"the writers are to answer {wanted} prompts, and {len(unanswered)} are left. Ask for fewer.")

    journal = Journal(folder / PILE_FILE)
    start = 0
    for number, writer in enumerate(settings.writers):
        asked = unanswered[start : start + writer.answers]
        start += writer.answers
        if not any(row["writer"] == number for row in journal.rows):
            logger.info("%s answers %d prompts", writer.model, len(asked))
            tokenizer, model = load_language_model(writer.model, FOLDER)
            model.to(device, dtype)
            rows = answer_prompts(model, tokenizer, asked, settings.writer_tokens, writer.temperature, seed=number)
            journal.extend({"writer": number} | row for row in rows)

    prompts = {answer.prompt_id: answer.prompt for answer in unanswered}
    # A trainer skips an empty reply, so it would be in no run, whatever its weight.
    written = [row for row in journal.rows if row["reply"]]
    return pile + [Answer(row["prompt_id"], prompts[row["prompt_id"]], row["reply"]) for row in written]


def score_pile(folder: Path, pile: Sequence[Answer], device: torch.device) -> list[Row]:
    """Return what the rules and the default checkpoint make of each answer. Every run in a folder gets the same."""
    journal = Journal(folder / SCORES_FILE)
    scored = {row["digest"] for row in journal.rows if "is_strictly_kept" in row}  # An older folder lacks that.
    waiting = [answer for answer in pile if answer.digest not in scored]
    if waiting:
        scorer = Scorer.from_pretrained(CHECKPOINTS / "default", device=device)
        results = scorer.score([answer.messages for answer in waiting], role="assistant")
        rows = []
        for answer, result in zip(waiting, results, strict=True):
            _, by_rules = score_by_rules([answer.prompt, answer.reply])
            row: Row = {"digest": answer.digest, "rules": by_rules}
            for name, rule in (("is_kept", Rule()), ("is_strictly_kept", Rule(min_turn_score=STRICT_TURN_SCORE))):
                row[name] = bool(rule.decide(np.array([rule.measure(result)]))[0])
            rows.append(row | {"weight": (result.turn_scores or [])[-1] or 0.0})
        journal.extend(rows)
    by_digest = {row["digest"]: row for row in journal.rows}
    return [by_digest[answer.digest] for answer in pile]


def weigh_pile(folder: Path, scores: Sequence[Row], model: str) -> list[float] | None:
    """Return each answer's weight in one row of the table, or ``None`` if that takes labels that are missing.

    Args:
        folder: The experiment's folder.
        scores: What :func:`score_pile` returned.
        model: The row. An answer that it drops has a weight of zero.
    """
    if model == CEILING:
        fits = read_fits(folder)
        if any(row["digest"] not in fits for row in scores):
            return None
        return [float(fits[row["digest"]] > DOUBTFUL_FIT) for row in scores]
    if model == "rules":
        return [float(row["rules"] >= LEAST_RULES_SCORE) for row in scores]
    if model == "filter":
        return [float(row["is_kept"]) for row in scores]
    if model == "strict-filter":
        return [float(row["is_strictly_kept"]) for row in scores]
    if model == "weigh":
        return [row["weight"] for row in scores]
    return [1.0] * len(scores)
