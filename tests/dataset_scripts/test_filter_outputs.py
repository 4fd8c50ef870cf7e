import pytest

from dataset_scripts import InputError, read_dialogues
from dataset_scripts.outputs import Output
from modeling_dicoh.cli import job

from forms import write_form


@pytest.fixture
def forbid_scoring(monkeypatch):
    monkeypatch.setattr(job, "load_scorer", lambda arguments: pytest.fail("the model was loaded"))


@pytest.mark.parametrize("flag", ["-o", "--rejects"])
@pytest.mark.parametrize(
    ("name", "output", "message"),
    [
        ("commas.csv", "taken", "this is a folder. Name a file."),
        ("commas.csv", "taken.jsonl", "this is a folder. Name a file."),
        ("saved", "taken.jsonl", "this is a folder. Name a file."),
        ("saved", "taken", "it exists, and would be lost."),
    ],
)
def test_a_folder_in_the_way_is_refused_before_scoring(dicoh, forbid_scoring, tmp_path, flag, name, output, message):
    notes = tmp_path / output / "notes.txt"
    notes.parent.mkdir()
    notes.write_text("mine")
    arguments = [flag, tmp_path / output]
    if flag != "-o":
        arguments += ["-o", tmp_path / "kept.jsonl"]
    assert message in dicoh("filter", write_form(tmp_path, name), *arguments, "--keep", 1).error
    assert notes.read_text() == "mine"


def test_a_file_in_a_dataset_s_way_is_refused_before_scoring(dicoh, forbid_scoring, tmp_path):
    (tmp_path / "taken").write_text("mine")
    outcome = dicoh("filter", write_form(tmp_path, "saved"), "-o", tmp_path / "taken", "--keep", 1)
    assert "it exists, and would be lost." in outcome.error


def test_a_dataset_may_go_to_an_empty_folder(dicoh, tmp_path):
    (tmp_path / "empty").mkdir()
    assert dicoh("filter", write_form(tmp_path, "saved"), "-o", tmp_path / "empty", "--keep", 1).status == 0
    assert len(list(read_dialogues(tmp_path / "empty"))) == 2


def test_a_folder_that_appears_after_the_check_is_not_replaced(tmp_path):
    output = Output(tmp_path / "kept")
    for dialogue in read_dialogues(write_form(tmp_path, "commas.csv")):
        output.check(dialogue)
    output.path.mkdir()
    with pytest.raises(InputError, match="this is a folder"), output.open():
        pass
