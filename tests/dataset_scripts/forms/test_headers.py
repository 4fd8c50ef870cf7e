import io

import openpyxl
import pytest

from dataset_scripts import InputError


@pytest.mark.parametrize(
    "content",
    [
        "conversation_id,TEXT\n1,NA\n1,007\n01,None\n01,null\n",
        "sep=;\n Dialog ID ; Message \n1;NA\n;\n\n1;007\n01;None\n01;null",
        'Text\nExported "today\n\nid|chat id|text\n1|1|NA\n2|01|None\n3|1|007\n4|01|null\n',
        'session, utterance\n1, "NA"\n1, 007\nsession, utterance\n01, None,,\n01, null\n',
    ],
)
def test_tables_as_people_save_them(said, content):
    assert said("a.csv", content) == [["NA", "007"], ["None", "null"]]


def test_flags_name_other_columns(read):
    (dialogue,) = read(
        "a.csv", "call,who,said\n9,Ann,Hi\n9,Bo,Yo\n", column="said", dialogue_column="Call", speaker_column="who"
    )
    assert (dialogue.id, [turn[:2] for turn in dialogue.turns]) == ("9", [("Hi", "Ann"), ("Yo", "Bo")])


def test_a_row_may_be_a_whole_exchange(said):
    assert said("a.csv", 'Prompt,Response\nQ,"A,\nB"\n') == [["Q", "A,\nB"]]


def test_a_tsv_without_quoting_keeps_its_quotes(said):
    assert said("a.tsv", 'id\ttext\n1\t"Stop," she said\n1\t"Why\n') == [['"Stop," she said', '"Why']]


def test_a_long_cell_is_read_whole(said):
    assert len(said("a.csv", f"id,text\n1,Hi\n1,{'x' * 200_000}\n")[0][1]) == 200_000


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,words\n1,Hi\n", r'no "utterance" or "text" column \(found "id", "words"\).*--column'),
        ("n,text\n1,Hi\n", "which dialogue a row is in"),
        ("id,text\n1,Hi\n2,Yo\n", '"id" differs in every row'),
        ("id,text\n1,Hi\n1,Well, hello\n", "line 3: more cells than the header"),
        ("id,text\n1,Hi\n1,Yo\nTotal: 2\n", 'line 4: the row ends before its "text"'),
        ("id,text\n1,Hi\n,Yo\n", 'line 3: its "id" is empty'),
        ('id,text\n1,"Hi\n1,Yo\n', "line 2: broken quotes"),
    ],
)
def test_an_ambiguous_table_gets_a_message(read, content, message):
    with pytest.raises(InputError, match=message):
        read("a.csv", content)


def test_a_workbook_gives_every_sheet_with_a_header_and_loses_no_cell(said):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Notes on the export"])
    for title in ("March", "April"):
        sheet = workbook.create_sheet(title)
        for row in (["dialogue_id", "text"], [1, "007"], [1.0, 12], [1, "=1+1"]):
            sheet.append(row)
    workbook.save(content := io.BytesIO())
    notes = []
    assert said("a.xlsx", content.getvalue(), on_note=notes.append) == [["007", "12", "=1+1"]] * 2
    assert "sheet Sheet: left out" in notes[0]
