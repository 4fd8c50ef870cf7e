from collections import Counter
from random import Random

import pytest

from dataset_scripts.messages import Turn
from modeling_dicoh.training.coherence.corpus import Corpus
from modeling_dicoh.training.coherence.epochs import plan_epoch
from modeling_dicoh.training.coherence.wrong_replies import RelatedTexts, WrongReplyMaker
from modeling_dicoh.training.recipe import Recipe, WrongReplies

from chats import BROKEN, HOTEL


def make_turns(texts):
    return tuple(map(Turn, texts))


def test_an_epoch_covers_each_utterance_once_in_batches_of_one_corpus():
    corpora, expected = [], {}
    for name, passes in (("a", 1), ("b", 2)):
        dialogues = []
        for number in range(30):
            texts = [f"{name} {number} {place}" for place in range(2 + number)]
            dialogues.append(make_turns(texts))
            expected |= dict.fromkeys(texts, passes)
        corpora.append(Corpus(name, dialogues, {}))
    steps = plan_epoch(corpora, Recipe(window=(4, 8), dialogues_per_batch=5, corpus_passes={"b": 2}), 0)
    examples = [(step.corpus.name, example) for step in steps for example in step.examples]
    seen = Counter(turn.text for _, example in examples for turn in example.turns)
    assert seen == expected
    for name, example in examples:
        assert 2 <= len(example.turns) <= 9
        assert example.turns[0].text.startswith(name)
        assert example.opens == example.turns[0].text.endswith(" 0")


def draw_wrong_replies(dialogue, kind):
    corpus = [
        make_turns(dialogue),
        make_turns(["Hm. The breakfast club meets in the old library every week.", *BROKEN]),
    ]
    related = [RelatedTexts(corpus, statements=statements) for statements in (False, True)]
    maker = WrongReplyMaker(corpus[0], lambda _: Turn(BROKEN[0]), related[0], related[1:], Random(0))
    return {(place, text) for place, text, _ in maker.draw(WrongReplies(**{"random": 0, kind: 30}))}


@pytest.mark.parametrize("kind", WrongReplies.model_fields)
def test_a_wrong_reply_is_never_the_true_one(kind):
    found = draw_wrong_replies(HOTEL, kind)
    assert found
    assert all(place > 0 and text != HOTEL[place] for place, text in found)


def test_short_repeats_are_not_taught_as_breaks():
    assert not draw_wrong_replies(["Bye .", "Good bye !", "Yes , yes ."], "repeat")


def test_an_aside_is_one_sentence_that_shares_a_word():
    assert draw_wrong_replies(HOTEL, "aside") == {(3, "The breakfast club meets in the old library every week.")}
