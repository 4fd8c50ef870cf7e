"""Scores many files on Ray Data, with the same results and messages as one process would give.

Workers read the files with this project's readers, because Ray's readers change records: "007" becomes 7.
"""

import json
import logging
import os
import warnings
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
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
from dataset_scripts.reading import Reading, Tally, report_readings
from dataset_scripts.source import Source

from ..scoring.result import DialogueScore
from ..storage.locating import is_shipped_name

RETRIES = 3  # Ray's default is for ever, so a file that always kills its worker would hang the run.
BLOCK_ROWS = 10_000
BLOCK_BYTES = 2**22


@dataclass(frozen=True)
class Work:
    """What each worker scores with.

    Attributes:
        model: A shipped checkpoint's name, a folder or a Hub id.
        role: Score only this side's replies.
        device: Where to run the model. By default, a GPU when there is one.
        threads: The number of threads for each worker.
        precision: ``fp32`` or ``bf16``.
    """

    model: str | None = None
    role: str | None = None
    device: str | None = None
    threads: int = 1
    precision: str = "fp32"


class FileScorer:
    """A Ray actor that scores whole files. Each row that it yields is a result or a remark, as JSON."""

    def __init__(self, work: Work, options: ReadOptions, skips_invalid: bool) -> None:
        self.work, self.options, self.skips_invalid = work, options, skips_invalid
        self.scorer: Any = None

    def __call__(self, parts: pa.Table) -> Iterator[pa.Table]:
        for part in parts.to_pylist():
            source = Source(Path(part["path"]), part["label"], part["on_hub"])
            events = map(json.dumps, self._score_file(source, part["named"]))
            while block := list(islice(events, BLOCK_ROWS)):
                yield pa.table({"input": [part["input"]] * len(block), "event": block})

    def _score_file(self, source: Source, named: bool) -> Iterator[tuple[str, Any]]:
        """Yield the kind and the value of each event in a file: its results, and then the remarks from reading it."""
        remarks: deque[tuple[str, str]] = deque()
        tally = Tally()

        def read_valid() -> Iterator[Dialogue]:
            options = replace(self.options, on_note=lambda note: remarks.append(("note", note)))
            for found in read_source(source, options, named=named):
                if isinstance(found, Dialogue):
                    tally.add(found.reading, found.turns)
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
            for result in self._load_scorer().stream(read_valid(), role=self.work.role):
                yield "result", result.to_dict()
            yield from remarks
            yield "tally", (list(tally.counts.items()), tally.has_text)
        except InputError as error:
            yield "fatal", str(error)

    def _load_scorer(self) -> Any:
        if self.scorer is None:
            import torch

            from ..scoring.scorer import Scorer

            torch.set_num_threads(self.work.threads)
            self.scorer = Scorer.from_pretrained(
                self.work.model, device=self.work.device, precision=self.work.precision
            )
        return self.scorer


@contextmanager
def _connect(address: str) -> Iterator[dict[str, float]]:
    """Connect to a cluster, or start Ray on this machine, and yield the resources that it has."""
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    if address == "local":
        os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # On any system: listen on loopback alone.
    import ray
    import ray.data

    settings: dict[str, Any] = {}
    if address == "local":
        settings["include_dashboard"] = False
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
    """Yield the scores of the sources, in order.

    Args:
        sources: The inputs. Each file goes to one worker, which must see it under the same path.
        options: How to read them. Its callbacks are called in this process.
        work: What each worker scores with.
        address: The address of a Ray cluster, or ``local`` to start one on this machine.
    """
    parts = _describe_parts(sources)
    if work.model and not is_shipped_name(work.model) and os.path.isdir(work.model):
        work = replace(work, model=os.path.abspath(work.model))
    readings: Counter[Reading] = Counter()
    with _connect(address) as resources:
        by_input = groupby(_run_workers(parts, options, work, resources), lambda row: row["input"])
        for index, source in enumerate(sources):
            # An input that gave no rows ends the run, so the groups never fall out of step.
            found_index, rows = next(by_input, (None, iter(())))
            if found_index != index:
                rows = iter(())
            tally = Tally()
            yield from drop_invalid(_decode(rows, options, tally), source, options)
            tally.check_text(source.label)
            readings += tally.counts
    report_readings(readings, options)


def _describe_parts(sources: Sequence[Source]) -> list[dict[str, Any]]:
    """Return a row for each file of each source, from which a worker can open it."""
    parts = []
    for index, source in enumerate(sources):
        for part in list_parts(source):
            path = os.path.abspath(str(part.entry))
            parts.append(
                {"input": index, "path": path, "label": part.label, "on_hub": part.on_hub, "named": part is source}
            )
    return parts


def _run_workers(
    parts: list[dict[str, Any]], options: ReadOptions, work: Work, resources: dict[str, float]
) -> Iterable[dict[str, Any]]:
    """Start a worker for each GPU, or as many as the CPUs allow, and return their rows in the order of the parts."""
    import ray.data

    if not parts:
        return ()
    gpus = 0 if work.device == "cpu" else int(resources.get("GPU", 0))
    cpus_each = min(work.threads, resources.get("CPU", 1))
    workers = min(len(parts), gpus or int(resources.get("CPU", 1) // cpus_each))
    plain_options = replace(
        options, on_invalid=None, on_note=print, on_read=print
    )  # The workers send their remarks back.
    events = ray.data.from_items(parts, override_num_blocks=len(parts)).map_batches(
        FileScorer,
        fn_constructor_args=(work, plain_options, options.on_invalid is not None),
        batch_size=None,
        batch_format="pyarrow",
        compute=ray.data.ActorPoolStrategy(size=workers, max_tasks_in_flight_per_actor=1),
        num_cpus=cpus_each,
        num_gpus=min(gpus, 1),
        max_restarts=RETRIES,
        max_task_retries=RETRIES,
    )
    return events.iter_rows()


def _decode(rows: Iterator[dict[str, Any]], options: ReadOptions, tally: Tally) -> Iterator[DialogueScore | InputError]:
    """Yield the workers' results and invalid records, pass on their notes and tallies, and raise their fatal errors."""
    for row in rows:
        kind, value = json.loads(row["event"])
        if kind == "fatal":
            raise InputError(value)
        if kind == "note":
            options.on_note(value)
        elif kind == "tally":
            counts, has_text = value
            tally.has_text |= has_text
            for (form, *phrases), count in counts:
                tally.counts[Reading(form, *map(tuple, phrases))] += count
        elif kind == "result":
            yield DialogueScore(**value)
        else:
            yield InputError(value)
