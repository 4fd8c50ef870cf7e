"""A flag that a message suggests must work on the file that it is about."""

import json
import re
import shlex

import pytest

from dataset_scripts import InputError

from chats import HOTEL, messages

KEYWORDS = {"--column": "column", "--dialogue-column": "dialogue_column", "--input-format": "form"}


def quote_cells(*rows):
    return "".join(",".join('"{}"'.format(str(cell).replace('"', '""')) for cell in row) + "\n" for row in rows)


def make_rows(*header):
    return quote_cells(
        header, *([f"t{number}", "AB"[place % 2], text] for number in (1, 2) for place, text in enumerate(HOTEL))
    )


def find_remedy(message):
    flag, value, *_ = shlex.split(re.search(r"[Uu]se (--.*)\.$", message, re.MULTILINE)[1])
    return {KEYWORDS[flag]: value}


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("a.jsonl", json.dumps({"tags": ["a"], "scores": [1, 2], "log": messages(HOTEL)}), {}),
        ("a.jsonl", json.dumps({"payload": {"steps": HOTEL}, "n": 1}), {}),
        ("a.jsonl", json.dumps({"the log": "\n".join(HOTEL)}), {}),
        ("a.jsonl", json.dumps({"messages": HOTEL}), {"column": "mesages"}),
        ("a.jsonl", "".join(json.dumps({"chat_id": 1, "who": "A", "said": text}) + "\n" for text in HOTEL), {}),
        ("a.csv", make_rows("chat_id", "who", "what was said"), {}),
        ("a.csv", make_rows("ticket", "speaker", "text"), {}),
        ("a.csv", make_rows("ticket", "who", "said"), {}),
        ("a.csv", quote_cells(["n", "log"], [1, json.dumps(HOTEL)], [2, json.dumps(HOTEL)]), {}),
        ("a.txt", "\n".join(HOTEL), {"form": "whatsapp"}),
    ],
    ids=range(10),
)
def test_an_error_s_remedy_works(said, name, content, options):
    with pytest.raises(InputError) as raised:
        said(name, content, **options)
    options = options | find_remedy(str(raised.value))
    try:
        dialogues = said(name, content, **options)
    except InputError as error:  # One file may need two flags.
        assert find_remedy(str(error)).keys().isdisjoint(options)  # noqa: PT017
        dialogues = said(name, content, **options, **find_remedy(str(error)))
    assert dialogues in ([HOTEL], [HOTEL, HOTEL])


def test_a_note_s_remedy_works(said, remarks):
    content = quote_cells(["conversation_id", "prompt", "response"], [1, *HOTEL[:2]], [1, *HOTEL[2:]])
    assert said("a.csv", content) == [HOTEL[:2], HOTEL[2:]]
    assert said("a.csv", content, **find_remedy(remarks("a.csv", content))) == [HOTEL]


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.csv", "id,text\n1,Hi\n2,Yo\n"), ("a.csv", "Hi there.,Hello.\nBye now.,Bye.\n"), ("a.jsonl", '{"n": [1]}')],
)
def test_no_flag_is_suggested_where_none_would_work(read, name, content):
    with pytest.raises(InputError) as raised:
        read(name, content)
    assert "--" not in str(raised.value).partition(name)[2]


@pytest.mark.parametrize("name", ["a.json", "a.csv", "a.txt"])
def test_a_fence_around_a_file_is_named(read, name):
    with pytest.raises(InputError, match="Markdown fence"):
        read(name, f"```json\n{json.dumps(HOTEL)}\n```\n")
