"""Scoring many files on Ray Data, with the results and the messages of one process.

Workers read the files with this project's readers, because Ray's own change records: "007" becomes 7.
"""

import json
import logging
import os
import warnings
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import groupby, islice
from pathlib import Path
from typing import Any

import pyarrow as pa

from dataset_scripts.dialogue import Dialogue
from dataset_scripts.errors import InputError, first_line
from dataset_scripts.inputs import drop_invalid, list_parts, read_source
from dataset_scripts.options import ReadOptions
from dataset_scripts.source import Source

from ..scoring.result import DialogueScore
from ..storage.shipped import NAMES

RETRIES = 3  # Ray's default is for ever, so a file that always kills its worker would hang the run.
BLOCK_ROWS = 10_000
BLOCK_BYTES = 2**22


@dataclass(frozen=True)
class Work:
    model: str | None = None
    role: str | None = None
    device: str | None = None
    threads: int = 1  # For each worker.


class FileScorer:
    """A Ray actor. Each row that it gives is an event of one input: a result, an error or a note, as JSON."""

    def __init__(self, work: Work, options: ReadOptions, skips_invalid: bool) -> None:
        self.work, self.options, self.skips_invalid = work, options, skips_invalid
        self.scorer: Any = None

    def __call__(self, parts: pa.Table) -> Iterator[pa.Table]:
        for part in parts.to_pylist():
            source = Source(Path(part["path"]), part["label"], part["on_hub"])
            events = map(json.dumps, self._events(source, part["named"]))
            while block := list(islice(events, BLOCK_ROWS)):
                yield pa.table({"input": [part["input"]] * len(block), "event": block})

    def _events(self, source: Source, named: bool) -> Iterator[tuple[str, Any]]:
        remarks: deque[tuple[str, str]] = deque()

        def dialogues() -> Iterator[Dialogue]:
            options = replace(self.options, on_note=lambda note: remarks.append(("note", note)))
            for found in read_source(source, options, named=named):
                if isinstance(found, Dialogue):
                    yield found
                    continue
                remarks.append(("invalid", str(found)))
                if not self.skips_invalid:
                    return

        try:
            if not (source.on_hub or source.entry.exists()):
                raise InputError(
                    f"{source.label}: a Ray worker cannot find it. Put the input where all machines see it."
                )
            for result in self._load().stream(dialogues(), role=self.work.role):
                yield "result", result.to_dict()
            yield from remarks
        except InputError as error:
            yield "fatal", str(error)

    def _load(self) -> Any:
        if self.scorer is None:
            import torch

            from ..scoring.scorer import Scorer

            torch.set_num_threads(self.work.threads)
            self.scorer = Scorer.from_pretrained(self.work.model, device=self.work.device)
        return self.scorer


@contextmanager
def _cluster(address: str) -> Iterator[dict[str, float]]:
    """Connect, or start Ray on this machine; give the cluster's resources."""
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    if address == "local":
        os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # On any system: listen on loopback alone.
    import ray
    import ray.data

    settings: dict[str, Any] = {"include_dashboard": False} if address == "local" else {}
    try:
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR, **settings)
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(
            f"no Ray at {address} ({first_line(error)}). Check the address, and give --ray last."
        ) from error
    try:
        # Ray Data warns of the two arguments that cap retries, and has no others for it.
        warnings.filterwarnings("ignore", "`ray_remote_args` is deprecated")
        logging.getLogger("ray.data").setLevel(logging.CRITICAL)
        context = ray.data.DataContext.get_current()
        context.execution_options.preserve_order = True
        context.enable_progress_bars = False
        context.target_max_block_size = BLOCK_BYTES
        yield ray.cluster_resources()
    except ray.exceptions.RayError as error:
        raise InputError(
            f"Ray gave up after {RETRIES} retries ({first_line(error)}). See the workers' logs."
        ) from error
    finally:
        ray.shutdown()


def score_on_ray(sources: Sequence[Source], options: ReadOptions, work: Work, address: str) -> Iterator[DialogueScore]:
    """The scores of the sources, in order. Each file goes to one worker, which must see it under the same path."""
    parts = [
        {
            "input": index,
            "path": os.path.abspath(str(part.entry)),
            "label": part.label,
            "on_hub": part.on_hub,
            "named": part is source,
        }
        for index, source in enumerate(sources)
        for part in list_parts(source)
    ]
    if work.model and work.model not in NAMES and os.path.isdir(work.model):
        work = replace(work, model=os.path.abspath(work.model))
    with _cluster(address) as resources:
        import ray.data

        gpus = 0 if work.device == "cpu" else int(resources.get("GPU", 0))
        cpus = min(work.threads, resources.get("CPU", 1))
        workers = min(len(parts), gpus or int(resources.get("CPU", 1) // cpus))
        plain_options = replace(options, on_invalid=None, on_note=print)  # The workers send their remarks back.
        rows = (
            ray.data.from_items(parts, override_num_blocks=len(parts))
            .map_batches(
                FileScorer,
                fn_constructor_args=(work, plain_options, options.on_invalid is not None),
                batch_size=None,
                batch_format="pyarrow",
                compute=ray.data.ActorPoolStrategy(size=workers, max_tasks_in_flight_per_actor=1),
                num_cpus=cpus,
                num_gpus=min(gpus, 1),
                max_restarts=RETRIES,
                max_task_retries=RETRIES,
            )
            .iter_rows()
            if parts
            else ()
        )
        by_input = groupby(rows, lambda row: row["input"])
        for index, source in enumerate(sources):
            # An input that gave no rows ends the run, so the groups never fall out of step.
            found, own = next(by_input, (None, iter(())))
            yield from drop_invalid(_decode(own if found == index else iter(()), options), source, options)


def _decode(rows: Iterator[dict[str, Any]], options: ReadOptions) -> Iterator[DialogueScore | InputError]:
    for row in rows:
        kind, value = json.loads(row["event"])
        if kind == "fatal":
            raise InputError(value)
        if kind == "note":
            options.on_note(value)
        else:
            yield DialogueScore(**value) if kind == "result" else InputError(value)
