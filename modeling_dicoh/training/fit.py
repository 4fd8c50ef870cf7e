"""Trains a task to its end, saving its state so that the run can resume."""

import errno
import logging
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from accelerate import Accelerator, DistributedDataParallelKwargs

from dataset_scripts.errors import InputError
from dataset_scripts.output_checks import check_writable

from ..model.folder import RECORD_FILE, digest_weights
from ..model.saving import CompleteFolderModel
from ..storage.loading import load_any_checkpoint
from ..storage.locating import Checkpoint
from ..storage.record import hide_local_path, read_record
from ..storage.saving import save_complete_folder
from ..storage.seen import read_seen
from .loop import TrainingLoop
from .provenance import credit_corpora, join_credits, make_record
from .recipe import parse_recipe
from .recipe_files import SHIPPED_BASES, RecipeFiles
from .state import STATE_FILE, Progress, read_progress
from .task import Task
from .tracking import LOG_FILE, LOG_FOLDER, start_tracking

logger = logging.getLogger(__name__)
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
FOLLOWS_ENCODER = "follows its encoder"  # A run that lacks this setting mean-pools any encoder, with no prefix.


@dataclass(frozen=True)
class Run:
    folder: Path
    recipe_name: str | os.PathLike[str]
    device: torch.device
    precision: str = "fp32"
    tracker: str | None = None
    start: CompleteFolderModel | None = None  # The checkpoint that the run starts from, and its name.
    start_name: Checkpoint = None
    shipped_bases: RecipeFiles | None = None  # What the recipe builds on.


def fit(task: Task, run: Run) -> None:
    """Start or resume a run. The task's model and the folder end with the epoch that is best on validation."""
    folder, model = run.folder, task.model
    accelerator = _make_accelerator(run.device)
    settings = {
        "recipe": hide_local_path(task.recipe.model_dump(mode="json")),
        "input": task.digest,
        "starting weights": digest_weights(run.start.state_dict()) if run.start else None,
        "word vectors": digest_weights(model.get_input_embeddings().state_dict()),
        "language model": (getattr(model.config, "language_model", None) or {}).get("sha256"),
        "precision": run.precision,
        "number of processes": accelerator.num_processes,
    }
    progress = find_progress(folder) or Progress(settings | {SHIPPED_BASES: run.shipped_bases, FOLLOWS_ENCODER: True})
    _check_settings(folder, progress.settings, settings)
    credits = credit_corpora(task.uses, task.recipe.credits)
    model.config.credits = join_credits(model.config.credits or [], credits)

    if (folder / RECORD_FILE).exists() and not (folder / STATE_FILE).exists():
        logger.info("%s is already finished.", folder)
        finished, _ = load_any_checkpoint(folder)
        torch.nn.Module.to(model, accelerator.device).load_state_dict(finished.state_dict())
        model.config.credits = finished.config.credits
        record = read_record(folder) or {}
        task.finish(record["epochs"][record["best_epoch"] - 1], is_main_process=False)
    else:
        accelerator.wait_for_everyone()  # Nobody writes to the folder before all have looked at it.
        try:
            _train_and_save(task, run, progress, accelerator)
        except OSError as error:
            if error.errno not in NO_ROOM:
                raise
            raise InputError(
                f"{folder}: the run cannot be saved ({error.strerror}). Make room, then go on with --resume."
            ) from error
        accelerator.wait_for_everyone()
    model.eval().name_or_path = str(folder)
    model.set_source(folder)


def _make_accelerator(device: torch.device) -> Accelerator:
    if device.type == "cuda" and device.index:
        torch.cuda.set_device(device)  # Accelerate takes the current one.
    return Accelerator(
        cpu=device.type == "cpu",
        mixed_precision="no",
        kwargs_handlers=[DistributedDataParallelKwargs(find_unused_parameters=True, broadcast_buffers=False)],
    )


def _train_and_save(task: Task, run: Run, progress: Progress, accelerator: Accelerator) -> None:
    folder = run.folder
    earlier_record, seen = None, set()
    if run.start and run.start.source_folder:
        earlier_record = read_record(run.start.source_folder)
        seen = read_seen(run.start) or set()
    for use in task.uses:
        seen.update(use.hashes, use.rated_hashes)

    start_tracking(accelerator, folder, run.tracker, task.recipe, progress.step)
    TrainingLoop(task, accelerator, run.precision).run(folder, progress)
    task.finish(progress.best_epoch, accelerator.is_main_process)
    for tracker in accelerator.trackers:
        tracker.finish()
    if accelerator.is_main_process:
        record = make_record(task.model, task.uses, progress, run.recipe_name, earlier_record, run.start_name)
        save_complete_folder(task.model.eval(), task.tokenizer, folder, record, seen)
        (folder / STATE_FILE).unlink()
        best = progress.best_epoch
        logger.info("Saved epoch %d (validation accuracy %.2f%%) in %s.", best["epoch"], best["accuracy"], folder)


def find_progress(folder: Path) -> Progress | None:
    """Return where the run in a folder stands, if there is one. Of a finished run, only its settings are given."""
    if (folder / STATE_FILE).exists():
        return read_progress(folder)
    if record := read_record(folder):
        return Progress(record["settings"])
    return None


def check_folder(folder: Path, resume: bool) -> None:
    """Refuse a folder that a run cannot write to, or whose files it would write over."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder}: this is a file. Name a new folder for the checkpoint.")
    is_unfinished = (folder / STATE_FILE).exists()
    is_finished = not is_unfinished and (folder / RECORD_FILE).exists()
    if not is_finished:
        check_writable(folder / STATE_FILE)
    # A run that was killed before its first save leaves only its logs.
    if all(path.name.startswith(".") or path.name in (LOG_FILE, LOG_FOLDER) for path in folder.glob("*")):
        return
    if is_unfinished and not resume:
        raise InputError(f"{folder}: it holds an unfinished run. Add --resume, or name a new folder.")
    if not resume or not (is_unfinished or is_finished):
        raise InputError(f"{folder}: the folder is not empty, and training would write over it. Name a new folder.")


def _check_settings(folder: Path, earlier: dict[str, Any], now: dict[str, Any]) -> None:
    # Through the recipe's class, so that a setting added by a later release takes its default.
    earlier = earlier | parse_recipe(earlier["recipe"]).model_dump(mode="json")
    for name, value in (now["recipe"] | now).items():
        if name != "recipe" and earlier.get(name) != value:
            raise InputError(
                f'{folder}: the run was started with a different "{name}". Repeat its command, or name a new folder.'
            )
