import contextlib
import json

import datasets
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dataset_scripts import InputError, read_dialogues
from dataset_scripts.messages import find_empty_replies, read_message, role_of
from dataset_scripts.objects import as_dialogues

from chats import write_lines
from providers import ANSWER, LOGS, QUESTION, RESULT, THOUGHT

EXPECTED = [("user", QUESTION, ""), ("assistant", ANSWER, RESULT)]


def describe(dialogue):
    assert find_empty_replies(dialogue.turns, dialogue.spoken_places()) == []
    return [(role_of(turn.speaker), turn.text, turn.tool_result) for turn in dialogue.utterances]


def reply(content, role="assistant", **fields):
    return read_message({"role": role, "content": content, **fields}, "turn 1")


@pytest.mark.parametrize("name", LOGS)
def test_every_provider_s_log_reads_alike(name):
    (dialogue,) = as_dialogues([LOGS[name]])
    assert describe(dialogue) == EXPECTED
    assert len(dialogue.turns) == len(LOGS[name])


def test_they_read_alike_once_datasets_has_saved_them(tmp_path):
    for name, log in LOGS.items():
        source = write_lines(tmp_path / f"{name}.jsonl", [{"messages": log}])
        try:
            saved = datasets.Dataset.from_json(str(source), keep_in_memory=True, cache_dir=tmp_path)
        except datasets.exceptions.DatasetGenerationError:  # Before it had Json(), it refused mixed types.
            assert not hasattr(datasets, "Json")
            continue
        saved.to_parquet(tmp_path / f"{name}.parquet")
        (dialogue,) = read_dialogues(tmp_path / f"{name}.parquet")
        assert [said[:2] for said in describe(dialogue)] == [said[:2] for said in EXPECTED], name


@pytest.mark.parametrize(
    ("written", "said"),
    [
        (f"<thinking>{THOUGHT}</thinking>{ANSWER}", ANSWER),
        (f"Use ``` here. {THOUGHT}``` </think>{ANSWER}", ANSWER),
        (f"One moment. <tool_call>{{}}</tool_call> <think>{THOUGHT}</think> {ANSWER}", f"One moment.\n{ANSWER}"),
        ('I will look.\n[TOOL_CALLS][{"name": "a"}]', "I will look."),
        (f"<think>{THOUGHT}", ""),
    ],
)
def test_inline_reasoning_and_calls_are_not_speech_and_are_not_lost(written, said):
    assert (reply(written).text, reply(written).full_text) == (said, written)


@pytest.mark.parametrize(
    "text",
    [
        "Put it between <think> and </think> tags.",
        "The model closes with </think> and then answers.",
        "Strip `<think>` and `</think>`.",
        "Like this:\n```\n<think>\nplan\n</think>\n```",
    ],
)
def test_a_tag_that_is_talked_about_stays(text):
    assert reply(text).text == text


def test_a_user_s_tags_stay():
    assert reply(f"<think>{THOUGHT}</think> Why is this here?", role="user").text.startswith("<think>")


def test_a_reply_that_is_only_reasoning_is_empty_and_a_call_is_not():
    for content, empty in ((f"<think>{THOUGHT}</think>", [1]), ("<tool_call>{}</tool_call>", [])):
        (dialogue,) = as_dialogues([[QUESTION, content]])
        assert find_empty_replies(dialogue.turns, dialogue.spoken_places()) == empty


def test_a_refusal_is_the_reply():
    assert (
        reply(None, refusal="I cannot.").text
        == reply([{"type": "refusal", "refusal": "I cannot."}]).text
        == "I cannot."
    )


def test_a_result_beside_a_user_s_words_is_their_context():
    turn = reply([{"type": "tool_result", "content": RESULT}, {"type": "text", "text": "And tomorrow?"}], role="user")
    assert (turn.text, turn.tool_result, turn.spoken) == ("And tomorrow?", RESULT, True)


@pytest.mark.parametrize("part", [{"type": "card", "text": ANSWER}, {"type": "card", "face": {"caption": ANSWER}}])
def test_an_unknown_part_that_holds_text_is_read_and_named(part):
    with pytest.warns(UserWarning, match='"card"'):
        (dialogue,) = as_dialogues([[QUESTION, {"role": "assistant", "content": [part]}]])
    assert dialogue.turns[1].text == ANSWER


def test_a_client_s_objects_and_langchain_s_pairs_are_messages():
    class Message:
        def model_dump(self):
            return {"role": "assistant", "content": ANSWER}

    (dialogue,) = as_dialogues([[("human", QUESTION), Message()]])
    assert [turn[:2] for turn in dialogue.turns] == [(QUESTION, "human"), (ANSWER, "assistant")]


NAMES = st.sampled_from(
    [
        "role",
        "content",
        "type",
        "text",
        "parts",
        "data",
        "kwargs",
        "id",
        "messages",
        "chosen",
        "rejected",
        "prompt",
        "response",
        "history",
        "mapping",
        "current_node",
        "chat_messages",
        "author",
        "message",
        "output",
        "choices",
        "request",
        "speakers",
        "input",
        "instruction",
        "context",
    ]
)
LEAVES = st.sampled_from([None, True, 1, "", "user", "text", "tool_result", "<think>", ANSWER, json.dumps([ANSWER])])
VALUES = st.recursive(LEAVES, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner, max_size=4))


@pytest.mark.filterwarnings("ignore:DiCoh does not know")
@given(st.dictionaries(NAMES, VALUES, max_size=4) | st.lists(VALUES, max_size=3))
def test_any_record_is_read_or_gets_a_message(record):
    with contextlib.suppress(InputError):
        (dialogue,) = as_dialogues([record])
        assert all(isinstance(turn.text, str) for turn in dialogue.turns)
