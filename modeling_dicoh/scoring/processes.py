"""Shares a large input among forked processes, which use the cores better than PyTorch's threads do.

Only the command does this, because a library must not fork its user's program. ``ProcessPoolExecutor`` will not do:
it cannot stop a busy worker, and its workers wait for ever once their parent has been killed.
"""

import gc
import multiprocessing
import os
import signal
import sys
import traceback
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain, islice
from multiprocessing.connection import Connection, wait
from typing import Any, cast

import torch
from joblib import cpu_count

from dataset_scripts.errors import InputError

from .batching import Batch
from .result import DialogueScore
from .scorer import Scorer

MOST_PROCESSES = 32  # One process reads the input, and could not keep more of them busy.
LEAST_BATCHES_EACH, MOST_BATCHES_EACH = 2, 4


def score_on_all_cores(
    scorer: Scorer, batches: Iterable[Batch], role: str | None, earlier_batches: int = 0
) -> Iterator[list[DialogueScore]]:
    """Yield the results of each batch. A large input gets a process for each of PyTorch's threads.

    Processes and threads round the last digit differently. So the choice rests on the size of the whole input, which
    for a resumed run includes its ``earlier_batches``.
    """
    count = min(torch.get_num_threads(), cpu_count(), MOST_PROCESSES)  # PyTorch knows nothing of a container's quota.
    # Other systems cannot fork safely, and no system can fork a process that holds a GPU.
    if count == 1 or sys.platform != "linux" or scorer.model.device.type != "cpu":
        yield from (scorer.score(batch, role=role) for batch in batches)
        return

    failures: list[InputError] = []
    batches = _read_until_error(batches, failures)
    first = deque(islice(batches, LEAST_BATCHES_EACH * count))
    if earlier_batches + len(first) >= LEAST_BATCHES_EACH * count:
        read_ahead = (first.popleft() for _ in range(len(first)))  # Each is freed once it has been sent.
        with _start_workers(scorer, role, count) as workers:
            yield from _share_out(chain(read_ahead, batches), workers)
    elif not failures:  # After an early bad record the size is not known, and nothing is scored.
        yield from (scorer.score(batch, role=role) for batch in first)
    if failures:
        raise failures[0]


def _read_until_error(batches: Iterable[Batch], failures: list[InputError]) -> Iterator[Batch]:
    """Put off the error of a bad record, so that the batches that were read ahead are still scored."""
    try:
        yield from batches
    except InputError as error:
        failures.append(error)


def _share_out(batches: Iterable[Batch], workers: list[Connection]) -> Iterator[list[DialogueScore]]:
    """Give each batch to the first worker that is free, and yield the results in order."""
    idle = list(workers)
    busy: dict[Any, list[DialogueScore]] = {}  # For each busy worker, the list that its results will fill.
    in_order: deque[list[DialogueScore]] = deque()

    def collect() -> None:
        for worker in wait(busy):
            busy.pop(worker).extend(_receive(cast(Connection, worker)))
            idle.append(cast(Connection, worker))

    for batch in batches:  # Each is read while the workers are busy.
        # One slow batch must not let the results after it pile up.
        while not idle or (len(in_order) > MOST_BATCHES_EACH * len(workers) and not in_order[0]):
            collect()
        worker = idle.pop()
        with suppress(ConnectionError):  # A worker that has died is reported when it is waited for.
            worker.send(batch)
        busy[worker] = []
        in_order.append(busy[worker])
        while in_order[0]:
            yield in_order.popleft()
    for results in in_order:
        while not results:
            collect()
        yield results


def _receive(worker: Connection) -> list[DialogueScore]:
    try:
        answer = worker.recv()
    except (EOFError, OSError):
        raise InputError("a scoring process was killed, perhaps for lack of memory. Try fewer --threads.") from None
    if isinstance(answer, Exception):
        raise answer
    return answer


@contextmanager
def _start_workers(scorer: Scorer, role: str | None, count: int) -> Iterator[list[Connection]]:
    """Yield a connection to each worker. They share the weights with this process, and end with the block."""
    os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")
    context = multiprocessing.get_context("fork")
    connections: list[Connection] = []
    processes = []
    try:
        for _ in range(count):
            near_end, far_end = context.Pipe()
            connections.append(near_end)
            process = context.Process(target=_work, args=(scorer, role, far_end, connections), daemon=True)
            process.start()
            processes.append(process)
            far_end.close()
        yield connections
    finally:
        for process in processes:
            process.kill()
            process.join()


def _work(scorer: Scorer, role: str | None, parent: Connection, inherited: list[Connection]) -> None:
    """Score each batch that comes, until the parent has gone."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches every process, and the parent deals with it.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    gc.freeze()  # Searching the inherited objects would copy the memory that they lie in.
    for connection in inherited:
        connection.close()  # Otherwise the parent's death would not close its end.
    with suppress(EOFError, OSError):
        while True:
            batch = parent.recv()
            answer: Any
            try:
                answer = scorer.score(batch, role=role)
            except Exception as error:
                error.add_note(traceback.format_exc())  # Its own traceback does not travel.
                answer = error
            parent.send(answer)
