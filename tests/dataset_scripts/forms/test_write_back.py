"""Writing back loses nothing, and moves nothing from one row to another."""

import json
import zipfile
from datetime import datetime

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from openpyxl.comments import Comment
from openpyxl.styles import Font

from dataset_scripts import read_dialogues
from dataset_scripts.dialogue import texts
from dataset_scripts.outputs import Output

from chats import HOTEL, read_lines, write_lines


def keep(path, indices, suffix=None):
    """Write the dialogues at some indices as `filter` does, and return the output's path."""
    output = Output(path.with_name(f"kept{suffix or path.suffix}"))
    dialogues = list(read_dialogues(path))
    for dialogue in dialogues:
        output.check(dialogue)
    with output.open() as writer:
        for index in indices:
            writer.add(dialogues[index])
        writer.finish()
    return output.path


@pytest.fixture
def sheet():
    """Rows 2 and 3 are one dialogue, and rows 4 and 5 another."""
    sheet = openpyxl.Workbook().active
    sheet.append(["dialogue_id", "speaker", "text", "extra"])
    for index, text in enumerate(HOTEL):
        sheet.append([index // 2, "AB"[index % 2], text])
    return sheet


def keep_second(sheet, folder, saved_values=()):
    sheet.parent.save(path := folder / "a.xlsx")
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name).decode() for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in members.items():
            for formula, value in saved_values:  # As a spreadsheet saves them, and openpyxl does not.
                text = text.replace("<v></v>", "<v />").replace("<v/>", "<v />")
                text = text.replace(f"><f>{formula}</f><v />", f' t="str"><f>{formula}</f><v>{value}</v>')
            archive.writestr(name, text)
    return openpyxl.load_workbook(keep(path, [1])).active


def test_a_formula_becomes_the_value_that_it_showed(sheet, tmp_path):
    sheet["C4"], sheet["D4"], sheet["D5"] = "=TRIM(D2)", "=C2", "=C3"
    kept = keep_second(sheet, tmp_path, [("TRIM(D2)", "Hello."), ("C2", "=A1"), ("C3", "")])
    assert list(kept.values)[1:] == [(1, "A", "Hello.", "=A1"), (1, "B", HOTEL[3], None)]
    assert kept["D2"].data_type == "s"


def test_a_formula_without_a_value_never_reads_another_row(sheet, tmp_path, monkeypatch):
    warnings = []
    monkeypatch.setattr("dataset_scripts.forms.workbook_writer.logger.warning", lambda *parts: warnings.append(parts))
    sheet["D4"], sheet["D5"] = "=D3+1", "=LEN(C5)"
    kept = keep_second(sheet, tmp_path)
    assert [(cell.value, cell.data_type) for cell in kept["D"][1:]] == [("=D3+1", "s"), ("=LEN(C3)", "f")]
    assert warnings[0][1:] == ("kept.xlsx", 1)


def test_what_belongs_to_a_row_goes_with_it(sheet, tmp_path):
    for row in range(2, 6):
        sheet[f"C{row}"].hyperlink = f"https://example.org/{row}"
    sheet["C2"].comment, sheet["C5"].comment = Comment("dropped", "Ann"), Comment("kept", "Ann")
    sheet.row_dimensions[2].hidden = sheet.row_dimensions[5].hidden = True
    sheet["D4"], sheet["D4"].font, sheet.column_dimensions["C"].width = datetime(2024, 3, 1), Font(bold=True), 60
    kept = keep_second(sheet, tmp_path)
    assert [cell.hyperlink.target[-1] for cell in kept["C"][1:]] == ["4", "5"]
    assert [cell.comment and cell.comment.text for cell in kept["C"][1:]] == [None, "kept"]
    assert [kept.row_dimensions[row].hidden for row in range(2, 6)] == [False, True, False, False]
    assert (kept["D2"].value, kept["D2"].font.bold, kept.column_dimensions["C"].width) == (
        datetime(2024, 3, 1),
        True,
        60,
    )


def test_a_merged_cell_is_the_value_of_each_of_its_rows(sheet, tmp_path):
    sheet["D2"] = "March"
    for cells in ("A2:A3", "A4:A5", "D2:D5"):
        sheet.merge_cells(cells)
    assert list(keep_second(sheet, tmp_path).values)[1:] == [(1, "A", HOTEL[2], "March"), (1, "B", HOTEL[3], "March")]


@pytest.mark.parametrize("is_long", [False, True])
def test_a_parquet_column_of_any_type_passes_through(tmp_path, is_long):
    speech = {"chat_id": [0, 1, 0, 1], "text": HOTEL} if is_long else {"utterances": [HOTEL] * 4}
    table = pa.table(
        speech
        | {
            "never": pa.array([2**31 - 1, 0, 1, 2**31 - 2], pa.int32()).cast(pa.date32()),
            "nanoseconds": pa.array([1, 2, 3, 4], pa.timestamp("ns")),
            "bytes": [b"\xff", b"", None, b"a"],
            "kind": pa.array(list("abab")).dictionary_encode(),
        }
    )
    if int(pa.__version__.split(".")[0]) >= 21:  # Earlier releases cannot write it.
        table = table.append_column("view", pa.array(list("wxyz"), pa.string_view()))
    pq.write_table(table, path := tmp_path / "a.parquet")
    indices = [1] if is_long else [1, 3]
    expected = pa.concat_tables([pq.read_table(path).slice(index, 1) for index in (1, 3)])
    assert pq.read_table(keep(path, indices)).equals(expected)
    assert '"never": "2147483646"' in keep(path, indices, ".jsonl").read_text()


def test_rows_of_json_lines_stay_rows(tmp_path):
    rows = [{"chat_id": index % 2, "turn": -index, "text": text} for index, text in enumerate(HOTEL)]
    assert read_lines(keep(write_lines(tmp_path / "a.jsonl", rows), [1]).read_text()) == rows[1::2]


def test_every_column_reaches_json_lines_under_a_name_of_its_own(tmp_path):
    (path := tmp_path / "a.csv").write_text("id,,note,note,text\n1,a,b,c,Hi.\n1,d,e,f,<think>Hm.</think>Yo.\n")
    record = json.loads(keep(path, [0], ".jsonl").read_text())
    assert record["rows"][0] == {"id": "1", "column 2": "a", "note": "b", "note (column 4)": "c", "text": "Hi."}
    assert record["utterances"] == ["Hi.", "<think>Hm.</think>Yo."]


@pytest.mark.parametrize("suffix", [".txt", ".txt.zst", ".txt.xz", ".txt.bz2"])
def test_a_spaced_transcript_keeps_its_dialogues_apart(tmp_path, suffix):
    chats = [[f"Hi, {name}.", "Hello.\n\nWhat is it?"] for name in ("Ann", "Bo", "Cy")]
    (path := tmp_path / "a.txt").write_text("\n\n\n".join("User: {}\n\nBot: {}".format(*chat) for chat in chats))
    kept = keep(path, [0, 2], suffix)
    assert [list(texts(dialogue.turns)) for dialogue in read_dialogues(kept)] == chats[::2]
    assert kept.read_bytes().startswith(b"User") == (suffix == ".txt")
