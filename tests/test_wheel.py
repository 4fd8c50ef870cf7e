import json
import os
import shutil
import subprocess
import sys
import zipfile

from chats import ROOT

PACKAGES = ("modeling_dicoh", "dataset_scripts")
NO_NETWORK = """
import runpy, socket, sys
socket.socket.connect = socket.getaddrinfo = None
import modeling_dicoh
assert modeling_dicoh.__file__.startswith(sys.argv.pop(1))
runpy.run_path(sys.argv.pop(1), run_name="__main__")
"""


def test_the_wheel_is_small_and_whole_and_scores_offline(dicoh, tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    ignore = shutil.ignore_patterns(".*", "__pycache__", "build", "dist", "*.egg-info", "*venv*")
    shutil.copytree(ROOT, source, ignore=ignore)
    expected = set()
    for package in PACKAGES:
        files = [path for path in (source / package).rglob("*") if path.is_file()]
        expected.update(path.relative_to(source).as_posix() for path in files)
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation", source], check=True, capture_output=True
    )
    (wheel,) = (source / "dist").iterdir()
    assert wheel.stat().st_size < 70e6
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == expected

    subprocess.run(
        [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-index", "--target", site, wheel], check=True
    )
    examples = ROOT / "examples/conversations.jsonl"
    command = [sys.executable, "-c", NO_NETWORK, site, site / "bin/dicoh", "score", examples]
    out = subprocess.check_output(command, cwd=site, env=os.environ | {"PYTHONPATH": str(site)})
    assert [json.loads(line) for line in out.splitlines()] == dicoh("score", examples).records
