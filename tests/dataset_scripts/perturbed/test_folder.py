import subprocess
import sys
import zipfile

import datasets
import pytest

from dataset_scripts import DailyDialogPairs, DialoguePairs, SwitchboardPairs

from chats import orders, write_lines


def make_distinct_records(word, count=30):
    return [{"id": index, "utterances": [f"{word} {index} {place}" for place in range(4)]} for index in range(count)]


def test_load_dataset_opens_the_folder_and_sees_a_rebuild(dicoh, tmp_path):
    for word, (train, validation, test) in (("first", (26, 2, 2)), ("second", (25, 3, 2))):
        assert (
            dicoh(
                "pairs", write_lines(tmp_path / "in.jsonl", make_distinct_records(word)), "-o", tmp_path / "pairs"
            ).status
            == 0
        )
        pairs = datasets.load_dataset(str(tmp_path / "pairs"), "uo")
        assert {name: len(split) for name, split in pairs.items()} == {
            "train": 40 * train,
            "validation": 40 * validation,
            "test": 40 * test,
        }
        assert pairs["test"].column_names == ["dialogue_id", "dialogue_a", "dialogue_b", "acts_a", "acts_b", "label"]
        assert pairs["test"][0]["dialogue_a"][0].startswith(word)


def test_no_utterance_crosses_a_split(dicoh, tmp_path):
    dicoh("pairs", write_lines(tmp_path / "in.jsonl", make_distinct_records("w")), "-o", tmp_path / "pairs")
    splits = datasets.load_dataset(str(tmp_path / "pairs"), "ur").values()
    used = [{text for row in split for text in row["dialogue_b"]} for split in splits]
    assert [len(texts) for texts in used] == [96, 12, 12]
    assert len(set().union(*used)) == 120


def test_the_seed_decides_the_pairs(dicoh, workshop, tmp_path):
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        dicoh("pairs", workshop.dialogues, "-o", tmp_path / name, "--seed", seed)
    a, b, c = ({path.name for path in (tmp_path / name / "uo").iterdir()} for name in "abc")
    assert a == b != c


def test_a_folder_with_other_files_is_not_replaced(dicoh, workshop, tmp_path):
    dicoh("pairs", workshop.dialogues, "-o", tmp_path / "pairs")
    (tmp_path / "pairs" / "notes.txt").write_text("mine")
    assert "notes.txt, which would be lost" in dicoh("pairs", workshop.dialogues, "-o", tmp_path / "pairs").error
    assert (tmp_path / "pairs" / "notes.txt").read_text() == "mine"


def test_text_that_parquet_cannot_hold_gets_a_message(dicoh, tmp_path):
    path = write_lines(tmp_path / "in.jsonl", make_distinct_records("cut \ud83d"))
    assert "half of a character" in dicoh("pairs", path, "-o", tmp_path / "pairs").error


def build_pairs(builder, path, config="uo"):
    instance = builder(config_name=config, data_dir=path)
    instance.download_and_prepare()
    return instance.as_dataset()


@pytest.mark.parametrize("config", ["uo", "ui", "ur", "euo"])
def test_the_builder_gives_the_command_s_pairs(dicoh, workshop, tmp_path, config):
    dicoh("pairs", workshop.dialogues, "-o", tmp_path / "pairs")
    expected = datasets.load_dataset(str(tmp_path / "pairs"), config, split="test")
    assert build_pairs(DialoguePairs, workshop.dialogues, config)["test"].to_list() == expected.to_list()


def test_the_builder_notices_a_changed_file_and_streams(tmp_path):
    for word in ("first", "second"):
        write_lines(tmp_path / "in.jsonl", make_distinct_records(word))
        assert build_pairs(DialoguePairs, tmp_path)["train"][0]["dialogue_a"][0].startswith(word)
    assert next(iter(DialoguePairs(config_name="ui", data_dir=tmp_path).as_streaming_dataset("test")))["label"] == 0


def test_the_dailydialog_builder_keeps_its_splits_and_long_dialogues(tmp_path):
    for split in ("train", "test"):
        with zipfile.ZipFile(tmp_path / f"{split}.zip", "w") as archive:
            long = " __eou__ ".join(orders()[0]["utterances"])
            archive.writestr(f"{split}/dialogues_{split}.txt", f"Hi . __eou__ Bye . __eou__\n{long} __eou__\n")
            archive.writestr(f"{split}/dialogues_act_{split}.txt", "1 1 \n2 2 3 4 1 \n")
    pairs = build_pairs(DailyDialogPairs, tmp_path)
    assert list(pairs) == ["train", "test"]
    assert set(pairs["test"]["dialogue_id"]) == {"test-2"}
    assert pairs["test"][0]["acts_a"] == ["question", "question", "directive", "commissive", "inform"]


def test_the_switchboard_builder_moves_whole_turns(tmp_path):
    (tmp_path / "sw_1.utt.csv").write_text("act_tag,caller,text\nsd,A,One. /\nsd,A,Two. /\nb,B,Right. /\n")
    assert build_pairs(SwitchboardPairs, tmp_path)["train"][0]["dialogue_b"] == ["Right.", "One.", "Two."]


def test_dataset_scripts_imports_neither_torch_nor_the_model():
    code = (
        "import sys, dataset_scripts.perturbed.folder, dataset_scripts.outputs;"
        "print({'torch', 'modeling_dicoh'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
