import json

import pandas as pd
import pytest

from dataset_scripts import InputError, read_dialogues
from dataset_scripts.objects import as_dialogues
from dataset_scripts.ratings import attach_ratings

from chats import write_lines

TEXTS = ["Tea?", "Tea tea tea", "Pardon?", "Yes, please."]
RECORD = {"utterances": TEXTS, "turn_ratings": [None, 0.25, None, 1], "turn_reasons": [None, ["cut_off"], None, []]}
EXPECTED = [(None, ()), (0.25, ("cut_off",)), (None, ()), (1.0, ())]


def read_labels(dialogues):
    (dialogue,) = dialogues
    return [(turn.rating, turn.reasons) for turn in attach_ratings(dialogue).turns]


def test_ratings_are_the_same_in_every_form(tmp_path):
    frame = pd.DataFrame([RECORD])
    frame.to_parquet(tmp_path / "a.parquet")
    frame.map(json.dumps).to_csv(tmp_path / "cells.csv", index=False)
    rows = {"id": 1, "text": TEXTS, "Turn Rating": [None, 0.25, None, 1], "turn_reason": ["", "Cut off", "", ""]}
    pd.DataFrame(rows).to_csv(tmp_path / "rows.csv", index=False, sep=";", decimal=",")
    pd.DataFrame(rows).to_excel(tmp_path / "rows.xlsx", index=False)
    write_lines(tmp_path / "a.jsonl", [RECORD])
    for path in tmp_path.iterdir():
        assert read_labels(read_dialogues(path)) == EXPECTED, path.name
    assert read_labels(as_dialogues(pd.read_parquet(tmp_path / "a.parquet"))) == EXPECTED


def test_one_rating_beside_an_exchange_is_of_its_reply(tmp_path):
    (tmp_path / "a.csv").write_text("prompt,response,turn_rating\nTea?,Blue.,0\n")
    assert read_labels(read_dialogues(tmp_path / "a.csv")) == [(None, ()), (0.0, ())]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"turn_ratings": [1, 1]}, "one entry for each of the 4 messages"),
        ({"turn_ratings": 0.5}, "one entry for each"),
        ({"turn_ratings": "[1,"}, "not JSON"),
        ({"turn_ratings": [None, 4, None, 1]}, "turn 1: the rating '4' is not a number from 0"),
        ({"turn_ratings": [None, 1, None, {}]}, "turn 3: the rating"),
        ({"turn_reasons": [None, ["rude"], None, None]}, "unknown reason 'rude'"),
    ],
)
def test_a_faulty_rating_is_named_but_does_not_stop_scoring(dicoh, tmp_path, change, cause):
    path = write_lines(tmp_path / "a.jsonl", [RECORD | change])
    with pytest.raises(InputError, match=f"line 1.*{cause}"):
        read_labels(read_dialogues(path))
    assert len(dicoh("score", path).records) == 1
