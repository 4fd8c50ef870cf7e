import multiprocessing
import os
import signal
import sys

import pytest
import torch

from dataset_scripts import InputError
from dataset_scripts.objects import as_dialogues
from modeling_dicoh import Scorer
from modeling_dicoh.scoring import batching, processes

from chats import orders

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
DIALOGUES = list(as_dialogues(orders()))


def score_on_all_cores(scorer, dialogues, *options):
    for results in processes.score_on_all_cores(scorer, batching.batch_dialogues(dialogues), *options):
        yield from results


@pytest.fixture(autouse=True)
def three_cores(monkeypatch):
    monkeypatch.setattr(batching, "BATCH_CHARACTERS", 1000)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 3)
    monkeypatch.setattr(processes, "cpu_count", lambda: 3)
    yield
    assert multiprocessing.active_children() == []


@pytest.mark.parametrize(("count", "earlier", "workers"), [(54, 0, 3), (10, 0, 0), (10, 5, 3)])
def test_only_a_large_input_gets_processes_and_the_results_are_the_same(scorer, count, earlier, workers):
    results = score_on_all_cores(scorer, DIALOGUES[:count], None, earlier)
    first = next(results)
    assert len(multiprocessing.active_children()) == workers
    assert [first, *results] == scorer.score(DIALOGUES[:count])


@pytest.mark.parametrize(("count", "scored"), [(40, 40), (8, 0)])
def test_what_comes_before_a_bad_record_is_scored_if_the_input_is_large(scorer, count, scored):
    results = []
    with pytest.raises(InputError, match=f"dialogue {count}"):
        results.extend(score_on_all_cores(scorer, as_dialogues([*orders()[:count], {"id": 1}]), None))
    assert len(results) == scored


def test_a_worker_s_error_reaches_the_command(paper):
    with pytest.raises(InputError, match="no role can be chosen"):
        list(score_on_all_cores(paper, DIALOGUES, "assistant"))


def test_a_killed_process_gets_a_message(scorer, monkeypatch):
    monkeypatch.setattr(Scorer, "score", lambda *_, **__: os.kill(os.getpid(), signal.SIGKILL))
    with pytest.raises(InputError, match="a scoring process was killed"):
        list(score_on_all_cores(scorer, DIALOGUES, None))
