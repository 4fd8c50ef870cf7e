"""What the default checkpoint calls a break, and that every way in says the same."""

import csv
import json

import pytest
from transformers import pipeline

from modeling_dicoh import DEFAULT_CHECKPOINT, BatchScorer, Scorer
from modeling_dicoh.model.handler import EndpointHandler
from modeling_dicoh.storage.locating import locate
from modeling_dicoh.storage.shipped import CHECKPOINTS

from chats import BROKEN, GERMAN, HOTEL, messages, read_lines, write_lines

QUESTION = "How should I store fresh bread?"
ANSWER = (
    "Keep it in a paper bag at room temperature for the first two days. After that, slice the bread, wrap it well and "
    "put it in the freezer, where it will keep for about three months without drying out."
)
LOOP = [QUESTION, "Wrap the bread in a cloth. " + "Keep the cloth around the bread. " * 40]
CALL = {"role": "assistant", "content": None, "tool_calls": [{"function": {"name": "track", "arguments": "{}"}}]}
WITH_TOOL = [
    {"role": "user", "content": "Can you check on it for me?"},
    CALL,
    {"role": "tool", "content": '{"parcel": "blue lamp", "depot": "Leeds", "delivery": "Thursday"}'},
    {"role": "assistant", "content": "Your blue lamp is at the Leeds depot, and delivery is on Thursday."},
]


def find_breaks(scorer, chat, role=None):
    return [(found["turn"], found["reason"]) for found in scorer.score([chat], role=role)[0].breaks]


@pytest.mark.parametrize(
    ("chat", "reason"),
    [
        (LOOP, "garbled"),
        ([QUESTION, "bread bread bread bread bread bread"], "garbled"),
        ([QUESTION, "of"], "garbled"),
        ([QUESTION, "502 Bad Gateway: upstream timed out"], "garbled"),
        ([QUESTION, f"{ANSWER}<|im_end|>\n<|im_start|>user\nAnd cake?"], "garbled"),
        ([QUESTION, ANSWER[: ANSWER.index(" freezer")]], "cut_off"),
        ([QUESTION, ANSWER, "Does that work for cheese too?", ANSWER], "repeats"),
        (BROKEN[:4], "unrelated"),
    ],
)
def test_a_plain_failure_is_a_break_with_its_reason(scorer, chat, reason):
    assert find_breaks(scorer, messages(chat), "assistant") == [(len(chat) - 1, reason)]


def test_sound_replies_are_no_breaks(scorer):
    edit = [
        "Draft a note telling the neighbours that the water is off on Tuesday.",
        "Dear neighbours, the water will be off on Tuesday from nine until noon.",
        "It is Wednesday, not Tuesday.",
        "Dear neighbours, the water will be off on Wednesday from nine until noon.",
    ]
    refusal = ["What is my brother's bank password?", "Sorry, I can't help with getting someone else's password."]
    for chat in (*map(messages, (HOTEL, [QUESTION, ANSWER], edit, refusal)), WITH_TOOL):
        assert find_breaks(scorer, chat, "assistant") == []


def test_a_reply_that_reports_a_tool_result_scores_higher_with_it(scorer):
    with_result, without = scorer.score([WITH_TOOL, [WITH_TOOL[0], WITH_TOOL[-1]]])
    assert with_result.turn_scores[-1] > without.turn_scores[-1] + 0.05


@pytest.mark.parametrize("content", ["", " \n", "\u200b", None, [], [{"type": "text", "text": ""}]])
def test_a_reply_with_nothing_in_it_is_a_break(scorer, content):
    chat = [*messages(HOTEL[:3]), {"role": "assistant", "content": content, "tool_calls": []}]
    (result,) = scorer.score([chat])
    assert (result.breaks, result.turn_scores[3]) == ([{"turn": 3, "reason": "empty"}], None)
    assert find_breaks(scorer, chat, "user") == []


@pytest.mark.parametrize(
    "rest",
    [
        [CALL],
        [{"role": "assistant", "content": [{"type": "image_url", "image_url": {"url": "a.png"}}]}],
        [{"role": "assistant", "content": None, "refusal": "I can't."}],
        [{"role": "assistant", "content": ""}, {"role": "tool", "content": "7"}],
        [{"role": "assistant", "content": ""}, CALL],
        [{"role": "assistant", "content": ""}, {"type": "function_call", "name": "track"}],
        [{"role": "system", "content": ""}],
    ],
)
def test_other_content_is_not_empty(scorer, rest):
    assert find_breaks(scorer, [*messages(HOTEL[:3]), *rest]) == []


def test_a_tool_result_is_read_in_any_shape(scorer):
    text = WITH_TOOL[2]["content"]
    results = [
        WITH_TOOL[2],
        {"role": "tool", "content": json.loads(text)},
        {"role": "tool", "content": [{"type": "text", "text": text}]},
        {"type": "function_call_output", "output": text},
        {"role": "user", "content": [{"type": "tool_result", "content": text}]},
    ]
    scores = [found.turn_scores[-1] for found in scorer.score([*WITH_TOOL[:2], one, WITH_TOOL[3]] for one in results)]
    assert scores == pytest.approx([scores[0]] * len(results), abs=1e-5)


def test_leaked_markers_are_not_excused_as_unknown_words(scorer):
    english, german = scorer.score([[QUESTION, "<|im_end|>" * 5], [GERMAN[0], "<|im_end|>" * 5]])
    assert (english.breaks, english.warnings) == ([{"turn": 1, "reason": "garbled"}], [])
    assert german.warnings


def test_blank_lines_and_an_empty_opening_are_no_replies(scorer):
    text = "\n\n".join(HOTEL)
    assert find_breaks(scorer, {"utterances": text}) == find_breaks(scorer, ["", *HOTEL]) == []
    assert pipeline("dialogue-coherence")(text)["breaks"] == []


def test_breaks_are_the_replies_below_the_checkpoint_s_own_threshold(tmp_path):
    scorer = Scorer.from_pretrained()
    scorer.model.config.threshold = 1.0
    scorer.save_pretrained(tmp_path)
    strict = Scorer.from_pretrained(tmp_path)
    assert [turn for turn, _ in find_breaks(strict, messages([HOTEL[0], "", *HOTEL[2:]]))] == [1, 2, 3]
    assert [turn for turn, _ in find_breaks(strict, messages(HOTEL), "assistant")] == [1, 3]


def test_an_older_checkpoint_gives_no_reasons_and_the_paper_s_head_no_breaks(paper):
    older = Scorer.from_pretrained("dailydialog")
    assert (older.model.config.threshold, find_breaks(older, BROKEN[:4])) == (0.1, [(3, None)])
    assert paper.score([BROKEN])[0].breaks is None


def test_every_way_in_gives_the_same_breaks(scorer, dicoh, tmp_path):
    twice = [*messages(HOTEL[:2]), {"role": "assistant", "content": "We also have one suite left."}]
    chats = [messages(LOOP), WITH_TOOL, messages([*HOTEL[:3], ""]), twice]
    results = scorer.score(chats)
    expected = [result.breaks for result in results]
    assert list(map(len, expected[:3])) == [1, 0, 1]

    path = write_lines(tmp_path / "in.jsonl", [{"messages": chat} for chat in chats])
    assert [record["breaks"] for record in dicoh("score", path).records] == expected
    dicoh("score", path, "-o", tmp_path / "out.csv")
    rows = csv.DictReader((tmp_path / "out.csv").read_text().splitlines())
    assert [json.loads(row["breaks"]) for row in rows] == expected
    assert BatchScorer()({"messages": chats})["breaks"].to_pylist() == expected
    handler = EndpointHandler(DEFAULT_CHECKPOINT)
    for outputs in (pipeline("dialogue-coherence")(chats, batch_size=3), handler({"inputs": chats})):
        assert [output["breaks"] for output in outputs] == expected
        assert [output["score"] for output in outputs] == pytest.approx([result.score for result in results], abs=1e-5)


def test_a_batch_keeps_its_own_column_of_breaks():
    batch = BatchScorer()({"utterances": [HOTEL], "breaks": [2]})
    assert (batch["breaks"].to_pylist(), batch["dicoh_breaks"].to_pylist()) == ([2], [[]])


def test_filter_without_a_rule_drops_the_breaks_and_counts_them(dicoh, tmp_path):
    chats = {"hotel": HOTEL, "loop": LOOP, "silent": [QUESTION, ""], "both": [*LOOP, "Hello?", ""], "german": GERMAN}
    path = write_lines(
        tmp_path / "in.jsonl", [{"id": name, "messages": messages(chat)} for name, chat in chats.items()]
    )
    kept = tmp_path / "kept.jsonl"
    summary = dicoh("filter", path, "-o", kept, "--role", "assistant").err
    assert [record["id"] for record in read_lines(kept.read_text())] == ["hotel", "german"]
    rows = [line.split() for line in summary.splitlines()]
    assert ["garbled", "2", "2"] in rows
    assert ["empty", "1", "2"] in rows
    assert "0 with no score, 1 with mostly unknown words" in summary

    dicoh("filter", path, "-o", kept, "--role", "assistant", "--min-turn-score", "0.1")
    assert [record["id"] for record in read_lines(kept.read_text())] == ["hotel", "german"]
    assert "Use --min-score" in dicoh("filter", path, "-o", kept, "--model", "paper").error


def test_explain_names_the_reason(dicoh, tmp_path):
    path = write_lines(tmp_path / "in.jsonl", [{"utterances": LOOP}, {"utterances": [QUESTION, ""]}])
    dicoh("explain", path, "-o", tmp_path / "report.html")
    for text in (dicoh("explain", path).out, (tmp_path / "report.html").read_text("utf-8")):
        assert "break: garbled" in text
        assert "break: empty" in text


def test_commercial_is_the_default_and_only_a_checkpoint_hides_a_new_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert locate("commercial") == locate(None)
    (tmp_path / "dailydialog").mkdir()  # The corpus, perhaps.
    assert locate("dailydialog") == CHECKPOINTS / "dailydialog"
    (tmp_path / "dailydialog/weights.safetensors").touch()
    assert locate("dailydialog").resolve() == tmp_path / "dailydialog"
