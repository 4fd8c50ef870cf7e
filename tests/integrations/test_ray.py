import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from chats import BROKEN, HOTEL, ROOT, orders, read_lines, write_lines
from extras import require

# By default Ray looks up outside addresses, so it runs in a network namespace that has only loopback.
ISOLATED = ["unshare", "--net", "--map-root-user", "sh", "-c", 'ip link set lo up && exec "$@"', "-"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    require("ray")
    if not shutil.which("unshare") or subprocess.run([*ISOLATED, "true"]).returncode:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Ray is tested only in a network namespace")
    folder = tmp_path_factory.mktemp("ray")
    (folder / "logs").mkdir()
    write_lines(folder / "logs/a.jsonl", orders())
    (folder / "logs/broken.jsonl").write_text(f"{json.dumps(HOTEL)}\n{{oops\n{json.dumps(BROKEN)}\n")
    (folder / "logs/photo.png").touch()
    large = []
    for number in range(2500):
        large.append([f"{text} {number}" for text in BROKEN])
    for name in ("large-1", "large-2"):
        write_lines(folder / f"logs/{name}.jsonl", large)
    (folder / "more.json").write_text(
        json.dumps([{"id": "007", "utterances": HOTEL}, {"id": 7, "utterances": ["Hi\u2028."]}])
    )
    with tempfile.TemporaryDirectory(prefix="ray") as home:  # Short, for Ray's socket paths.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        environment = os.environ | {
            "HOME": home,
            "RAY_TMPDIR": home,
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "RAY_OVERRIDE_RESOURCES": '{"CPU": 2, "GPU": 0}',
        }
        command = [*ISOLATED, sys.executable, ROOT / "tests/support/ray_scenarios.py", "found.json"]
        subprocess.run(command, cwd=folder, env=environment, check=True, timeout=600)
    return folder


@pytest.fixture
def found(folder, monkeypatch):
    monkeypatch.chdir(folder)
    return json.loads((folder / "found.json").read_text())


def test_two_workers_give_one_process_s_results_though_one_is_killed(dicoh, found):
    assert found["workers at kill"] == [2]
    alone = dicoh("score", "logs", "more.json", "--skip-invalid")
    shared = read_lines(found["score"]["out"])
    assert [row["id"] for row in shared] == [row["id"] for row in alone.records], found["score"]["err"]
    assert [row["score"] for row in shared] == pytest.approx([row["score"] for row in alone.records], abs=1e-5)
    assert all(line in found["score"]["err"] for line in alone.err.splitlines() if "dialogues/s" not in line)


def test_filtering_on_ray_keeps_the_same_records(dicoh, found):
    dicoh("filter", "logs/a.jsonl", "more.json", "-o", "alone.jsonl", "--keep", "0.5")
    assert Path("kept.jsonl").read_bytes() == Path("alone.jsonl").read_bytes()


def test_a_bad_record_on_a_worker_is_named(found):
    assert found["broken"]["status"] == 1
    assert "dicoh: logs/broken.jsonl, line 2: not valid JSON" in found["broken"]["err"]
    assert not Path("none.jsonl").exists()


def test_the_callable_scores_batches(found, scorer):
    expected = {result.id: result.score for result in scorer.score(orders())}
    assert found["map_batches"] == pytest.approx(expected, abs=1e-5)
