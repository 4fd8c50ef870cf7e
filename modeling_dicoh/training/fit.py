"""A task, trained to the end in its folder: started, resumed, or found finished."""

import logging
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from accelerate import Accelerator, DistributedDataParallelKwargs

from dataset_scripts.errors import InputError

from ..model.saving import RECORD_FILE, CompleteFolderModel, digest_weights
from ..storage.loading import Checkpoint, load_any_checkpoint
from ..storage.record import find_record, make_record, read_record
from ..storage.saving import save_complete_folder
from .loop import TrainingLoop
from .recipe import parse_recipe
from .state import STATE_FILE, Progress, read_progress
from .task import Task
from .tracking import LOG_FILE, LOG_FOLDER, start_tracking

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Run:
    folder: Path
    recipe_name: str | os.PathLike[str]
    device: torch.device
    precision: str = "fp32"
    tracker: str | None = None
    start: CompleteFolderModel | None = None  # The checkpoint that the run starts from, and its name.
    start_name: Checkpoint = None


def fit(task: Task, run: Run) -> None:
    """Leave the task's model, and the folder, with the weights of the epoch that is best on validation."""
    folder, model = run.folder, task.model
    if run.device.type == "cuda" and run.device.index:
        torch.cuda.set_device(run.device)  # Accelerate takes the current one.
    accelerator = Accelerator(
        cpu=run.device.type == "cpu",
        mixed_precision="no",
        kwargs_handlers=[DistributedDataParallelKwargs(find_unused_parameters=True, broadcast_buffers=False)],
    )
    settings = {
        "recipe": task.recipe.model_dump(mode="json"),
        "input": task.digest,
        "starting weights": digest_weights(run.start.state_dict()) if run.start else None,
        "word vectors": digest_weights(model.get_input_embeddings().state_dict()),
        "precision": run.precision,
        "number of processes": accelerator.num_processes,
    }
    earlier = find_record(run.start) if run.start else None  # Before training changes its weights.
    is_unfinished = (folder / STATE_FILE).exists()
    if not is_unfinished and (finished := read_record(folder)):
        _check_settings(folder, finished["settings"], settings)
        logger.info("%s is already finished.", folder)
        torch.nn.Module.to(model, accelerator.device).load_state_dict(load_any_checkpoint(folder)[0].state_dict())
    else:
        progress = read_progress(folder) if is_unfinished else Progress(settings)
        _check_settings(folder, progress.settings, settings)
        accelerator.wait_for_everyone()  # Nobody writes to the folder before all have looked at it.
        start_tracking(accelerator, folder, run.tracker, task.recipe, progress.step)
        TrainingLoop(task, accelerator, run.precision).run(folder, progress)
        for own in accelerator.trackers:
            own.finish()
        if accelerator.is_main_process:
            name = Path(run.recipe_name).stem
            record = make_record(model, name, task.dialogue_counts, progress, earlier, run.start_name)
            save_complete_folder(model.eval(), task.tokenizer, folder, record)
            (folder / STATE_FILE).unlink()
            best = progress.best_epoch
            logger.info("Saved epoch %d (validation accuracy %.2f%%) in %s.", best["epoch"], best["accuracy"], folder)
        accelerator.wait_for_everyone()
    model.eval().name_or_path = str(folder)


def check_folder(folder: Path, resume: bool) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder}: this is a file. Name a new folder for the checkpoint.")
    # A run that was killed before its first save leaves only its logs.
    if all(path.name.startswith(".") or path.name in (LOG_FILE, LOG_FOLDER) for path in folder.glob("*")):
        return
    is_unfinished = (folder / STATE_FILE).exists()
    if is_unfinished and not resume:
        raise InputError(f"{folder}: it holds an unfinished run. Add --resume, or name a new folder.")
    if not resume or not (is_unfinished or (folder / RECORD_FILE).exists()):
        raise InputError(f"{folder}: the folder is not empty, and training would write over it. Name a new folder.")


def _check_settings(folder: Path, earlier: dict[str, Any], now: dict[str, Any]) -> None:
    # Through the recipe's class, so that a setting added by a later release takes its default.
    earlier = earlier | parse_recipe(earlier["recipe"]).model_dump(mode="json")
    for name, value in (now["recipe"] | now).items():
        if name != "recipe" and earlier.get(name) != value:
            raise InputError(
                f'{folder}: the run was started with a different "{name}". Repeat its command, or name a new folder.'
            )
