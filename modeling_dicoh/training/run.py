"""A whole training run: from input to a complete checkpoint folder."""

import logging
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import torch
from accelerate import Accelerator, DistributedDataParallelKwargs

from dataset_scripts.errors import InputError
from dataset_scripts.readers.options import ReadOptions

from ..hub.folder import save_complete_folder
from ..hub.record import new_record, read_record
from ..model.saving import RECORD_FILE, weights_digest
from ..scoring.loading import Checkpoint, choose_device, load_checkpoint
from ..scoring.scorer import Scorer
from .corpus import digest_of
from .inputs import load_corpora
from .loop import PRECISIONS, TrainingLoop
from .recipe import Recipe, load_recipe
from .starting_point import continued_model, new_model
from .state import STATE_FILE, Progress, read_progress
from .tracking import LOG_FILE, LOG_FOLDER, start_tracking

logger = logging.getLogger(__name__)
RECIPE_FOR_HEAD = {"turn": "fine-tune", "paper": "m-dicoh"}


def train(
    inputs: str | os.PathLike[str] | Iterable[Any],
    output: str | os.PathLike[str],
    *,
    recipe: str | os.PathLike[str] | None = None,
    model: Checkpoint = None,
    vectors: str | os.PathLike[str] | None = None,
    precision: str | None = None,
    device: str | None = None,
    tracker: str | None = None,
    resume: bool = False,
    read_options: ReadOptions | None = None,
    **settings: Any,
) -> Scorer:
    """Train a model, write the epoch that is best on validation to ``output``, and return a scorer for it.

    Args:
        inputs: Paths (each one corpus, or a pairs folder), or dialogues as :meth:`Scorer.score` takes them.
        output: A new or empty folder.
        recipe: A name or a YAML file. By default ``turn``, or ``fine-tune`` with ``model``.
        model: A checkpoint to start from. Its sizes and word vectors are kept.
        vectors: A GloVe text file. By default, the vectors that ship.
        precision: ``fp32``, ``fp16`` or ``bf16``. By default what ``accelerate launch`` was given, else ``fp32``.
        device: Such as ``cpu`` or ``cuda:1``. By default a GPU when there is one.
        tracker: An Accelerate tracker such as ``tensorboard``, besides ``log.jsonl`` in ``output``.
        resume: Go on with the unfinished run in ``output``. It ends at the weights that an unbroken run reaches.
        read_options: How to read the inputs.
        **settings: Settings of the recipe to change, such as ``epochs=2``.

    Example:
        >>> scorer = train("chats.jsonl", "my-model", model="default", epochs=2)  # doctest: +SKIP
    """
    folder = Path(output)
    precision = precision or os.environ.get("ACCELERATE_MIXED_PRECISION", "no").replace("no", "fp32")
    if precision not in PRECISIONS:
        raise InputError(f"unknown precision {precision!r}. Use one of: {', '.join(PRECISIONS)}.")
    if model is not None and vectors is not None:
        raise InputError("a checkpoint brings its own word vectors. Give --model or --vectors, not both.")
    hardware = choose_device(device)
    if hardware.type == "cuda" and hardware.index:
        torch.cuda.set_device(hardware)  # Accelerate takes the current one.
    _check_folder(folder, resume)
    start = load_checkpoint(model) if model is not None else None
    recipe = recipe or (RECIPE_FOR_HEAD[start[0].config.head] if start else "turn")
    chosen = load_recipe(recipe, **settings)
    corpora = load_corpora(inputs, chosen, read_options)

    acts = sorted(set().union(*(corpus.acts for corpus in corpora))) if chosen.acts else []
    if chosen.acts and not acts and chosen.model.head == "paper":
        logger.warning("The dialogues have no act labels, so this trains S-DiCoh: the coherence loss alone.")
    network, tokenizer = (
        (continued_model(start[0], chosen, acts), start[1]) if start else new_model(chosen, acts, vectors)
    )
    scorer = Scorer(network, tokenizer)

    accelerator = Accelerator(
        cpu=hardware.type == "cpu",
        mixed_precision="no",
        kwargs_handlers=[DistributedDataParallelKwargs(find_unused_parameters=True, broadcast_buffers=False)],
    )
    run_settings = {
        "recipe": chosen.model_dump(mode="json"),
        "input": digest_of(corpora),
        "starting weights": weights_digest(start[0].state_dict()) if start else None,
        "word vectors": weights_digest({"": network.get_input_embeddings().weight}),
        "precision": precision,
        "number of processes": accelerator.num_processes,
    }
    is_unfinished = (folder / STATE_FILE).exists()
    if not is_unfinished and (finished := read_record(folder)):
        _check_settings(folder, finished["settings"], run_settings)
        logger.info("%s is already finished.", folder)
        return Scorer.from_pretrained(folder, device=accelerator.device)
    progress = read_progress(folder) if is_unfinished else Progress(run_settings)
    _check_settings(folder, progress.settings, run_settings)

    accelerator.wait_for_everyone()  # Nobody writes to the folder before all have looked at it.
    start_tracking(accelerator, folder, tracker, chosen, progress.step)
    TrainingLoop(scorer, corpora, chosen, accelerator, precision).run(folder, progress)
    for own in accelerator.trackers:
        own.finish()
    if accelerator.is_main_process:
        record = new_record(network, Path(recipe).stem, corpora, progress, start[0] if start else None, model)
        save_complete_folder(network.eval(), tokenizer, folder, record)
        (folder / STATE_FILE).unlink()
        best = progress.best_epoch
        logger.info("Saved epoch %d (validation accuracy %.2f%%) in %s.", best["epoch"], best["accuracy"], folder)
    accelerator.wait_for_everyone()
    network.name_or_path = str(folder)
    return Scorer(network, tokenizer)


def _check_folder(folder: Path, resume: bool) -> None:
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
    earlier = earlier | Recipe.model_validate(earlier["recipe"]).model_dump(mode="json")
    for name, value in (now["recipe"] | now).items():
        if name != "recipe" and earlier.get(name) != value:
            raise InputError(
                f'{folder}: the run was started with a different "{name}". Repeat its command, or name a new folder.'
            )
