"""Saving a checkpoint loses none of the user's files."""

import shutil
from pathlib import Path

import pytest

from modeling_dicoh import DEFAULT_CHECKPOINT, DiCohForCoherence, Scorer
from modeling_dicoh.model.folder import EDITABLE_FILES, was_edited

from chats import HOTEL

pytestmark = pytest.mark.parametrize("kind", [Scorer, DiCohForCoherence])


def test_a_python_file_of_the_user_s_is_not_replaced(kind, trained, tmp_path):
    (tmp_path / "encoder.py").write_text("mine")
    with pytest.raises(FileExistsError, match=r"encoder\.py"):
        kind.from_pretrained(trained).save_pretrained(tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize("name", EDITABLE_FILES)
def test_an_endpoint_s_file_that_lies_there_is_left_as_it_is(kind, trained, tmp_path, name):
    (tmp_path / name).write_text("mine")
    for _ in range(2):
        kind.from_pretrained(trained).save_pretrained(tmp_path)
    assert (tmp_path / name).read_text() == "mine"
    assert Scorer.from_pretrained(tmp_path).score([HOTEL]) == Scorer.from_pretrained(trained).score([HOTEL])


def test_an_edited_handler_goes_along_and_outdated_requirements_do_not(kind, trained, tmp_path):
    assert not any(was_edited(Path(DEFAULT_CHECKPOINT, name)) for name in EDITABLE_FILES), "add the new digest"
    source = shutil.copytree(trained, tmp_path / "source")
    (source / "handler.py").write_text("mine")
    (source / "requirements.txt").write_text("transformers>=5.27,<6\ntorch>=2.6,<3\n")
    for folder in (tmp_path / "saved", source):
        kind.from_pretrained(source).save_pretrained(folder)
        assert (folder / "handler.py").read_text() == "mine"
        assert "transformers>=4.57" in (folder / "requirements.txt").read_text()
