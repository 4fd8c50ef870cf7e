import math

import numpy as np
import pytest

from dataset_scripts import InputError, read_dialogues
from dataset_scripts.dialogue import Dialogue, texts
from dataset_scripts.messages import Turn
from dataset_scripts.objects import as_dialogues
from modeling_dicoh import WeightingConfig
from modeling_dicoh.evaluation.recall import draw_candidates, recall_credits, tfidf_scores
from modeling_dicoh.reply_models import entities, parsing
from modeling_dicoh.reply_models.exchanges import cut_exchanges
from modeling_dicoh.reply_models.preprocessing import EncodedExchange, Preprocessor
from modeling_dicoh.reply_models.stored_weights import read_weights, rejoin_dialogues
from modeling_dicoh.tokenization.glove import build_tokenizer
from modeling_dicoh.training.recipe_files import load_recipe
from modeling_dicoh.training.reply_models.corpus import select_good_exchanges
from modeling_dicoh.training.reply_models.starting_point import build_vocabulary

TOKENIZER = build_tokenizer([*map(str, range(100)), "hello", "ann", "user", "yes", *entities.TAGS])
SUBTITLES = "1\n00:00:01,000 --> 00:00:02,000\nHello.\n\n2\n00:00:04,000 --> 00:00:05,000\nYes.\n- Ann.\n"


def make_scene(*lines):
    turns = []
    for line in lines:
        speaker, _, text = line.partition(": ")
        turns.append(Turn(text, speaker or None))
    return Dialogue(0, tuple(turns))


def make_preprocessor(**settings):
    return Preprocessor(TOKENIZER, WeightingConfig(**{"entity_tags": False} | settings))


def test_a_context_is_ten_utterances_and_a_response_up_to_five_of_one_turn():
    exchanges = list(cut_exchanges(make_scene(*(f"{'AB'[11 < number < 19]}: {number}" for number in range(20)))))
    assert [exchange.place for exchange in exchanges] == list(range(1, 20))
    assert texts(exchanges[11].context) == tuple(map(str, range(2, 12)))
    assert texts(exchanges[11].response) == ("12", "13", "14", "15", "16")
    assert texts(exchanges[16].response) == ("17", "18")
    assert [len(exchange.response) for exchange in cut_exchanges(make_scene(": 1", ": 2", ": 3"))] == [1, 1]


def test_the_end_of_a_context_and_the_beginning_of_a_response_are_read():
    numbers = list(map(str, range(100)))
    dialogue = make_scene(f": {' '.join(numbers)}", ": hello", f": {' '.join(numbers)}")
    exchange = make_preprocessor().encode(list(cut_exchanges(dialogue)))[1]
    assert TOKENIZER.convert_ids_to_tokens(list(exchange.context)) == [*numbers[-58:], "\n", "hello"]
    assert TOKENIZER.convert_ids_to_tokens(list(exchange.response)) == numbers[:30]


def test_the_pause_and_the_dash_come_from_subtitles(tmp_path):
    (tmp_path / "film.srt").write_text(SUBTITLES)
    (dialogue,) = read_dialogues(tmp_path / "film.srt")
    with_features = make_preprocessor(features=["pause", "dash"])
    assert [exchange.features for exchange in with_features.encode(list(cut_exchanges(dialogue)))] == [
        (math.log1p(2), 0),
        (0, 1),
    ]
    with pytest.raises(InputError, match="only in subtitles"):
        with_features.encode(list(cut_exchanges(make_scene("A: 1", "B: 2"))))


@pytest.mark.parametrize(
    ("lines", "kept"),
    [
        (["Ann: 1", "Bo: 2", "Bo: 3", "Ann: 4"], [1, 3]),
        (["Ann: 1", "Bo: 2", "Cy: 3", "Ann: 4"], [1]),
        (["Ann Lee: hello", "Bo: hello ANN", "Ann Lee: yes"], [2]),
        (["Ann: 1", "Bo: zyzzyva", "Ann: 3"], [2]),
        (["Ann: 1", f"Bo: {'1 ' * 40} zyzzyva"], []),
        (["Ann: 1", "Bo: __person__"], []),
        (["user: 1", "assistant: hello user"], [1]),
        ([": 1", ": 2"], []),
    ],
)
def test_the_heuristics(lines, kept):
    assert [exchange.place for exchange in select_good_exchanges([make_scene(*lines)], make_preprocessor())] == kept


def test_the_vocabulary_is_the_most_frequent_words_with_their_vectors(scorer):
    text = ["Tea, tea? Zyzzyvaq zyzzyvaq zyzzyvaq don't"]
    tokenizer, table = build_vocabulary(text, load_recipe("weighting", vocabulary_size=10), None)
    assert tokenizer.convert_ids_to_tokens([3, 4, 5, 6, 7]) == ["tea", ",", "?", "do", "n't"]
    assert len(table) == 13
    assert table[3].equal(scorer.model.get_input_embeddings().weight[scorer.tokenizer.vocab["tea"]])
    learned = build_vocabulary(text, load_recipe("weighting", word_vectors="random"), None).tokenizer
    assert learned.convert_ids_to_tokens([3, 4]) == ["zyzzyvaq", "tea"]


def test_entities_become_tags(spacy_model):
    (tagged,) = entities.tag_entities(["Mary Smith flew to Paris on Monday."])
    assert tagged.split() == ["__person__", "flew", "to", "__place__", "on", "__time__", "."]
    assert make_preprocessor(entity_tags=True).tokens(["Mary Smith"]) == {
        "Mary Smith": (TOKENIZER.vocab["__person__"],)
    }


def test_a_missing_spacy_model_is_named(monkeypatch):
    monkeypatch.setattr(parsing, "SPACY_MODEL", "no_such_model")
    parsing.load_english.cache_clear()
    with pytest.raises(InputError, match="python -m spacy download no_such_model"):
        entities.tag_entities(["Hello."])


def test_the_exchanges_of_a_dialogue_are_joined_again():
    rows = [
        {"dialogue_id": "a", "context": ["1"], "response": "2", "weight": 0.2},
        {"dialogue_id": "a", "context": ["1", "2", "3"], "response": "4", "weight": 0.4},
        {"dialogue_id": "a", "context": ["5"], "response": "6", "weight": 0.6},
    ]
    joined = [(texts(dialogue.turns), read_weights(dialogue)) for dialogue in rejoin_dialogues(as_dialogues(rows))]
    assert joined == [(("1", "2", "3", "4"), [None, 0.2, None, 0.4]), (("5", "6"), [None, 0.6])]


def test_candidates_are_the_true_response_and_others_that_differ():
    responses = [number % 12 for number in range(50)]
    candidates = draw_candidates(responses)
    assert candidates[:, 0].tolist() == list(range(50))
    assert {len({responses[index] for index in row}) for row in candidates} == {10}
    assert (candidates == draw_candidates(responses)).all()
    with pytest.raises(InputError, match="too few different"):
        draw_candidates(responses[:9])


def test_recall_counts_a_tie_as_chance():
    scores = np.array([[5, 9, 1, 1], [0, 0, 0, 0], [5, 9, 5, 1]])
    assert [recall_credits(scores, rank).tolist() for rank in (1, 2, 3)] == [[0, 0.25, 0], [1, 0.5, 0.5], [1, 0.75, 1]]


def test_tf_idf_is_the_cosine_with_rare_words_weighted_up():
    exchanges = [
        EncodedExchange((7, 8), (7,), (), 1),
        EncodedExchange((9,), (8,), (), 1),
        EncodedExchange((9,), (8, 9), (), 1),
    ]
    rare, common = math.log(4 / 2) + 1, math.log(4 / 3) + 1
    length = math.hypot(rare, common)
    scores = tfidf_scores(exchanges, exchanges, np.array([[0, 1], [1, 0], [2, 0]]))
    np.testing.assert_allclose(scores, [[rare / length, common / length], [0, 0], [rare / length, 0]])
