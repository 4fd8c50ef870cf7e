import csv
import json

import datasets
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dataset_scripts import read_dialogues
from dataset_scripts.dialogue import Dialogue, texts
from dataset_scripts.forms.edits import Action, Edit, edit_json, edit_value
from dataset_scripts.messages import Turn
from modeling_dicoh.cli import job
from modeling_dicoh.curation.salvaging import count_good_messages

import forms
from chats import BROKEN, GERMAN, HOTEL, messages, read_lines, write_lines

NO_PLACE_TO_CUT = ("film.srt", "film.vtt", *forms.NOT_WRITABLE)
STRINGS = ("utterances.jsonl", "lists.jsonl", "one-line.json")
NO_PLACE_FOR_WEIGHTS = (*STRINGS, "named.txt", "plain.txt", *NO_PLACE_TO_CUT)
TRIMMED = [tuple(HOTEL), tuple(BROKEN[:2])]


def read_texts(path):
    return [texts(dialogue.turns) for dialogue in read_dialogues(path)]


def read_masked(path):
    return [[turn.text for turn in dialogue.turns if turn.is_masked] for dialogue in read_dialogues(path)]


@pytest.fixture
def no_scoring(monkeypatch):
    monkeypatch.setattr(job, "load_scorer", lambda arguments: pytest.fail("the model was loaded"))


@pytest.mark.parametrize("name", forms.NAMES)
def test_trimming_each_form(dicoh, tmp_path, name):
    path = forms.write_form(tmp_path, name)
    for output in ["kept.jsonl"] if name in NO_PLACE_TO_CUT else ["kept.jsonl", f"own-{name}"]:
        outcome = dicoh("filter", path, "-o", tmp_path / output, "--trim")
        assert "Of 2 dialogues: 1 kept whole, 1 trimmed, 0 rejected." in outcome.err
        assert read_texts(tmp_path / output) == TRIMMED


@pytest.mark.parametrize("name", [name for name in forms.NAMES if name not in STRINGS])
def test_masking_each_form(dicoh, tmp_path, name):
    path = forms.write_form(tmp_path, name)
    for output in ["kept.jsonl"] if name in NO_PLACE_FOR_WEIGHTS else ["kept.jsonl", f"own-{name}"]:
        assert dicoh("filter", path, "-o", tmp_path / output, "--mask").status == 0
        assert read_texts(tmp_path / output) == [tuple(HOTEL), tuple(BROKEN)]
        assert read_masked(tmp_path / output) == [[], [BROKEN[3]]]


@pytest.mark.parametrize(
    ("flag", "name"),
    [*(("--trim", name) for name in NO_PLACE_TO_CUT), *(("--mask", name) for name in NO_PLACE_FOR_WEIGHTS)],
)
def test_a_form_that_cannot_carry_the_result_is_refused(dicoh, no_scoring, tmp_path, flag, name):
    error = dicoh("filter", forms.write_form(tmp_path, name), "-o", tmp_path / f"own-{name}", flag).error
    assert ("no place for a weight" if flag == "--mask" else "cannot be trimmed") in error


@pytest.mark.parametrize(
    ("flag", "record", "cause"),
    [
        ("--trim", {"chosen": messages(HOTEL), "rejected": messages(BROKEN)}, "preference data has two sides"),
        ("--trim", {"messages": messages(HOTEL[:3]), "response": HOTEL[3]}, 'several fields ("messages", "response")'),
        ("--mask", {"prompt": HOTEL[0], "completion": HOTEL[1]}, "several fields"),
        ("--mask", {"chat_messages": [{"sender": "human", "text": "Hi"}]}, "as a tree"),
        ("--mask", {"messages": [{"role": "user", "content": "Hi", "weight": "3 kg"}]}, "Rename that field"),
    ],
)
def test_the_last_record_is_checked_before_any_is_scored(dicoh, no_scoring, tmp_path, flag, record, cause):
    path = write_lines(tmp_path / "a.jsonl", [{"messages": messages(HOTEL)}] * 500 + [record])
    error = dicoh("filter", path, "-o", tmp_path / "kept.jsonl", flag).error
    assert "line 501" in error
    assert cause in error
    assert list(tmp_path.iterdir()) == [path]


def test_a_rule_for_whole_dialogues_is_refused(dicoh, tmp_path):
    assert "--min-turn-score" in dicoh("filter", "a.jsonl", "-o", tmp_path / "b.jsonl", "--trim", "--keep", 0.5).error


def test_parallel_lists_are_cut_and_others_are_not(dicoh, tmp_path):
    def make(utterances, count):
        speakers = ["AB"[place % 2] for place in range(count)]
        lists = {"speakers": speakers, "meta": {"times": list(range(count))}, "tools": [1] * len(utterances)}
        return {"utterances": utterances[:count], "colours": [1, 2, 3, 4, 5]} | lists

    path = write_lines(tmp_path / "a.jsonl", [make(BROKEN, 5), make(HOTEL, 4)])
    outcome = dicoh("filter", path, "-o", tmp_path / "kept.jsonl", "--trim")
    assert read_lines((tmp_path / "kept.jsonl").read_text()) == [make(BROKEN, 2), make(HOTEL, 4)]
    assert 'Cut in step with the messages: "speakers", "meta.times".' in outcome.err
    assert 'for each message: "colours".' in outcome.err


def test_a_list_with_an_entry_for_each_answer_is_cut(dicoh, tmp_path):
    chat = [{"role": "system", "content": "Be brief."}, *messages(BROKEN)]
    path = write_lines(tmp_path / "a.jsonl", [{"messages": chat, "rewards": [1, 0]}])
    dicoh("filter", path, "-o", tmp_path / "kept.jsonl", "--trim")
    assert read_lines((tmp_path / "kept.jsonl").read_text()) == [{"messages": chat[:3], "rewards": [1]}]


def test_the_rest_of_a_record_stays_as_it_was_spelt(dicoh, tmp_path):
    items = [json.dumps(message, separators=(",", ":")) for message in messages(BROKEN)]
    line = '{{"cost":1.10, "name":"\\u00e9é" ,"messages":[ {} ],"n":1e999}}\r\n'.format
    (tmp_path / "a.jsonl").write_bytes(line(" , ".join(items)).encode())
    dicoh("filter", tmp_path / "a.jsonl", "-o", tmp_path / "trimmed.jsonl", "--trim")
    assert (tmp_path / "trimmed.jsonl").read_bytes().decode() == line(" , ".join(items[:2]))
    dicoh("filter", tmp_path / "a.jsonl", "-o", tmp_path / "masked.jsonl", "--mask")
    items[3] = items[3].replace("}", ', "weight": 0}')
    assert (tmp_path / "masked.jsonl").read_bytes().decode() == line(" , ".join(items))


@pytest.mark.parametrize("spell", [json.dumps, repr])
@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet", "jsonl"])
def test_messages_that_are_stored_as_text(dicoh, tmp_path, spell, suffix):
    rows = [{"Messages": spell(messages(chat)), "note": 'a "b", c'} for chat in (HOTEL, BROKEN)]
    path = tmp_path / f"a.{suffix}"
    table = pa.Table.from_pylist(rows).to_pandas()
    writers = {"csv": table.to_csv, "xlsx": table.to_excel, "parquet": table.to_parquet}
    writers.get(suffix, lambda path, index: write_lines(path, rows))(path, index=False)
    dicoh("filter", path, "-o", tmp_path / f"trimmed.{suffix}", "--trim")
    dicoh("filter", path, "-o", tmp_path / f"masked.{suffix}", "--mask")
    assert read_texts(tmp_path / f"trimmed.{suffix}") == TRIMMED
    assert read_masked(tmp_path / f"masked.{suffix}") == [[], [BROKEN[3]]]
    assert {dialogue.fields["note"] for dialogue in read_dialogues(tmp_path / f"masked.{suffix}")} == {'a "b", c'}


@pytest.mark.parametrize("layout", ["\n\nHuman: {}\n\nAssistant: {}", "### Human: {}### Assistant: {}", "{}\n{}\n"])
def test_a_transcript_in_a_field_is_trimmed(dicoh, tmp_path, layout):
    path = write_lines(tmp_path / "a.jsonl", [{"chat": (layout * 2).format(*BROKEN)}])
    dicoh("filter", path, "-o", tmp_path / "kept.jsonl", "--trim", "--column", "chat")
    assert read_lines((tmp_path / "kept.jsonl").read_text()) == [{"chat": layout.format(*BROKEN).rstrip()}]


def test_exchanges_are_trimmed_whole(dicoh, tmp_path):
    exchanges = [{"question": BROKEN[place], "answer": BROKEN[place + 1]} for place in (0, 2)]
    path = write_lines(tmp_path / "a.jsonl", [{"turns": exchanges, "latency": [5, 7]}])
    dicoh("filter", path, "-o", tmp_path / "kept.jsonl", "--trim")
    assert read_lines((tmp_path / "kept.jsonl").read_text()) == [{"turns": exchanges[:1], "latency": [5]}]
    rows = [exchange | {"chat_id": "a", "turn": turn} for turn, exchange in enumerate(exchanges)]
    dicoh("filter", write_lines(tmp_path / "b.jsonl", rows[::-1]), "-o", tmp_path / "rows.jsonl", "--trim")
    assert read_lines((tmp_path / "rows.jsonl").read_text()) == rows[:1]


def test_a_table_gains_one_column(dicoh, tmp_path):
    expected = [[*row, "0" if row[2] == BROKEN[3] else ""] for row in forms.ROWS]
    dicoh("filter", forms.write_form(tmp_path, "semicolons.csv"), "-o", tmp_path / "once.csv", "--mask")
    dicoh("filter", tmp_path / "once.csv", "-o", tmp_path / "twice.csv", "--mask")
    with (tmp_path / "twice.csv").open(newline="") as stream:
        assert list(csv.reader(stream, delimiter=";"))[2:] == [[*forms.HEADER, "weight"], *expected]
    dicoh("filter", forms.write_form(tmp_path, "book.xlsx"), "-o", tmp_path / "kept.xlsx", "--mask")
    assert [cell.value for cell in openpyxl.load_workbook(tmp_path / "kept.xlsx").active["E"]][2:] == [
        "weight",
        *(0 if row[-1] else None for row in expected),
    ]


def test_arrow_keeps_its_other_types(dicoh, tmp_path):
    records = [record | {"label": 1} for record in forms.RECORDS]
    dataset = datasets.Dataset.from_list(records).cast_column("label", datasets.ClassLabel(names=["a", "b"]))
    datasets.DatasetDict(train=dataset, test=dataset.select([0])).save_to_disk(tmp_path / "saved")
    dicoh("filter", tmp_path / "saved", "-o", tmp_path / "masked", "--mask")
    masked = datasets.load_from_disk(tmp_path / "masked")
    assert masked["train"].features == masked["test"].features
    assert masked["train"].features["label"].names == ["a", "b"]
    assert [message["weight"] for message in masked["train"][1]["messages"]] == [None, None, None, 0, None]

    rows = [dict(zip(forms.HEADER, row, strict=True)) for row in forms.ROWS]
    pq.write_table(pa.Table.from_pylist(rows), tmp_path / "rows.parquet")
    dicoh("filter", tmp_path / "rows.parquet", "-o", tmp_path / "masked.parquet", "--mask")
    assert read_masked(tmp_path / "masked.parquet") == [[], [BROKEN[3]]]


@pytest.mark.skipif(not hasattr(datasets, "Json"), reason="this release of datasets has no Json feature")
@pytest.mark.parametrize("whole", [True, False])
def test_the_json_feature(dicoh, tmp_path, whole):
    message = datasets.Json() if whole else {"role": datasets.Value("string"), "content": datasets.Json()}
    records = [{"messages": messages(chat)} for chat in (HOTEL, BROKEN)]
    dataset = datasets.Dataset.from_list(records, features=datasets.Features(messages=datasets.List(message)))
    dataset.to_parquet(tmp_path / "a.parquet")
    dataset.save_to_disk(tmp_path / "a")
    for name in ("a.parquet", "a"):
        dicoh("filter", tmp_path / name, "-o", tmp_path / f"trimmed-{name}", "--trim")
        dicoh("filter", tmp_path / name, "-o", tmp_path / f"masked-{name}", "--mask")
        assert read_texts(tmp_path / f"trimmed-{name}") == TRIMMED
        assert read_masked(tmp_path / f"masked-{name}") == [[], [BROKEN[3]]]


def test_the_summary_accounts_for_everything(dicoh, tmp_path):
    chats = [HOTEL, [*BROKEN, "Try adding the printer again."], [BROKEN[0], BROKEN[3]], GERMAN, [*HOTEL[:3], ""]]
    path = write_lines(tmp_path / "a.jsonl", [{"messages": messages(chat)} for chat in chats])
    outputs = ["-o", tmp_path / "kept.jsonl", "--rejects", tmp_path / "rejects.jsonl", "--role", "assistant"]
    assert dicoh("filter", path, *outputs, "--trim").err.splitlines()[:3] == [
        "Of 5 dialogues: 2 kept whole, 2 trimmed, 1 rejected.",
        "Of 9 replies by assistant: 5 kept, 3 broken and cut, 1 others lost.",
        "Kept without judging: 0 with no score, 1 with mostly unknown words.",
    ]
    assert read_texts(tmp_path / "rejects.jsonl") == [tuple(chats[2])]
    assert dicoh("filter", path, *outputs, "--mask", "--reject-unjudged").err.splitlines()[:4] == [
        "Of 5 dialogues: 1 kept whole, 3 masked in part, 1 rejected.",
        "Of 9 replies by assistant: 5 kept, 3 broken and masked, 1 others lost.",
        "Rejected without judging: 0 with no score, 1 with mostly unknown words.",
        "No reply is left to train on in 1 dialogue.",
    ]


def test_min_turn_score_moves_the_line(dicoh, scorer, tmp_path):
    path = write_lines(tmp_path / "a.jsonl", [{"messages": messages(HOTEL)}])
    (result,) = scorer.score([messages(HOTEL)])
    dicoh("filter", path, "-o", tmp_path / "kept.jsonl", "--mask", "--min-turn-score", result.weakest_score + 1e-4)
    assert read_masked(tmp_path / "kept.jsonl") == [[HOTEL[result.weakest_turn]]]


@pytest.mark.parametrize(
    ("speakers", "role", "count"),
    [
        ("system user assistant user assistant", None, 3),
        ("user assistant user user assistant tool assistant", None, 2),
        ("user assistant user user", None, 2),  # A user's message answers no request.
        ("user assistant user assistant tool user assistant", None, 2),
        ("user tool user assistant", None, 0),
        ("Ann Bo Cy Cy Ann Ann", None, 2),
        ("Bot Ann Bot Ann Cy Bot", "bot", 3),
        ("- - - -", None, 2),
    ],
)
def test_where_a_dialogue_that_breaks_at_its_end_is_cut(speakers, role, count):
    turns = [Turn("Hm.", name.strip("-") or None, spoken=name not in ("system", "tool")) for name in speakers.split()]
    assert count_good_messages(Dialogue(0, tuple(turns)), len(turns) - 1, role) == count


TEXT = st.text('"\\[]{},: é', max_size=4)
ANY_JSON = st.recursive(
    st.none() | st.integers() | TEXT, lambda x: st.lists(x) | st.dictionaries(TEXT, x), max_leaves=3
)


@given(
    st.lists(st.dictionaries(TEXT, ANY_JSON, min_size=1, max_size=2), min_size=1, max_size=4),
    ANY_JSON,
    st.sampled_from([None, 2]),
)
def test_editing_json_text_equals_editing_its_value(items, other, indent):
    record = {"before": other, "messages": items, "after": other}
    edits = [Edit(("messages",), Action.MASK_ITEMS, [0]), Edit(("messages",), Action.CUT_LIST, (len(items) + 1) // 2)]
    assert json.loads(edit_json(json.dumps(record, indent=indent), edits)) == edit_value(record, edits)
