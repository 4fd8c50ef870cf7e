"""A table reads the same whichever form it was saved in."""

import json

import pandas as pd
import pytest

from dataset_scripts import InputError, ReadOptions, read_dialogues
from dataset_scripts.dialogue import texts
from dataset_scripts.ratings import attach_ratings

from chats import BROKEN, HOTEL, messages

ROLES = ["user", "assistant"] * 2
SHUFFLED = [1, 3, 0, 2]
SAVERS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "parquet": lambda frame, path: frame.to_parquet(path, index=False),
    "jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "json": lambda frame, path: frame.to_json(path, orient="records"),
}


def utterances(**columns):
    return pd.DataFrame({"conversation_id": "c", "role": ROLES, "text": HOTEL} | columns)


TABLES = {
    "utterances": utterances(),
    "turn numbers": utterances(turn=[8, 9, 10, 11]).iloc[SHUFFLED],
    "times": utterances(created_at=pd.date_range("2024-03-01 23:58", periods=4, freq="min")).iloc[SHUFFLED],
    "line numbers": utterances(line=range(4)).rename(columns={"text": "sentence"}),
    "no id": utterances(id=list("wxyz"), timestamp=range(4)).drop(columns="conversation_id").iloc[::-1],
    "roles under another name": utterances().rename(columns={"role": "side"}),
    "other numbers": utterances(time=[3.2, 1.1, 4.0, 0.8], order=[5531, 5531, 1207, 1207]),
    "a name that is no speaker's": utterances(name="Booking").rename(columns={"role": "sender_type"}),
    "speakers' ids": utterances(author_id=[7, 8, 7, 8]).drop(columns="conversation_id"),
    "reasoning": utterances(text=[HOTEL[0], f"<think>A room.</think>{HOTEL[1]}", *HOTEL[2:]]),
    "parts": utterances(text=[json.dumps([{"type": "text", "text": text}]) for text in HOTEL]),
    "exchanges": pd.DataFrame({"Session": 7, "Turn": [2, 1], "User message": HOTEL[2::-2], "Bot": HOTEL[:0:-2]}),
    "a dialogue a cell": pd.DataFrame({"id": ["c"], "conversation": [json.dumps(messages(HOTEL))]}),
    "a transcript a cell": pd.DataFrame({"id": ["c"], "text": ["\n".join(map("{}: {}".format, ROLES, HOTEL))]}),
}


@pytest.fixture
def save_and_read(tmp_path):
    def run(frame, suffix="csv", **options):
        SAVERS[suffix](frame, tmp_path / f"a.{suffix}")
        return list(read_dialogues(tmp_path / f"a.{suffix}", ReadOptions(**options)))

    return run


@pytest.mark.parametrize("suffix", SAVERS)
@pytest.mark.parametrize("name", TABLES)
def test_each_kind_of_table_in_each_form(save_and_read, name, suffix):
    notes = []
    (dialogue,) = save_and_read(TABLES[name], suffix, on_note=notes.append)
    assert [turn[:2] for turn in dialogue.turns] == list(zip(HOTEL, ROLES, strict=True))
    assert notes == []


@pytest.mark.parametrize("suffix", SAVERS)
def test_ids_that_restart_in_each_split_are_other_dialogues(save_and_read, suffix):
    dialogues = save_and_read(utterances(split=["train", "train", "test", "test"]), suffix)
    assert [(found.split, list(texts(found.turns))) for found in dialogues] == [
        ("train", HOTEL[:2]),
        ("test", HOTEL[2:]),
    ]


@pytest.mark.parametrize(
    "columns",
    [
        {"timestamp": ["2024-03-01T10:00:00Z", "2024-03-01T11:01:00+01:00", "2024-03-01 10:02", "2024-03-01 10:03"]},
        {"timestamp": ["3/1/2024 9:59 AM", "3/1/2024 10:00 AM", "3/1/2024 12:01 PM", "3/1/2024 1:00 PM"]},
        {"timestamp": ["31.01.2024 23:59", "01.02.2024 00:01", "02.02.2024 08:00", "13.02.2024 09:00"]},
        {"timestamp": ["1/31/2024 23:59", "2/1/2024 0:01", "2/12/2024 8:00", "2/13/2024 9:00"]},
        {"timestamp": [1709287200, 1709287200, 1709287260, 1709287260]},
        {"date": ["2024-03-01", "2024-03-01", "2024-03-02", "2024-03-02"], "time": ["23:58", "23:59", "0:01", "0:02"]},
        {"time": ["23:58", "23:59", "00:01", "00:02"]},
        {"turn": [1, 1, 2, 2]},
        {"timestamp": ["00:05", "00:40", "14:10", "15:00"]},
        {"Date Sent (UTC)": ["2024-03-01", "2024-03-02", "2024-03-03", "2024-03-04"]},
    ],
    ids=range(10),
)
@pytest.mark.parametrize("step", [1, -1])
def test_rows_are_put_in_order_whichever_way_they_run(save_and_read, columns, step):
    (dialogue,) = save_and_read(utterances(**columns).iloc[::step])
    assert list(texts(dialogue.turns)) == HOTEL
    assert dialogue.reading.order == tuple(f'"{name}"' for name in columns)


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"time": ["12:58", "12:59", "1:00", "1:01"]}, "jumps back, and has no date"),
        ({"turn": [1, 2, 1, 2]}, '"turn" 1 comes twice'),
        ({"turn": ["4", "3", "", "1"]}, "which is no number or time"),
        ({"date": ["02/01/2024", "01/03/2024", "01/02/2024", "04/01/2024"]}, "the day or the month first"),
    ],
)
def test_an_order_that_cannot_be_told_is_noted(save_and_read, columns, cause):
    notes = []
    (dialogue,) = save_and_read(utterances(**columns), on_note=notes.append)
    assert (list(texts(dialogue.turns)), dialogue.reading.order) == (HOTEL, ("as in the input",))
    assert cause in notes[0]


def test_ratings_follow_their_rows(save_and_read):
    (dialogue,) = save_and_read(utterances(turn=range(4), turn_rating=[None, 1, None, 0]).iloc[SHUFFLED])
    assert [turn.rating for turn in attach_ratings(dialogue).turns] == [None, 1, None, 0]
    (dialogue,) = save_and_read(TABLES["exchanges"].assign(turn_rating=[0, 1]))
    assert [turn.rating for turn in attach_ratings(dialogue).turns] == [None, 1, None, 0]


def test_another_column_of_sentences_is_named(save_and_read):
    notes = []
    save_and_read(utterances(role=["Ann", "Bo"] * 2, response=BROKEN[:4], agent="Ann Lee"), on_note=notes.append)
    assert notes == ['Left out, though it reads like conversation: "response".']


def test_a_whole_dialogue_among_single_turns_is_refused(read):
    rows = [{"chat_id": 1, "text": "Hi."}] * 200 + [{"chat_id": 2, "messages": messages(HOTEL)}]
    with pytest.raises(InputError, match="line 201: the records before it are single turns"):
        read("a.jsonl", "\n".join(map(json.dumps, rows)))
