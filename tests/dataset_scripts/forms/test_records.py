import json
import zipfile

import pandas as pd
import pytest

from dataset_scripts import InputError, ReadOptions, read_dialogues
from dataset_scripts.dialogue import texts

from chats import BROKEN, HOTEL, messages
from forms import DIALOGUES, RECORDS, format_lines

HISTORY, GOOD, BAD = HOTEL[:3], HOTEL[3], BROKEN[3]


def say(text):
    return {"role": "assistant", "content": text}


def write_hh(utterances):
    return "".join(f"\n\n{('Human', 'Assistant')[index % 2]}: {text}" for index, text in enumerate(utterances))


def prefer(spell, **history):
    return history | {"chosen": spell(GOOD), "rejected": spell(BAD)}


PREFERENCES = {
    "explicit": prefer(lambda text: [say(text)], prompt=messages(HISTORY)),
    "implicit": prefer(lambda text: messages([*HISTORY, text])),
    "all three": prefer(lambda text: messages([*HISTORY, text]), prompt=HISTORY[0], messages=messages(HOTEL)),
    "with the chosen one": prefer(say, messages=messages(HOTEL)),
    "sharegpt": prefer(
        lambda text: {"from": "gpt", "value": text},
        conversations=[{"from": ("human", "gpt")[index % 2], "value": text} for index, text in enumerate(HISTORY)],
    ),
    "alpaca": prefer(str, instruction=HISTORY[2], input="", history=[HISTORY[:2]]),
    "hh": prefer(lambda text: write_hh([*HISTORY, text])),
    "hh, explicit": prefer(" {}".format, prompt=write_hh([*HISTORY, ""]).rstrip()),
}


@pytest.mark.parametrize("suffix", ["jsonl", "csv", "parquet"])
@pytest.mark.parametrize("name", PREFERENCES)
def test_preference_data_gives_either_side_after_its_history(tmp_path, name, suffix):
    frame, path = pd.DataFrame([PREFERENCES[name]]), tmp_path / f"a.{suffix}"
    if suffix == "jsonl":
        frame.to_json(path, orient="records", lines=True)
    else:
        getattr(frame, f"to_{suffix}")(path)
    for column, last, other in ((None, GOOD, "rejected"), ("chosen", GOOD, "rejected"), ("rejected", BAD, "chosen")):
        notes = []
        (dialogue,) = read_dialogues(path, ReadOptions(column=column, on_note=notes.append))
        assert [text.strip() for text in texts(dialogue.turns)] == [*HISTORY, last]
        assert notes == [f'Left out, though it reads like conversation: "{other}".']


def test_two_plain_sides_share_their_prompt(said):
    record = prefer(lambda text: f"{HISTORY[2]} {text}")
    assert said("a.jsonl", json.dumps(record), column="rejected") == [[HISTORY[2], BAD]]


def test_a_flag_named_chosen_is_no_reply(said):
    assert said("a.csv", "prompt,response,chosen,rejected\nQ,A,true,false\n") == [["Q", "A"]]


@pytest.mark.parametrize(
    "record",
    [
        {"messages": messages(HISTORY), "response": GOOD},
        {"messages": messages(HOTEL), "response": GOOD},
        {"messages": messages(HISTORY), "choices": [{"message": say(GOOD)}]},
        {"request": {"messages": messages(HISTORY)}, "response": {"choices": [{"message": say(GOOD)}]}},
        {"contents": messages(HISTORY), "candidates": [{"content": {"role": "model", "parts": [{"text": GOOD}]}}]},
        {"input": messages(HISTORY), "output": [{"type": "reasoning"}, {"type": "message", **say(GOOD)}]},
        {"input": {"messages": messages(HISTORY)}, "preferred_output": [say(GOOD)], "non_preferred_output": [say(BAD)]},
        {"history": messages(HISTORY[:2]), "question": HISTORY[2], "answer": GOOD},
        {"messages": json.dumps(messages(HOTEL), indent=2).replace("\n", "\r\n")},
        {"messages": [json.dumps(message) for message in messages(HOTEL)]},
        {"dialog": str(HOTEL)},
        {"chat_history": [HISTORY[:2]], "input": HISTORY[2], "output": GOOD},
        {"conversation": [{"human": HOTEL[0], "assistant": HOTEL[1]}, {"input": HOTEL[2], "output": HOTEL[3]}]},
        {"text": "".join("<|im_start|>{role}\n{content}<|im_end|>\n".format(**said) for said in messages(HOTEL))},
        {"text": write_hh(HOTEL).replace("\n\n", "### ")},
        {"transcript": write_hh(HOTEL)},
    ],
)
def test_a_log_gives_its_request_and_its_reply(said, record):
    assert said("a.jsonl", json.dumps(record)) == [HOTEL]


def test_a_reply_is_not_added_to_messages_that_were_weighed_without_it(said, remarks):
    content = json.dumps({"messages": messages(HISTORY), "response": GOOD, "turn_weights": [None, 1, 1]})
    assert said("a.jsonl", content) == [HISTORY]
    assert 'reads like conversation: "response"' in remarks("a.jsonl", content)


def test_an_array_as_numpy_prints_it_is_not_one_utterance(read):
    with pytest.raises(InputError, match="looks like a list but is not JSON"):
        read("a.csv", "utterances\n['Hi.' 'Hello.']\n")


@pytest.mark.parametrize("orient", ["columns", "split", "index", "table"])
@pytest.mark.parametrize("column", [None, "messages"])
def test_what_pandas_writes_is_read(said, orient, column):
    assert said("a.json", pd.DataFrame(RECORDS).to_json(orient=orient), column=column) == DIALOGUES


@pytest.mark.parametrize(
    "document",
    [
        {"version": 2, "data": RECORDS},
        {"conversations": RECORDS},
        {"train": RECORDS[:1], "test": RECORDS[1:]},
        {record["id"]: record["messages"] for record in RECORDS},
    ],
)
def test_records_are_found_inside_one_object(said, document):
    assert said("a.json", json.dumps(document, indent=1)) == DIALOGUES


def make_chatgpt_conversation():
    def node(parent, role, content, **fields):
        if isinstance(content, str):
            content = {"content_type": "text", "parts": [content]}
        return {
            "parent": parent,
            "message": {"author": {"role": role}, "content": content, "recipient": "all"} | fields,
        }

    picture = {"content_type": "multimodal_text", "parts": [{"content_type": "image_asset_pointer"}, HOTEL[0]]}
    mapping = {
        "z": node("y", "assistant", f"{GOOD} \ue200cite\ue202turn0search1\ue201"),
        "root": {"parent": None, "message": None},
        "a": node("root", "user", "I live by the sea.", metadata={"is_visually_hidden_from_conversation": True}),
        "b": node("a", "user", picture),
        "retried": node("b", "assistant", BAD),
        "c": node("b", "assistant", HOTEL[1]),
        "d": node("c", "user", HOTEL[2]),
        "e": node("d", "assistant", {"content_type": "thoughts", "thoughts": [{"content": BAD}]}),
        "f": node("e", "assistant", {"content_type": "code", "text": "search('breakfast')"}, recipient="web"),
        "g": node("f", "tool", "7-10"),
        "y": node("g", "assistant", ""),
    }
    return {"title": "A room for two nights", "conversation_id": "c1", "mapping": mapping, "current_node": "z"}


def test_chatgpt_s_export_gives_the_branch_that_was_shown(tmp_path):
    with zipfile.ZipFile(tmp_path / "export.zip", "w") as archive:
        archive.writestr("conversations.json", json.dumps([make_chatgpt_conversation()]))
        archive.writestr("user.json", '{"id": "u"}')
        archive.writestr("message_feedback.json", "[]")
    (dialogue,) = read_dialogues(tmp_path / "export.zip")
    assert (dialogue.id, list(texts(dialogue.utterances))) == ("c1", HOTEL)
    assert [turn.spoken for turn in dialogue.turns] == [False, True, True, True, False, False, False, False, True]
    assert dialogue.utterances[-1].tool_result == "7-10"


def test_a_branch_that_is_missing_is_named(read):
    with pytest.raises(InputError, match="last message, 'gone', is not among"):
        read("a.json", json.dumps([make_chatgpt_conversation() | {"current_node": "gone"}]))


def test_claude_s_export_gives_the_last_branch(read):
    def message(uuid, parent, sender, text):
        parts = [{"type": "thinking", "thinking": BAD}, {"type": "text", "text": text}, {"type": "token_budget"}]
        return {"uuid": uuid, "parent_message_uuid": parent, "sender": sender, "text": BAD + text, "content": parts}

    chat = [message("1", "0", "human", HOTEL[0]), message("2", "1", "assistant", BAD)]
    chat.append(message("3", "1", "assistant", "") | {"text": HOTEL[1], "content": []})
    (dialogue,) = read("conversations.json", json.dumps([{"uuid": "c1", "name": "Hotel", "chat_messages": chat}]))
    assert (dialogue.id, [turn[:2] for turn in dialogue.turns]) == (
        "c1",
        [(HOTEL[0], "human"), (HOTEL[1], "assistant")],
    )


def test_the_summary_has_a_line_for_each_form(tmp_path):
    (tmp_path / "a.jsonl").write_text(format_lines(RECORDS))
    (tmp_path / "b.jsonl").write_text(format_lines([{"prompt": "Q", "response": "A", "draft": BAD, "model": "x-1"}]))
    (tmp_path / "c.csv").write_text("chat_id,turn,sender,body\n1,2,Bo,Yo\n1,1,Ann,Hi\n")
    lines, notes = [], []
    list(read_dialogues(tmp_path, ReadOptions(on_read=lines.append, on_note=notes.append)))
    assert lines == [
        'Read 3 dialogues as JSON (text: "messages", "prompt", "response"; speaker: "role", by field; '
        "dialogue: each record; order: as in the input).",
        'Read 1 dialogue as CSV (text: "body"; speaker: "sender"; dialogue: "chat_id"; order: "turn").',
    ]
    assert notes == ['Left out, though it reads like conversation: "draft".']


def test_messages_that_run_newest_first_are_noted(remarks):
    chat = [say(text) | {"ts": 1709287200 - place} for place, text in enumerate(HOTEL)]
    assert 'run newest first by: "ts"' in remarks("a.json", json.dumps({"messages": chat}))


def test_an_unknown_part_and_repeated_ids_are_noted(remarks):
    record = {"id": "a", "messages": [say("Hi."), say([{"type": "card", "text": GOOD}])]}
    said = remarks("a.jsonl", format_lines([record, record, record | {"id": "b"}]))
    assert 'content part is unknown: "card".' in said
    assert "ids repeat (1 of 3)" in said


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.jsonl", format_lines([{"messages": [say(""), say(None)]}])), ("a.csv", "chat_id,text,n\n1,,1\n1,,2\n")],
)
def test_input_without_any_text_is_an_error(read, name, content):
    with pytest.raises(InputError, match='no text at all was found in "'):
        read(name, content)
