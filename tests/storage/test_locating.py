import shutil

import pytest

from modeling_dicoh.storage.locating import locate


@pytest.mark.parametrize(("name", "own_wins"), [("large", True), ("dailydialog", True), ("accurate", False)])
def test_a_folder_wins_only_over_a_name_that_came_later(trained, tmp_path, monkeypatch, name, own_wins):
    own = shutil.copytree(trained, tmp_path / name)
    monkeypatch.chdir(tmp_path)
    assert (locate(name).resolve() == own.resolve()) == own_wins
