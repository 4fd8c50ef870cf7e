import pytest

from dataset_scripts import InputError
from dataset_scripts.forms import whatsapp

from chats import HOTEL

LONG_ANSWER = """\
It takes two steps.

Step 1: Open the file.
Cost: nothing.
- Mind the mode.
```yaml
user: ann

assistant: off
```

Note: close it again."""


def label(pattern, names=("User", "Assistant"), gap="\n", utterances=HOTEL):
    return gap.join(pattern.format(name=names[index % 2], text=text) for index, text in enumerate(utterances))


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("Ann: Meet at 10:30?\nBo:Yes,\nat the gate.\nAnn: Good.", ["Meet at 10:30?", "Yes,\nat the gate.", "Good."]),
        ("Ann: Hi.\nDr.\xa0Li\xa0: Hey.", ["Hi.", "Hey."]),
        ("System.: Be brief.\nUser: Hi.\nＡＳＳＩＳＴＡＮＴ: Hey.", ["Hi.", "Hey."]),
        (
            "Ann: How?\nBo: So:\n- Cut.\n- Fold.\n- Glue.\nTip: wait.",
            ["How?", "So:\n- Cut.\n- Fold.\n- Glue.\nTip: wait."],
        ),
        ("User: Hi.\nAssistant: Try\n```py\nx\nUser: Cut off.", ["Hi.", "Try\n```py\nx", "Cut off."]),
        (
            "Look: it rains.\nSo it does.\nSee http://a.example",
            ["Look: it rains.", "So it does.", "See http://a.example"],
        ),
        (
            "User: Hi.\nBot: Wait.\nAgent: Hello.\nUser: So?\nAnn: Done.\nUser: Ta.",
            ["Hi.", "Wait.", "Hello.", "So?", "Done.", "Ta."],
        ),
        ("Customer: How much?\nAgent: Here.\nPrice: 9", ["How much?", "Here.\nPrice: 9"]),
        ("---\ntitle: A\nmodel: b\n---\n\nAnn: Hi.\n\nBo: Hey.", ["Hi.", "Hey."]),
        ("Date: 1 May\nInterviewer: Ann\n\nAnn: Hi.\n\nBo: Hey.", ["Hi.", "Hey."]),
        ("Look: it rains.\nSo it does.", ["Look: it rains.", "So it does."]),
        ("[laughs] Oh.\nText\nFine.", ["[laughs] Oh.", "Text", "Fine."]),
    ],
)
def test_transcripts(said, content, expected):
    assert said("a.txt", content) == [expected]


@pytest.mark.parametrize("names", [("User", "Assistant"), ("Ann Lee", "Bo")])
@pytest.mark.parametrize("gap", ["\n", "\n\n", "\n\n---\n\n"])
@pytest.mark.parametrize(
    "pattern",
    [
        "{name}: {text}",
        "**{name}:** {text}",
        "__{name}__: {text}",
        "### {name}:\n{text}",
        "[10:02] {name}: {text}",
        "{name} (10:02 AM): {text}",
        "\x1b[1;32m{name}:\x1b[0m {text}",
    ],
)
def test_labels_as_people_write_them(read, pattern, gap, names):
    (dialogue,) = read("a.md", "# Booking\nDate: 1 March\n\n" + label(pattern, names, gap))
    assert [turn[:2] for turn in dialogue.turns] == list(zip(HOTEL, names * 2, strict=True))


@pytest.mark.parametrize(
    "pattern",
    [
        "- **{name}**: {text}",
        "{name}  0:07\n{text}\n",
        "10:00:00 From {name} to Everyone:\n\t{text}",
        "<{name}> {text}",
    ],
)
def test_other_styles_of_label(read, pattern):
    (dialogue,) = read("a.txt", label(pattern, ("Ann Lee", "Bo")))
    assert [turn[:2] for turn in dialogue.turns] == list(zip(HOTEL, ("Ann Lee", "Bo") * 2, strict=True))


def test_lines_without_a_label_after_a_gap_are_noted(remarks):
    assert "an empty line comes between: line 6." in remarks("a.txt", label("{name}: {text}", "AB") + "\n\nHi.\nHey.")


@pytest.mark.parametrize("content", [label("## {name}\n\n{text}\n"), label("{name} said:\n{text}", ("You", "ChatGPT"))])
def test_a_chat_that_was_copied_from_a_page(said, content):
    assert said("a.md", content) == [HOTEL]


@pytest.mark.parametrize(("gap", "wider"), [("\n", "\n\n"), ("\n\n", "\n\n\n")])
def test_a_turn_runs_over_paragraphs_lists_and_code(said, remarks, gap, wider):
    chat = ["How do I read it?", LONG_ANSWER, "Thanks.", "Any time."]
    content = wider.join(label("{name}: {text}", gap=gap, utterances=turns) for turns in (chat, HOTEL))
    assert said("a.txt", content) == [chat, HOTEL]
    assert 'not as a speaker: "Step 1", "Cost", "Note".' in remarks("a.txt", content)


def test_each_title_begins_a_dialogue(said, remarks):
    content = "\n\n".join(f"Chat {number}\n{label('{name}: {text}')}" for number in (9, 10))
    assert said("a.txt", content) == [HOTEL, HOTEL]
    assert 'the title "Chat 9"' in remarks("a.txt", content)


def test_double_spaced_lines_without_names_are_not_taken_for_many_dialogues(read):
    with pytest.raises(InputError, match="an empty line follows every line"):
        read("a.txt", "Hi.\n\nHey.\n")


@pytest.mark.parametrize(
    "stamp",
    [
        "01/03/2024, 10:00 - ",
        "3/1/24, 9:05\u202fPM - ",
        "01.03.24, 10:00 - ",
        "1/3/24 9:05 p.\xa0m. - ",
        "2024-03-01 10.00 - ",
        "01/03/2024 à 10:00 - ",
        "2024/3/1 下午3:04 - ",
        "1/3/24, 7:15 in the evening - ",
        "[01/03/2024, 10:00:00] ",
        "[3/1/24, 9:05:07\u202fPM] ",
        "[01-03-2024 10:00:00] ",
        "[10:00, 01/03/2024] ",
    ],
)
def test_whatsapp_exports(read, stamp):
    chat = [HOTEL[0], "Of course.\n\nRate: single or double?", *HOTEL[2:]]
    names = ("Ann 🌻", "+44 20 7946 0000")
    lines = [
        f"{stamp}Messages and calls are end-to-end encrypted.",
        f'{stamp}Ann changed the subject to "Trip: March"',
        label(stamp + "{name}: {text}", names, utterances=chat) + " <This message was edited>",
        f"{stamp}{names[0]}: <Medien ausgeschlossen>",
        f"\u200e{stamp}{names[0]}: \u200eimage omitted",
        f"{stamp}{names[1]}: This message was deleted",
    ]
    (dialogue,) = read("_chat.txt", "\r\n".join(lines))
    assert [turn[:2] for turn in dialogue.utterances] == list(zip(chat, names * 2, strict=True))
    assert all(turn.text or turn.has_other_content for turn in dialogue.turns)


def test_an_export_that_is_too_long_for_one_dialogue_is_read_by_day(said, remarks, monkeypatch):
    monkeypatch.setattr(whatsapp, "MAX_TURNS", 5)
    content = "\n".join(label(f"{day}/3/24, 10:00 - {{name}}: {{text}}") for day in (1, 2))
    assert said("a.txt", content) == [HOTEL, HOTEL]
    assert "dialogue: each day" in remarks("a.txt", content)
