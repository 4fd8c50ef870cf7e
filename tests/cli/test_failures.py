"""A machine that runs out of memory or of disk gets one line, and loses nothing."""

import json
import resource
import signal
from contextlib import contextmanager

import numpy as np
import pytest
import torch

from modeling_dicoh import DiCohForCoherence

MORE_THAN_ANY_MACHINE_HAS = 2**55


@contextmanager
def files_limited_to(size):
    """Let a write fail in the kernel, as on a full disk."""
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)


@pytest.mark.parametrize("allocate", [torch.empty, np.empty, bytearray])
@pytest.mark.parametrize("command", ["score", "train"])
def test_running_out_of_memory_gets_a_message(dicoh, workshop, trained, tmp_path, monkeypatch, command, allocate):
    monkeypatch.setattr(DiCohForCoherence, "forward_packed", lambda *_: allocate(MORE_THAN_ANY_MACHINE_HAS))
    outcome = dicoh(command, workshop.dialogues, "-o", tmp_path / "output", "--model", trained)
    assert outcome.status == 1
    assert outcome.err.splitlines()[-1].startswith("dicoh: out of memory. ")


def test_a_fault_of_the_program_keeps_its_traceback(dicoh, workshop, monkeypatch):
    monkeypatch.setattr(DiCohForCoherence, "forward_packed", lambda *_: torch.ones(2) @ torch.ones(3))
    with pytest.raises(RuntimeError):
        dicoh("score", workshop.dialogues)


@pytest.mark.parametrize("failing_step", ["save_state", "save_complete_folder"])
def test_a_run_that_fills_the_disk_says_so_and_resumes(dicoh, workshop, trained, tmp_path, monkeypatch, failing_step):
    from modeling_dicoh.training import fit, loop

    module = loop if failing_step == "save_state" else fit
    save, calls = getattr(module, failing_step), []

    def save_on_a_full_disk(*arguments):
        calls.append(arguments)
        if module is loop and len(calls) < 3:
            return save(*arguments)
        with files_limited_to(500):
            return save(*arguments)

    command = ["train", workshop.dialogues, "-o", tmp_path, "--recipe", workshop.turn, "--vectors", workshop.vectors]
    with monkeypatch.context() as patch:
        patch.setattr(module, failing_step, save_on_a_full_disk)
        outcome = dicoh(*command)
    assert outcome.status == 1
    assert outcome.err.endswith("Make room, then go on with --resume.\n")
    assert not list(tmp_path.glob(".*"))

    assert dicoh(*command, "--resume").status == 0
    digests = [json.loads((folder / "training.json").read_text())["weights_sha256"] for folder in (tmp_path, trained)]
    assert digests[0] == digests[1]
