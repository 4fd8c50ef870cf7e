import json

import numpy as np
import pytest

from modeling_dicoh.curation.comparison import System, compare_systems

from chats import BROKEN, orders, write_lines


def spoil(order):
    return order | {"utterances": [*order["utterances"][:3], BROKEN[3]], "acts": None}


def test_two_logs_with_the_same_ids_are_paired(dicoh, scorer, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    logs = {"good.jsonl": orders(), "bad.jsonl": list(map(spoil, orders()))[::-1]}
    for name, records in logs.items():
        write_lines(tmp_path / name, records)
    assert "paired on 54 ids). good.jsonl is more coherent." in dicoh("compare", *logs, "-o", "out.json").out
    figures = json.loads((tmp_path / "out.json").read_text())
    means = []
    for records in logs.values():
        means.append(np.mean([result.score for result in scorer.score(records)]))
    assert [system["value"] for system in figures["systems"]] == pytest.approx(means, abs=1e-5)
    assert figures["differences"][0]["value"] == pytest.approx(means[0] - means[1], abs=1e-5)


def test_by_a_field_alike_systems_are_within_noise(dicoh, tmp_path):
    records = [{"utterances": order["utterances"], "meta": {"bot": bot}} for order in orders() for bot in "ab"]
    out = dicoh("compare", write_lines(tmp_path / "log.jsonl", records), "--by", "meta.bot").out
    assert "unpaired). The difference is within noise." in out


def test_pairing_sees_a_small_steady_gap_that_the_spread_hides():
    scores = np.random.default_rng(0).random(40)

    def make_system(prefix, shift):
        return System(prefix, {f"{prefix}{index}": [score + shift] for index, score in enumerate(scores)})

    assert not compare_systems(make_system("x", 0.01), make_system("x", 0)).within_noise
    assert compare_systems(make_system("x", 0.01), make_system("y", 0)).within_noise


def test_a_handful_of_dialogues_decides_nothing():
    assert compare_systems(System("a", {"1": [0.9], "2": [0.8]}), System("b", {"1": [0.1], "2": [0.2]})).within_noise


def test_mistakes_get_one_line(dicoh, workshop):
    assert "nothing to compare" in dicoh("compare", workshop.dialogues).error
    assert 'line 1: no system is named in "bot"' in dicoh("compare", workshop.dialogues, "--by", "bot").error
    assert "more than 50 systems" in dicoh("compare", workshop.dialogues, "--by", "id").error
