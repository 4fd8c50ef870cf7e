"""Measure the peak memory of `dicoh score` and `dicoh filter` as the input grows. It needs Linux.

    python benchmarks/memory.py --data DIR

The larger inputs repeat the real dialogues with a counter appended to each utterance. In CSV, each row is an utterance,
and the rows are sorted by turn, so that no dialogue is whole before the end of the file.
"""

import csv
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import product
from pathlib import Path

import psutil
import pyarrow as pa
import pyarrow.parquet as pq

from workload import Texts, make_parser, read_workload

# The command reads its VmHWM, since the peak that a parent is told of includes the parent's size at the fork.
MEASURED = """
import atexit, re
atexit.register(lambda: print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]))
"""
SAMPLE_SECONDS = 0.25
COMMAND = "from modeling_dicoh.cli import script; script()"
READING = "import sys, dataset_scripts; sum(1 for _ in dataset_scripts.read_dialogues(sys.argv[2]))"
CSV_SIZE = 420_000
RUNS = [
    *product(("jsonl", "parquet"), ("score", "filter"), (10**4, 10**5)),
    ("jsonl", "score", 10**6),
    ("csv", "read", CSV_SIZE),
]


def make_records(dialogues: Sequence[Texts], count: int) -> Iterator[dict[str, object]]:
    """Yield ``count`` records. A dialogue that is used again gets a counter, so that its text is new."""
    for index in range(count):
        utterances = list(dialogues[index % len(dialogues)])
        if index >= len(dialogues):
            utterances = [f"{text} {index}" for text in utterances]
        yield {"id": index, "utterances": utterances}


def write_input(path: Path, records: Iterator[dict[str, object]]) -> None:
    """Write Parquet, CSV or JSON Lines, as the suffix says."""
    if path.suffix == ".parquet":
        pq.write_table(pa.Table.from_pylist(list(records)), path)
    elif path.suffix == ".csv":
        rows = [(turn, record["id"], text) for record in records for turn, text in enumerate(record["utterances"])]
        with path.open("w", newline="") as file:
            csv.writer(file).writerows([("turn", "dialogue_id", "text"), *sorted(rows)])
    else:
        with path.open("w") as file:
            file.writelines(json.dumps(record) + "\n" for record in records)


def measure_peak(command: str, path: Path, *flags: str) -> float:
    """Run ``dicoh score`` or ``dicoh filter`` on a file, or only read it, and return the peak memory in MB.

    That is the first process's own peak or, if it is more, the highest sum over all processes that sampling finds.
    """
    code = MEASURED + (READING if command == "read" else COMMAND)
    output = ["-o", "scores.jsonl"] if command == "score" else ["-o", f"kept{path.suffix}", "--keep", "0.8"]
    line = [sys.executable, "-c", code, command, path, *output, *flags]
    together = 0
    with psutil.Popen(line, cwd=path.parent, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as run:
        while run.poll() is None:
            with suppress(psutil.Error):  # A process may end while it is looked at.
                together = max(together, _sum_memory(run))
            time.sleep(SAMPLE_SECONDS)
        if run.returncode:
            raise subprocess.CalledProcessError(run.returncode, line)
        return max(together, int(run.stdout.read()) * 1024) / 1e6


def _sum_memory(first: psutil.Process) -> int:
    """Return the bytes that a process and its workers hold. A page that they share counts once."""
    workers = first.children()
    return sum(process.memory_full_info().pss for process in (first, *workers)) if workers else 0


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--sizes", nargs="+", type=int, default=[10**4, 10**5, CSV_SIZE, 10**6])
    arguments = parser.parse_args()
    dialogues = read_workload(arguments.data)
    for form, command, size in RUNS:
        if size not in arguments.sizes:
            continue
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, f"in.{form}")
            write_input(path, make_records(dialogues, size))
            megabytes, file_size = measure_peak(command, path), path.stat().st_size / 1e6
        print(f"{command}, {form}, {size:,} dialogues in {file_size:,.0f} MB: {megabytes:,.0f} MB", flush=True)


if __name__ == "__main__":
    main()
