"""Logs a run to Accelerate trackers."""

import json
from pathlib import Path
from typing import Any

from accelerate import Accelerator
from accelerate.tracking import GeneralTracker, filter_trackers, get_available_trackers, on_main_process

from dataset_scripts.errors import InputError

from .recipe import Schedule

LOG_FILE = "log.jsonl"
LOG_FOLDER = "logs"


class JsonLinesTracker(GeneralTracker):
    """Writes one line of JSON for each logged step, and needs no other package."""

    name = "jsonl"
    requires_logging_directory = False

    def __init__(self, path: Path, resumed_step: int) -> None:
        super().__init__()
        self.path = path
        self.resumed_step = resumed_step

    @property
    def tracker(self) -> Path:
        return self.path

    @on_main_process
    def start(self) -> None:
        """Forget the steps after the last saved state: they are about to be taken again."""
        if self.path.exists():
            lines = self.path.read_text().splitlines(keepends=True)
            kept = [line for line in lines if line.endswith("\n") and json.loads(line)["step"] <= self.resumed_step]
            self.path.write_text("".join(kept))

    @on_main_process
    def log(self, values: dict[str, Any], step: int | None = None) -> None:
        with self.path.open("a") as file:
            file.write(json.dumps({"step": step, **values}) + "\n")


def start_tracking(accelerator: Accelerator, folder: Path, name: str | None, recipe: Schedule, step: int) -> None:
    installed = [str(tracker) for tracker in get_available_trackers()]
    if name is not None and name not in installed:
        raise InputError(
            f"tracker {name!r} is not installed (found: {', '.join(installed) or 'none'}). pip install it."
        )
    folder.mkdir(parents=True, exist_ok=True)
    accelerator.project_configuration.logging_dir = str(folder / LOG_FOLDER)
    trackers: list[Any] = [JsonLinesTracker(folder / LOG_FILE, step)]
    if name:
        trackers.append(name)
    accelerator.log_with = filter_trackers(trackers, accelerator.logging_dir)
    accelerator.init_trackers(
        "dicoh", {key: json.dumps(value) for key, value in recipe.model_dump(mode="json").items()}
    )
