import json

import pytest

from chats import BROKEN, HOTEL, messages, read_lines, write_lines
from forms import DIALOGUES, NAMES, write_form

CHAT = [{"role": "system", "content": "Be kind."}, *messages(["Hi,\n  Ann’s friend!", *HOTEL[1:]])]


@pytest.fixture
def weigh(dicoh, tmp_path):
    def run(path, *flags):
        outcome = dicoh("weigh", path, "-o", tmp_path / "out.jsonl", *flags)
        assert outcome.status == 0, outcome.err
        return (tmp_path / "out.jsonl").read_text("utf-8")

    return run


@pytest.mark.parametrize(("flags", "places"), [([], [2, 3, 4]), (["--role", "assistant"], [2, 4])])
def test_each_reply_comes_with_its_own_text_and_turn_score(weigh, scorer, tmp_path, flags, places):
    exchanges = read_lines(weigh(write_lines(tmp_path / "a.jsonl", [{"id": "a", "messages": CHAT}]), *flags))
    assert exchanges == [
        {
            "dialogue_id": "a",
            "turn_index": place,
            "context": [message["content"] for message in CHAT[1:place]],
            "response": CHAT[place]["content"],
            "weight": pytest.approx(scorer.score([CHAT])[0].turn_scores[place]),
        }
        for place in places
    ]


def test_a_record_stays_as_it_was_written(weigh, dicoh, tmp_path):
    opening = f'{{"n":1.10, "messages": {json.dumps(CHAT)}'
    (tmp_path / "a.jsonl").write_text(f"{opening}}}\r\n")
    line = weigh(tmp_path / "a.jsonl", "--format", "records", "--role", "assistant")
    assert line.startswith(opening)
    assert [weight is not None for weight in json.loads(line)["turn_weights"]] == [False, False, True, False, True]
    assert "already" in dicoh("weigh", tmp_path / "out.jsonl", "-o", tmp_path / "b.jsonl", "--format", "records").error


@pytest.mark.parametrize("name", NAMES)
def test_every_form_gives_records_in_which_the_break_weighs_least(weigh, tmp_path, name):
    records = read_lines(weigh(write_form(tmp_path, name), "--format", "records"))
    assert [len(record["turn_weights"]) for record in records] == list(map(len, DIALOGUES))
    assert min(records[1]["turn_weights"][1:]) == records[1]["turn_weights"][3]


def test_the_paper_s_head_cannot_weigh(dicoh, tmp_path):
    path = write_lines(tmp_path / "a.jsonl", [HOTEL, BROKEN])
    assert "no turn scores" in dicoh("weigh", path, "-o", tmp_path / "out.jsonl", "--model", "paper").error
    assert list(tmp_path.iterdir()) == [path]
