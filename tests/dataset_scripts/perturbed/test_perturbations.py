from collections import Counter
from itertools import permutations
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dataset_scripts.dialogue import Dialogue, texts
from dataset_scripts.messages import Turn
from dataset_scripts.perturbed.pairs import make_pair_groups, make_pair_rows
from dataset_scripts.perturbed.perturbations import PERTURBATIONS, ReplacementPool, perturb
from dataset_scripts.splits import assign_splits

# Few texts, so that dialogues repeat themselves.
turns = st.lists(st.builds(Turn, st.sampled_from("abcdef"), st.sampled_from("AB"), st.sampled_from("qi")), max_size=9)
seeds = st.integers(0, 1000)
OTHER = ReplacementPool([[], [Turn(text, act="other") for text in "axyz"]]).without(0)


def make_distinct_turns(count):
    return [Turn(str(index)) for index in range(count)]


@pytest.mark.parametrize("kind", PERTURBATIONS)
@given(turns, seeds)
def test_perturbations_are_pure_seeded_distinct_and_never_the_original(kind, original, seed):
    before = list(original)
    found = perturb(original, kind, Random(seed), replacer=OTHER)
    assert original == before
    assert found == perturb(original, kind, Random(seed), replacer=OTHER)
    assert len({texts(perturbed) for perturbed in found} - {texts(original)}) == len(found) <= 20


@pytest.mark.parametrize("kind", ["uo", "ui", "euo"])
@given(turns, seeds)
def test_reordering_keeps_each_utterance_with_its_act(kind, original, seed):
    assert all(Counter(perturbed) == Counter(original) for perturbed in perturb(original, kind, Random(seed)))


@given(turns, seeds)
def test_ui_moves_one_utterance(original, seed):
    def remove_each(dialogue):
        return {(turn, (*dialogue[:index], *dialogue[index + 1 :])) for index, turn in enumerate(dialogue)}

    assert all(remove_each(perturbed) & remove_each(original) for perturbed in perturb(original, "ui", Random(seed)))


@given(turns, seeds)
def test_ur_replaces_one_utterance(original, seed):
    for perturbed in perturb(original, "ur", Random(seed), replacer=OTHER):
        assert [new.act for old, new in zip(original, perturbed, strict=True) if new != old] == ["other"]


@given(turns, seeds)
def test_euo_moves_one_speaker_among_their_own_places(original, seed):
    for perturbed in perturb(original, "euo", Random(seed)):
        assert [turn.speaker for turn in perturbed] == [turn.speaker for turn in original]
        assert len({old.speaker for old, new in zip(original, perturbed, strict=True) if new != old}) == 1


@pytest.mark.parametrize(
    ("kind", "length", "count"),
    [
        ("uo", 1, 0),
        ("uo", 3, 5),
        ("uo", 4, 20),
        ("ui", 4, 9),
        ("ui", 5, 16),
        ("ui", 6, 20),
        ("euo", 2, 0),
        ("euo", 5, 6),
    ],
)
def test_a_short_dialogue_gets_all_the_perturbations_that_it_has(kind, length, count):
    assert len(perturb(make_distinct_turns(length), kind, Random(0))) == count


def test_whole_turns_stay_together():
    original = [Turn("a1", "A"), Turn("a2", "A"), Turn("b", "B"), Turn("c", "A")]
    found = {" ".join(texts(perturbed)) for perturbed in perturb(original, "uo", Random(0), whole_turns=True)}
    assert found == {" ".join(order) for order in permutations(["a1 a2", "b", "c"])} - {"a1 a2 b c"}


def test_replacements_come_from_other_dialogues():
    dialogues = [Dialogue(name, (Turn(f"{name}1"), Turn(f"{name}2"))) for name in "abc"]
    for group in make_pair_groups(dialogues, "ur"):
        new = {turn.text[0] for perturbed in group.perturbed for turn in perturbed if turn not in group.original}
        assert new == set("abc") - {group.dialogue_id}
    assert not list(make_pair_groups(dialogues[:1], "ur"))


def test_each_pair_is_followed_by_its_mirror():
    (group,) = make_pair_groups([Dialogue(7, (Turn("x", act="q"), Turn("y")))], "uo")
    first = {"dialogue_a": ["x", "y"], "dialogue_b": ["y", "x"], "acts_a": ["q", None], "acts_b": [None, "q"]}
    second = {"dialogue_a": ["y", "x"], "dialogue_b": ["x", "y"], "acts_a": [None, "q"], "acts_b": ["q", None]}
    assert list(make_pair_rows(group)) == [
        {"dialogue_id": "7", **first, "label": 0},
        {"dialogue_id": "7", **second, "label": 1},
    ]


@pytest.mark.parametrize(("rule", "sizes"), [("hash", [172, 12, 16]), ("rank", [160, 20, 20])])
def test_splits_ignore_order_and_keep_copies_together(rule, sizes):
    dialogues = [Dialogue(index, (Turn(str(index % 100)),)) for index in range(200)]
    splits = assign_splits(dialogues, rule)
    assert [len(split) for split in splits.values()] == sizes
    assert sum(len({dialogue.turns for dialogue in split}) for split in splits.values()) == 100
    assert assign_splits(dialogues[::-1], rule)["test"] == splits["test"][::-1]
