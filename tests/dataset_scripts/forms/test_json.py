import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from dataset_scripts import InputError
from dataset_scripts.forms import json_records
from dataset_scripts.limits import MAX_RECORD_CHARACTERS, MAX_TURN_CHARACTERS, MAX_TURNS

GOOD = '{"utterances": ["Hi.", "Hello."]}'


@pytest.mark.parametrize(
    ("record", "expected"),
    [
        ({"prompt": "Q", "response": "A"}, ["Q", "A"]),
        ({"prompt": "Q", "response": None}, ["Q"]),
        (
            {"prompt": [{"role": "user", "content": "Q"}], "completion": [{"role": "assistant", "content": "A"}]},
            ["Q", "A"],
        ),
        ({"instruction": "Sum.", "input": "1 2", "output": 3}, ["Sum.\n1 2", "3"]),
        ({"instruction": "Q2", "input": "", "output": "A2", "history": [["Q1", "A1"]]}, ["Q1", "A1", "Q2", "A2"]),
        ({"utterances": [{"speaker": "Ann", "text": "Q"}, {"speaker": "system", "text": "A"}]}, ["Q", "A"]),
        ({"utterances": ["Q", "A"], "speakers": ["user", "system"]}, ["Q", "A"]),
        ({"utterances": ["S", "Q", "A"], "speakers": ["system", "user", "assistant"]}, ["Q", "A"]),
        ({"messages": None, "conversations": [{"from": "human", "value": "Q\u2028R"}]}, ["Q\u2028R"]),
    ],
)
def test_record_forms(said, record, expected):
    assert said("a.jsonl", json.dumps(record, ensure_ascii=False)) == [expected]


def test_prompts_and_tool_traffic_keep_their_places_but_are_not_spoken(read):
    chat = [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": [{"type": "text", "text": "Rain?"}, {"type": "image_url", "image_url": {}}]},
        {"role": "assistant", "content": None, "tool_calls": [{"id": "1"}]},
        {"role": "tool", "content": {"rain": False}},
        {"from": "function_call", "value": "{}"},
        {"from": "observation", "value": "{}"},
        {"role": "assistant", "content": "No."},
    ]
    (dialogue,) = read("a.json", json.dumps(chat, indent=2))
    assert dialogue.spoken_places() == [1, 6]
    assert dialogue.turns[1].text == "Rain?"


def test_column_names_another_field(said):
    with pytest.raises(InputError, match=r'line 1: no "messages".*\(found "n", "log"\). Use --column log'):
        said("a.jsonl", '{"n": 1, "log": ["a", "b"]}')
    assert said("a.jsonl", '{"dialog": ["a", "b"]}\n{"dialog": "c\\nd"}', column="dialog") == [["a", "b"], ["c", "d"]]


def test_ids_are_kept_and_default_to_the_place(read):
    found = read("a.jsonl", '{"id": "007", "utterances": []}\n\n{"id": 0, "utterances": []}\n' + GOOD)
    assert [str(dialogue.id).rpartition("/")[2] for dialogue in found] == ["007", "0", "a.jsonl:4"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b'{"utterances": ["a", "b"', "not valid JSON"),
        (b'{"utterances": ["caf\xe9"]}', "not UTF-8"),
        (b"42", "not a record"),
        (b'{"utterances": 3}', "is not a list"),
        (b'{"utterances": null}', "is null"),
        (b'{"utterances": [["a"]]}', "turn 0 is not text"),
        (b'{"messages": [{"role": "user", "body": "a"}]}', 'turn 0 has no "content"'),
        (b'{"utterances": ["a", "b"], "acts": [1]}', "one entry for each"),
        (b'{"utterances": [], "x": ' + b"[" * 300 + b"]" * 300 + b"}", "nested more than"),
        (b"[" * 100_000, "nested more than"),
        (json.dumps({"utterances": ["a"] * (MAX_TURNS + 1)}).encode(), "more than 20,000 utterances"),
        (json.dumps({"utterances": ["a" * (MAX_TURN_CHARACTERS + 1)]}).encode(), "more than 1,000,000 characters"),
        (b'{"utterances": ["' + b"a" * MAX_RECORD_CHARACTERS + b'"]}', "larger than 16 MB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_line_is_named_and_can_be_skipped(read, line, cause):
    content = b"\n".join([GOOD.encode(), line, GOOD.encode()])
    with pytest.raises(InputError, match=f"a.jsonl, line 2: .*{cause}"):
        read("a.jsonl", content)
    skipped = []
    assert len(read("a.jsonl", content, on_invalid=skipped.append)) == 2
    assert len(skipped) == 1


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f'[\n{GOOD},\n{{"utterances": [\n"a" "b"]}}\n]', "line 4: not valid JSON"),
        (f"[\n{GOOD},\n{GOOD}", "line 3: the file ends before"),
        (f"[\n{GOOD}\n{GOOD}]", "line 3: .*no comma"),
        (f'[\n{GOOD},\n{{"x": 1}}]', r"record 2 \(line 3\): no"),
        ('[{"utterances": ["' + "a" * 3 * MAX_RECORD_CHARACTERS, "larger than 16 MB"),
    ],
    ids=range(5),
)
def test_a_bad_array_is_named(read, content, message):
    with pytest.raises(InputError, match=message):
        read("a.json", content)


def test_utf_16_json_needs_its_encoding_named(said):
    with pytest.raises(InputError, match="--encoding utf-16"):
        said("a.json", f"[{GOOD}]".encode("utf-16"))
    assert said("a.json", f"[{GOOD}]".encode("utf-16"), encoding="utf-16") == [["Hi.", "Hello."]]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.lists(st.text(max_size=30), max_size=4).map(lambda said: ["Hi.", *said]), min_size=1, max_size=5),
    st.sampled_from([None, 1]),
    st.booleans(),
)
def test_an_array_reads_the_same_wherever_its_chunks_end(read, monkeypatch, dialogues, indent, escaped):
    monkeypatch.setattr(json_records, "CHUNK", 7)
    records = [{"utterances": utterances, "n": -1.5e-7, "ok": True} for utterances in dialogues]
    assert [
        dialogue.fields for dialogue in read("a.json", json.dumps(records, indent=indent, ensure_ascii=escaped))
    ] == records


@pytest.mark.parametrize("name", ["pasted", "a.jsonl", "a.json"])
def test_a_record_that_goes_on_past_its_first_line(read, name):
    text = '{"messages": [\n{"role": "user", "content": "Q"},\n{"role": "assistant", "content": "A"}\n]}'
    (dialogue,) = read(name, text)
    assert [turn.text for turn in dialogue.turns] == ["Q", "A"]
