from hypothesis import given
from hypothesis import strategies as st

from dataset_scripts.corpora import read_corpora
from dataset_scripts.dialogue import Dialogue
from dataset_scripts.messages import Turn
from dataset_scripts.splits import assign_splits

from chats import BROKEN, HOTEL, write_lines


def make_dialogues(texts):
    return [Dialogue(text, (Turn(text), Turn("Yes."))) for text in texts]


def split_by_id(dialogues):
    return {dialogue.id: name for name, split in assign_splits(dialogues).items() for dialogue in split}


@given(st.integers(0, 1000), st.integers(150, 300))
def test_a_dialogue_keeps_its_split_as_the_file_grows(first, earlier_count):
    dialogues = make_dialogues(map(str, range(first, first + 400)))
    assert split_by_id(dialogues[:earlier_count]).items() <= split_by_id(dialogues).items()


@given(st.integers(0, 1000), st.integers(8, 40))
def test_a_tiny_file_has_every_split_and_what_was_trained_on_is_never_held_out_later(first, earlier_count):
    dialogues = make_dialogues(map(str, range(first, first + earlier_count + 5)))
    earlier = assign_splits(dialogues[:earlier_count])
    assert min(len(earlier["validation"]), len(earlier["test"])) >= 2
    assert {split_by_id(dialogues)[dialogue.id] for dialogue in earlier["train"]} == {"train"}


def test_a_tenth_is_held_out_twice():
    splits = assign_splits(make_dialogues(map(str, range(10_000))))
    assert [round(len(split), -2) for split in splits.values()] == [8000, 1000, 1000]


def test_each_file_is_a_corpus_but_for_those_named_after_splits(tmp_path):
    names = ["bot.v1.jsonl", "bot.v2.jsonl", "a/log.jsonl", "b/log.jsonl", "set/train.jsonl", "set/test.jsonl"]
    for name in names:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        write_lines(tmp_path / name, [HOTEL, BROKEN])
    corpora = read_corpora([tmp_path / name for name in names])
    sizes = {name: len(dialogues) for name, dialogues in corpora.items()}
    assert sizes == {"bot.v1": 2, "bot.v2": 2, "log": 2, "log.2": 2, "set": 4}
