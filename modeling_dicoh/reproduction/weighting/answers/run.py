"""Tunes a language model on the pile, once for each cell, and keeps what it then answers."""

import logging
import time
from collections.abc import Sequence
from pathlib import Path

import torch

from dataset_scripts.errors import InputError

from ....integrations.weighted_examples import weighted_examples
from ....reply_models.stored_weights import WEIGHTS_FIELD
from ....training.loop import PRECISIONS
from ...journal import Journal, Row, check_settings
from ..language_models import load_language_model, measure_losses, tune
from ..plan import Cell, WeightingSettings
from ..unpadded import join_examples, reading_joined_examples
from .labels import write_unlabelled
from .pile import build_pile, score_pile, weigh_pile
from .plan import FOLDER, LABELS_FILE, RUNS_FILE, SPLITS, UNLABELLED_FILE
from .prompts import Answer, read_reserved_answers
from .writing import answer_prompts

logger = logging.getLogger(__name__)
WARMUP_STEPS = 5


def run_answer_cells(
    data: Path, output: Path, settings: WeightingSettings, cells: Sequence[Cell], device: torch.device
) -> None:
    """Run the cells that have no result yet, and then list the replies that lack a label.

    Args:
        data: The data folder, laid out as in ``docs/data.md``.
        output: The folder of all the weighting experiments' results.
        settings: The precision, and this experiment's settings.
        cells: The cells that were asked for.
        device: Where to tune and to answer.
    """
    folder = output / FOLDER
    parts = read_reserved_answers(data, settings.answers)
    check_settings(folder, "weighting", settings.answers.model_dump(mode="json"))
    pile = build_pile(folder, parts["train"], settings.answers, PRECISIONS[settings.precision], device)
    scores = score_pile(folder, pile, device)

    runs = Journal(folder / RUNS_FILE)
    done = {Cell(row["corpus"], row["model"], row["seed"]) for row in runs.rows}
    waiting = [cell for cell in cells if cell not in done]
    for number, cell in enumerate(waiting, start=1):
        logger.info("Cell %d of %d: %s, %s, seed %d", number, len(waiting), cell.corpus, cell.model, cell.seed)
        weights = weigh_pile(folder, scores, cell.model)
        if weights is None:
            logger.warning("%s is not run, because it needs a label for each answer in the pile.", cell.model)
            continue
        kept = {answer: weight for answer, weight in zip(pile, weights, strict=True) if weight > 0}
        if not kept:
            raise InputError(f"{cell.model} keeps none of the pile. Leave it out of --models.")
        runs.extend([_run_cell(cell, kept, parts[SPLITS[cell.corpus]], settings, device)])

    _report_unlabelled(folder, pile, parts["test"] + parts["validation"])


def _run_cell(
    cell: Cell, kept: dict[Answer, float], held_out: Sequence[Answer], settings: WeightingSettings, device: torch.device
) -> Row:
    """Tune a model on some answers with their weights, and return its loss and its replies on held-out prompts."""
    start = time.monotonic()
    chosen = settings.answers
    tokenizer, model = load_language_model(chosen.model, cell.corpus)
    if not tokenizer.chat_template:
        raise InputError(f"{chosen.model}: it has no chat template. Name a model that has one.")
    records = [{"messages": answer.messages, WEIGHTS_FIELD: [None, weight]} for answer, weight in kept.items()]
    with reading_joined_examples(model):
        tune(
            model,
            weighted_examples(records, tokenizer),
            device,
            join_examples,
            max_steps=chosen.steps,
            per_device_train_batch_size=chosen.batch_size,
            learning_rate=chosen.learning_rate,
            warmup_steps=WARMUP_STEPS,
            seed=cell.seed,
            bf16=settings.precision == "bf16",
            fp16=settings.precision == "fp16",
        )
    model.to(PRECISIONS[settings.precision])

    sound = [answer.messages for answer in held_out if len(answer.reply) <= chosen.longest_answer]
    loss = float(measure_losses(model, weighted_examples(sound, tokenizer)).mean()) if sound else None
    replies = answer_prompts(model, tokenizer, held_out, chosen.new_tokens, chosen.temperature, cell.seed)
    seconds = round(time.monotonic() - start)
    return cell._asdict() | {"training_answers": len(kept), "loss": loss, "seconds": seconds, "replies": replies}


def _report_unlabelled(folder: Path, pile: Sequence[Answer], held_out: Sequence[Answer]) -> None:
    prompts = {answer.prompt_id: answer.prompt for answer in held_out}
    answers = list(pile)
    for run in Journal(folder / RUNS_FILE).rows:
        answers += [Answer(row["prompt_id"], prompts[row["prompt_id"]], row["reply"]) for row in run["replies"]]
    if count := write_unlabelled(folder, answers):
        logger.warning(
            '%s lists the replies that lack a label: %d. Add a line with the "digest" and the "fit" of each to %s, '
            "and run this again.",
            folder / UNLABELLED_FILE,
            count,
            folder / LABELS_FILE,
        )
