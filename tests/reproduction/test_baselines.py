import math

import numpy as np
import pytest

from dataset_scripts.messages import Turn
from dataset_scripts.objects import as_dialogues
from dataset_scripts.perturbed.pairs import PairGroup, make_pair_groups
from modeling_dicoh.reproduction.coherence.acts import measure_act_f1, train_svm_bow
from modeling_dicoh.reproduction.coherence.baselines import (
    CoSim,
    SvmRanker,
    count_act_bigrams,
    credit_ranker,
    draw_random_credits,
)
from modeling_dicoh.reproduction.coherence.entity_grid import (
    compute_eagrid_features,
    count_role_transitions,
    find_entity_roles,
)
from modeling_dicoh.tokenization.glove import build_tokenizer

from chats import orders

ORDERS = list(as_dialogues(orders()))


def make_turns(*texts):
    return tuple(map(Turn, texts))


def test_cosim_is_the_mean_cosine_of_neighbours_without_stop_words():
    tokenizer = build_tokenizer(["tea", "milk", "do", "n't", "?"])
    vectors = np.array([[0, 0]] * 3 + [[1, 0], [0, 1], [5, 7], [3, 1], [9, 2]])
    cosim = CoSim(tokenizer, vectors, ["don't"])
    dialogue = make_turns("Tea?", "Don't! Milk, tea", "milk", "do")
    assert cosim([dialogue]) == pytest.approx([(2 / math.sqrt(2) + 0) / 3])
    assert credit_ranker(cosim, [PairGroup("a", dialogue, [dialogue[::-1]])])[0].tolist() == [0.5]


def test_act_bigrams_are_shares():
    acts = [Turn("", act=act) for act in ("ask", "tell", "ask", "tell", None)]
    assert count_act_bigrams(acts) == {"ask > tell": 0.5, "tell > ask": 0.25, "tell > None": 0.25}


def test_role_transitions_count_every_column_of_the_grid():
    # tea: S O -, milk: - X X
    shares = count_role_transitions([{"tea": "S"}, {"tea": "O", "milk": "X"}, {"milk": "X"}])
    assert len(shares) == 16
    assert {move: share for move, share in shares.items() if share} == dict.fromkeys(["SO", "O-", "-X", "XX"], 0.25)
    assert count_role_transitions([{"tea": "S"}, {}, {}])["--"] == 0.5
    assert not any(count_role_transitions([{}, {}]).values())


def test_an_entity_gets_its_best_role(spacy_model):
    texts = ["The waiter brought soup to the table.", "Near the dog, the dog barked.", "Yes."]
    roles = find_entity_roles(texts)
    assert roles == [{"waiter": "S", "soup": "O", "table": "X"}, {"dog": "S"}, {}]
    assert len(compute_eagrid_features(dict(zip(texts, roles, strict=True)), make_turns(*texts))) == 16 + 1


def test_the_svm_ranks_by_what_it_learned():
    train, validation, test = (list(make_pair_groups(ORDERS[start::3], "uo")) for start in range(3))
    credits = np.concatenate(credit_ranker(SvmRanker(count_act_bigrams, train, validation), test))
    expected = []
    for group in test:
        for perturbed in group.perturbed:
            is_tie = count_act_bigrams(perturbed) == count_act_bigrams(group.original)
            expected.append(0.5 if is_tie else 1.0)
    assert credits.tolist() == expected


def test_the_random_ranker_is_a_seeded_coin():
    groups = list(make_pair_groups(ORDERS, "uo"))
    first, again, other = (np.concatenate(draw_random_credits(groups, [seed])) for seed in (0, 0, 1))
    assert first.tolist() == again.tolist() != other.tolist()
    assert first.mean() == pytest.approx(0.5, abs=0.05)


def test_act_f1_is_weighted_by_support_and_skips_unlabelled_turns():
    original = tuple(Turn("", act=act) for act in ("a", "a", "a", "b", None))
    # F1 is 0.8 for a, which has three of the four labels, and 2/3 for b.
    assert measure_act_f1(lambda texts: ["a", "a", "b", "b"], [PairGroup("x", original, [])]) == pytest.approx(
        60 + 50 / 3
    )


def test_the_bag_of_words_sees_question_marks():
    original = (Turn("Tea?", act="ask"), Turn("Tea.", act="tell"))
    groups = [PairGroup("x", original, [original[::-1]])]
    predict = train_svm_bow(build_tokenizer(["tea", "?", "."]), groups, groups)
    assert list(predict(["Milk.", "Milk?"])) == ["tell", "ask"]
