"""Peak memory of `dicoh score` and `dicoh filter` as the input grows. Needs Linux.

    python benchmarks/memory.py --data DIR

The million, scored from JSON Lines, repeats the real dialogues with a counter appended to each utterance.
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from workload import Texts, parser_for, real_dialogues

# VmHWM, since the peak that a parent is told of includes its own size at the fork.
MEASURED = """
import atexit, re
from modeling_dicoh.cli import script
atexit.register(lambda: print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]))
script()
"""
RUNS = [
    *(
        (size, command, form)
        for form in ("jsonl", "parquet")
        for command in ("score", "filter")
        for size in (10**4, 10**5)
    ),
    (10**6, "score", "jsonl"),
]


def records(dialogues: Sequence[Texts], count: int) -> Iterator[dict[str, object]]:
    for index in range(count):
        lap, place = divmod(index, len(dialogues))
        yield {"id": index, "utterances": [f"{text} {index}" if lap else text for text in dialogues[place]]}


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--sizes", nargs="+", type=int, default=[10**4, 10**5, 10**6])
    arguments = parser.parse_args()
    dialogues = real_dialogues(arguments.data)
    for size, command, form in RUNS:
        if size not in arguments.sizes:
            continue
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, f"in.{form}")
            if form == "parquet":
                pq.write_table(pa.Table.from_pylist(list(records(dialogues, size))), path)
            else:
                with path.open("w") as file:
                    file.writelines(json.dumps(record) + "\n" for record in records(dialogues, size))
            flags = ["-o", "scores.jsonl"] if command == "score" else ["-o", f"kept.{form}", "--keep", "0.8"]
            result = subprocess.run(
                [sys.executable, "-c", MEASURED, command, path, *flags], cwd=folder, check=True, capture_output=True
            )
        print(f"{command}, {form}, {size:,} dialogues: {int(result.stdout) * 1024 / 1e6:,.0f} MB", flush=True)


if __name__ == "__main__":
    main()
