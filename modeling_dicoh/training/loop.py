"""The training loop."""

import logging
import math
import time
from pathlib import Path
from random import Random
from typing import Any

import torch
from accelerate import Accelerator
from torch import Tensor, nn
from tqdm.auto import tqdm

from dataset_scripts.errors import InputError

from .recipe import Schedule
from .state import STATE_FILE, Progress, copy_trained_weights, restore_state, save_state, set_trained_weights
from .task import Task

logger = logging.getLogger(__name__)

PRECISIONS = {"fp32": torch.float32, "fp16": torch.float16, "bf16": torch.bfloat16}
SAVE_EVERY_SECONDS = 60.0
LOG_EVERY_STEPS = 20
WARMUP_SHARE = 0.05


def compute_learning_rate(recipe: Schedule, done: float) -> float:
    """Return the rate when the share ``done`` of the run lies behind."""
    if recipe.schedule == "constant":
        return recipe.learning_rate
    return recipe.learning_rate * min(done / WARMUP_SHARE, (1 - done) / (1 - WARMUP_SHARE))


def make_optimizer(parameters: list[nn.Parameter], recipe: Schedule, device: torch.device) -> torch.optim.Optimizer:
    matrices = [parameter for parameter in parameters if parameter.dim() > 1]
    others = [parameter for parameter in parameters if parameter.dim() <= 1]
    groups = [{"params": matrices, "weight_decay": recipe.weight_decay}, {"params": others, "weight_decay": 0.0}]
    if recipe.optimizer == "rmsprop":
        return torch.optim.RMSprop(groups, lr=recipe.learning_rate, alpha=0.9)
    return torch.optim.AdamW(groups, lr=recipe.learning_rate, fused=device.type in ("cpu", "cuda"))


class TrainingLoop:
    """Trains a model in place, and leaves it with the weights of its best epoch."""

    def __init__(self, task: Task, accelerator: Accelerator, precision: str) -> None:
        self.task, self.accelerator = task, accelerator
        self.model, self.recipe = task.model, task.recipe
        self.objective = accelerator.prepare(task.objective)
        self.parameters = [parameter for parameter in self.model.parameters() if parameter.requires_grad]
        self.optimizer = make_optimizer(self.parameters, self.recipe, accelerator.device)
        # Not Accelerate's mixed precision: on a CPU it ignores fp16 without a word, and one process cannot change it.
        self.dtype = PRECISIONS[precision]
        self.scaler = torch.amp.GradScaler(accelerator.device.type, init_scale=2.0**10, enabled=precision == "fp16")
        self.best: dict[str, Tensor] = {}

    def run(self, folder: Path, progress: Progress) -> None:
        if (folder / STATE_FILE).exists():
            self.best = restore_state(folder, self.model, self.optimizer)
            self.scaler.load_state_dict(progress.scaler)
        self.accelerator.wait_for_everyone()
        self.saved_at = time.monotonic()
        self._save(folder, progress)
        for epoch in range(len(progress.epochs), self.recipe.epochs):
            steps = self._train_epoch(epoch, folder, progress)
            result = {"epoch": epoch + 1, "step": progress.step, "loss": progress.loss_sum / steps}
            self.model.eval()
            progress.epochs.append(result | self.task.validate(self.accelerator))
            progress.loss_sum = 0.0
            if progress.best_epoch is progress.epochs[-1]:
                self.best = copy_trained_weights(self.model)
            self._save(folder, progress)
            self._report(progress)
        set_trained_weights(self.model, self.best)

    def _train_epoch(self, epoch: int, folder: Path, progress: Progress) -> int:
        plan = self.task.plan(epoch)
        world, rank = self.accelerator.num_processes, self.accelerator.process_index
        steps = math.ceil(len(plan) / world)
        first = progress.step - (progress.epochs[-1]["step"] if progress.epochs else 0)
        self.model.train()
        with tqdm(
            range(first, steps),
            f"epoch {epoch + 1}/{self.recipe.epochs}",
            total=steps,
            initial=first,
            leave=False,
            disable=None if self.accelerator.is_local_main_process else True,
        ) as bar:
            for step in bar:
                rate = compute_learning_rate(self.recipe, (epoch + (step + 0.5) / steps) / self.recipe.epochs)
                # Every process needs a batch, so the last step may take some from the epoch's start again.
                number = step * world + rank
                loss = self._step(plan[number % len(plan)], Random(f"{self.recipe.seed}/{epoch}/{number}"), rate)
                progress.step += 1
                progress.loss_sum += loss
                if progress.step % LOG_EVERY_STEPS == 0:
                    bar.set_postfix(loss=f"{progress.loss_sum / (step + 1):.3f}", refresh=False)
                    self.accelerator.log({"train/loss": loss, "train/learning_rate": rate}, step=progress.step)
                if time.monotonic() - self.saved_at > SAVE_EVERY_SECONDS:
                    self._save(folder, progress)
        return steps

    def _step(self, step: Any, rng: Random, rate: float) -> float:
        torch.manual_seed(rng.getrandbits(63))
        batch = self.task.batch(step, rng, self.accelerator.device)
        with torch.autocast(self.accelerator.device.type, self.dtype, enabled=self.dtype != torch.float32):
            loss = self.objective(batch)
        if not torch.isfinite(loss):
            raise InputError("training diverged: the loss is not finite. Lower learning_rate, or use --precision fp32.")
        self.accelerator.backward(self.scaler.scale(loss))
        if self.recipe.max_gradient_norm:
            self.scaler.unscale_(self.optimizer)
            torch.nn.utils.clip_grad_norm_(self.parameters, self.recipe.max_gradient_norm)
        for group in self.optimizer.param_groups:
            group["lr"] = rate
        self.scaler.step(self.optimizer)
        self.scaler.update()
        self.optimizer.zero_grad()
        return loss.item()

    def _save(self, folder: Path, progress: Progress) -> None:
        now = time.monotonic()
        progress.seconds += now - self.saved_at
        progress.scaler = self.scaler.state_dict()
        self.saved_at = now
        if self.accelerator.is_main_process:
            save_state(folder, progress, self.model, self.optimizer, self.best)

    def _report(self, progress: Progress) -> None:
        result = progress.epochs[-1]
        figures = {"validation/accuracy": result["accuracy"]}
        for corpus, tasks in result["validation"].items():
            for task, value in tasks.items():
                figures[f"validation/{corpus}/{task}"] = value
        self.accelerator.log(figures, step=progress.step)
        if self.accelerator.is_main_process:
            logger.info(
                "epoch %d/%d: loss %.3f, validation accuracy %.2f%%%s",
                *(result["epoch"], self.recipe.epochs, result["loss"], result["accuracy"]),
                " (best so far)" if progress.best_epoch is result else "",
            )
