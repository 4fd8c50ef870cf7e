"""A program written for a release keeps working. `released.json` only ever grows."""

import copy
import json
import re
from pathlib import Path

import pytest

from chats import ROOT
from interface import describe_interface, find_breaks

RELEASED = json.loads(Path(__file__).with_name("released.json").read_text())


def test_everything_that_was_released_is_still_offered():
    assert list(find_breaks(RELEASED, describe_interface())) == []


def changed(*path, to):
    """The released interface with one entry replaced, or with `None` removed."""
    interface = entry = copy.deepcopy(RELEASED)
    for name in path[:-1]:
        entry = entry[name]
    if to is None:
        del entry[path[-1]]
    else:
        entry[path[-1]] = to
    return interface


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        (("names", "modeling_dicoh.train"), None, "train is gone"),
        (("names", "modeling_dicoh.Scorer", "score", "role"), None, "score > role is gone"),
        (("names", "modeling_dicoh.train", "output", "position"), 0, "position was 1, and is 0"),
        (("names", "modeling_dicoh.train", "output", "position"), None, "position is gone"),
        (("names", "modeling_dicoh.train", "extra"), {"required": True}, "extra is new and required"),
        (("commands", "score", "-o", "required"), True, "-o is now required"),
        (("commands", "score", "--pause"), None, "--pause is gone"),
        (("commands", "weigh", "--format", "choices", "records"), None, "records is gone"),
        (("settings", "turn", "model", "dropout"), None, "dropout is gone"),
    ],
)
def test_a_break_is_noticed(path, value, message):
    (found,) = find_breaks(RELEASED, changed(*path, to=value))
    assert found.endswith(message)


def test_additions_are_no_break():
    assert not list(find_breaks(RELEASED, changed("commands", "score", "--new", to={"default": "None"})))
    assert not list(find_breaks(RELEASED, changed("commands", "filter", "-o", "required", to=None)))


def test_some_test_passes_each_flag():
    others = [path for path in (ROOT / "tests").rglob("*.py") if path != Path(__file__)]
    passed = set(re.findall(r'"(--?[a-z-]+)"', "".join(path.read_text("utf-8") for path in others)))
    offered = {flag for flags in describe_interface()["commands"].values() for flag in flags if flag.startswith("-")}
    assert offered - passed == set()
