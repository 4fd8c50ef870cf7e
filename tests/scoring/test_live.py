import pickle
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dataset_scripts import InputError
from modeling_dicoh import Scorer

from chats import BROKEN, HOTEL, ROOT, messages

FORMATS = ROOT / "tests/formats"
CALL = {"role": "assistant", "content": None, "tool_calls": [{"function": {"name": "find_room"}}]}
AGENT_RUN = [
    {"role": "system", "content": "You book rooms."},
    {"role": "user", "content": HOTEL[0]},
    CALL,
    {"role": "tool", "content": '{"room": "double", "price": 80}'},
    {"role": "tool", "content": "Breakfast from seven."},
    {"role": "assistant", "content": "A double room costs 80."},
    {"role": "assistant", "content": "Breakfast is served from seven."},
    {"role": "user", "content": "Thanks!"},
    {"role": "assistant", "content": ""},
    # By the end, the tool's result and the first use of these words lie far before the context.
    *messages([*BROKEN, *HOTEL[1:], *BROKEN[:3], "A double room costs 80.", HOTEL[0], HOTEL[0]]),
]
NAMED = [{"speaker": name, "text": text} for name, text in zip(("system", "Ann", "bot", "Ann"), HOTEL, strict=True)]


def check_each_step(scorer, chat, role=None):
    live = scorer.live(role=role)
    expected = scorer.score([chat[: end + 1] for end in range(len(chat))], role=role)
    turns = [live.add(message) for message in chat]
    for index, (turn, result) in enumerate(zip(turns, expected, strict=True)):
        assert turn.turn == index
        assert turn.score == pytest.approx(result.turn_scores[-1], abs=1e-5)
        breaks = [{"turn": index, "reason": turn.reason}] if turn.is_break else []
        assert breaks == [found for found in result.breaks if found["turn"] == index]
    return turns


@pytest.mark.parametrize("role", [None, "assistant"])
def test_each_message_gets_what_score_gives_it(scorer, role):
    turns = check_each_step(scorer, AGENT_RUN, role)
    assert {"empty", "unrelated", "repeats", None} <= {turn.reason for turn in turns}


@pytest.mark.parametrize("name", ["1/turn", "2/signals", "3/cls", "3/reader"])
def test_so_it_does_from_each_kind_of_checkpoint(name):
    check_each_step(Scorer.from_pretrained(FORMATS / name), AGENT_RUN)


@pytest.mark.parametrize("name", ["dailydialog", "accurate", "multilingual"])
def test_and_from_those_that_ship(load_shipped, name):
    check_each_step(load_shipped(name), AGENT_RUN)


def test_a_speaker_named_system_turns_out_to_have_given_a_prompt(scorer):
    assert check_each_step(scorer, NAMED)[0].score is not None


@settings(max_examples=15)
@given(st.lists(st.sampled_from([*AGENT_RUN, *NAMED, {"content": "No name."}]), min_size=1, max_size=25))
def test_any_order_of_messages(scorer, chat):
    check_each_step(scorer, chat)


def test_a_blank_tool_result_is_none(scorer):
    parts = [{"type": "tool_result", "content": "\n"}, {"type": "text", "text": HOTEL[2]}]
    turns = check_each_step(scorer, [*messages(HOTEL[:2]), {"role": "user", "content": parts}])
    assert turns[2].score == pytest.approx(scorer.score([HOTEL])[0].turn_scores[2], abs=1e-5)


def test_strings_are_two_speakers_who_take_turns(scorer):
    assert [turn.reason for turn in check_each_step(scorer, BROKEN)][3] == "unrelated"


def test_the_model_is_given_no_more_as_the_chat_grows(scorer):
    chat, head = scorer.live(), scorer.model.head
    with patch.object(head, "read", wraps=head.read) as read:
        for text in HOTEL * 10:
            chat.add(text)
    sizes = [len(call.args[1].words) for call in read.call_args_list]
    assert sizes[-1] == sizes[11]


@pytest.mark.parametrize("message", [{"role": "user", "words": "Hi"}, ["a", "b"], "a" * 1_000_001], ids=range(3))
def test_a_bad_message_leaves_the_chat_as_it_was(scorer, message):
    chat = scorer.live()
    chat.add(HOTEL[0])
    with pytest.raises(InputError, match="turn 1"):
        chat.add(message)
    assert chat.add(HOTEL[1]).score == pytest.approx(scorer.score([HOTEL])[0].turn_scores[1], abs=1e-5)


def test_a_chat_can_go_to_another_process(scorer):
    chat = scorer.live()
    chat.add(HOTEL[0])
    assert pickle.loads(pickle.dumps(chat)).add(HOTEL[1]) == chat.add(HOTEL[1])


def test_the_paper_s_head_is_refused(paper):
    with pytest.raises(InputError, match="no turn scores"):
        paper.live()
