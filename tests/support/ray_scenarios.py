"""Runs scenarios on a real Ray, and writes what happened as JSON. `test_ray.py` starts it with no route out."""

import contextlib
import io
import json
import sys
import threading
import time
from pathlib import Path

import psutil

from modeling_dicoh.cli import main


def dicoh(*arguments):
    with contextlib.redirect_stdout(io.StringIO()) as out, contextlib.redirect_stderr(io.StringIO()) as err:
        status = main(list(arguments))
    return {"status": status, "out": out.getvalue(), "err": err.getvalue()}


def kill_a_reading_worker(found):
    """Kill the first worker of this Ray that has a large input open, and note how many workers there were."""
    deadline = time.monotonic() + 200
    while not found and time.monotonic() < deadline:
        workers = []
        for process in psutil.Process().children(recursive=True):
            with contextlib.suppress(psutil.Error):
                if "FileScorer" in "".join(process.cmdline()):
                    workers.append(process)
        for process in workers:
            with contextlib.suppress(psutil.Error):
                if not found and any(Path(file.path).name.startswith("large") for file in process.open_files()):
                    process.kill()
                    found.append(len(workers))
        time.sleep(0.02)


def map_batches():
    import ray.data

    from modeling_dicoh import BatchScorer

    ray.init("local", num_cpus=2, include_dashboard=False, log_to_driver=False)
    records = [json.loads(line) for line in Path("logs/a.jsonl").read_text().splitlines()]
    pool = ray.data.ActorPoolStrategy(size=2)
    rows = ray.data.from_items(records, override_num_blocks=4).map_batches(
        BatchScorer, compute=pool, num_cpus=0.5, batch_size=16
    )
    return {row["id"]: row["score"] for row in rows.iter_rows()}


if __name__ == "__main__":
    workers_at_kill = []
    threading.Thread(target=kill_a_reading_worker, args=(workers_at_kill,), daemon=True).start()
    found = {
        "score": dicoh("score", "logs", "more.json", "--skip-invalid", "--ray"),
        "workers at kill": workers_at_kill,
        "filter": dicoh("filter", "logs/a.jsonl", "more.json", "-o", "kept.jsonl", "--keep", "0.5", "--ray"),
        "broken": dicoh("score", "logs/broken.jsonl", "-o", "none.jsonl", "--ray"),
        "map_batches": map_batches(),
    }
    Path(sys.argv[1]).write_text(json.dumps(found))
