from functools import cache

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from dataset_scripts.messages import Turn
from modeling_dicoh import DiCohConfig, DiCohForCoherence
from modeling_dicoh.model.failure_signals import compare_with_tools, gather_evidence
from modeling_dicoh.model.form_signals import REPEATED_SIZES, FormSignals, encode_marks
from modeling_dicoh.model.packing import pack_turns
from modeling_dicoh.model.word_overlap import RECENT_TURNS

LETTERS = "   abcdef.<|'"  # A letter's id is its place here, after the three reserved ones.
text = st.text(LETTERS.strip(), min_size=1, max_size=24)
turn = st.builds(Turn, text, st.sampled_from([None, "Ann", "Bo", "Cy"]), tool_result=st.just("") | text)
dialogue = st.lists(turn, min_size=1, max_size=12)


def tokenize(texts):
    return [[LETTERS.index(letter) if letter in LETTERS else 1 for letter in text] for text in texts]


@cache
def make_model():
    torch.manual_seed(0)
    sizes = {"utterance_hidden_size": 4, "dialogue_hidden_size": 5, "turn_hidden_size": 16, "edge_words": 3}
    signals = {"mark_ids": encode_marks(tokenize, 1), "reason_labels": ["x", "y"]}
    return DiCohForCoherence(DiCohConfig(len(LETTERS), 6, head="turn", **sizes, **signals)).eval().requires_grad_(False)


def judge(*dialogues):
    """A row for each turn: its score, and its reasons' logits."""
    output = make_model().forward_packed(pack_turns(dialogues, tokenize))
    return torch.cat([output.turn_scores[:, None], output.reason_logits], dim=1)


@given(dialogue, st.lists(dialogue, max_size=4), st.lists(dialogue, max_size=2))
def test_signals_do_not_depend_on_batch_mates(turns, before, after):
    start = sum(map(len, before))
    torch.testing.assert_close(judge(*before, turns, *after)[start : start + len(turns)], judge(turns))


@given(dialogue, dialogue)
def test_signals_do_not_depend_on_later_turns(start, rest):
    torch.testing.assert_close(judge(start + rest)[: len(start)], judge(start))


@given(st.lists(text, min_size=1, max_size=8))
def test_two_who_take_turns_score_alike_whatever_they_are_called(texts):
    named = [Turn(text, ("assistant", "user")[place % 2]) for place, text in enumerate(texts)]
    torch.testing.assert_close(judge(named), judge(list(map(Turn, texts))))


def test_the_speaker_and_a_tool_result_change_a_score():
    question, answer = Turn("abc", "Ann"), Turn("def", "Bo")
    answers = (answer, answer._replace(speaker="Ann"), answer._replace(tool_result="fed"))
    assert len({judge([question, reply])[1, 0].item() for reply in answers}) == 3


@given(st.lists(dialogue, min_size=1, max_size=3))
def test_speaker_ids_give_forward_what_the_scorer_sees(dialogues):
    rows = []
    for turns in dialogues:
        lines = []
        for turn in turns:
            lines += [(turn.tool_result, -1), (turn.text, [None, "Cy", "Ann", "Bo"].index(turn.speaker))]
        rows.append([(token, speaker) for line, speaker in lines for token in (*tokenize([line])[0], 2)])
    padded = torch.nn.utils.rnn.pad_sequence(list(map(torch.tensor, rows)), batch_first=True)
    scores = make_model()(padded[..., 0], speaker_ids=padded[..., 1]).turn_scores
    torch.testing.assert_close(scores[~scores.isnan()], judge(*dialogues)[:, 0])


@given(st.lists(st.text("ab", min_size=1, max_size=60), min_size=1, max_size=4, unique=True))
def test_repeats_are_counted_as_a_set_counts_them(texts):
    forms = FormSignals(pack_turns([list(map(Turn, texts))], tokenize), make_model().config).measure()
    for index, size in enumerate(REPEATED_SIZES):
        runs = [[text[start : start + size] for start in range(len(text) - size + 1)] for text in texts]
        counts = (2 * forms[:, 2 + 3 * index]).expm1().round()
        assert counts.tolist() == [len(found) - len(set(found)) for found in runs]


def test_the_middle_of_a_long_turn_reaches_the_signals_and_not_the_bilstm():
    texts = ["abc" + middle + "de." for middle in ("fafb", "f<|b")]
    batch = pack_turns([[Turn("a"), Turn(text)] for text in texts], tokenize)
    utterances = make_model().encoder(batch)
    torch.testing.assert_close(utterances.vectors[1], utterances.vectors[2])
    assert (utterances.word_attention[1:11] > 0).tolist() == [True] * 3 + [False] * 4 + [True] * 3
    templates = FormSignals(batch, make_model().config).measure()[:, -2]
    assert (templates > 0).tolist() == [False, False, True]


def test_a_mark_is_not_found_across_two_utterances():
    batch = pack_turns([[Turn("a<"), Turn("|a")]], tokenize)
    assert not FormSignals(batch, make_model().config).measure()[:, -2].any()


@given(st.lists(st.lists(text, min_size=1, max_size=12), min_size=1, max_size=3))
def test_phrases_are_found_however_far_back(dialogues):
    batch, model = pack_turns([list(map(Turn, texts)) for texts in dialogues], tokenize), make_model()
    reading = model.head.read(model.encoder(batch), batch)
    turns = torch.arange(len(batch.turns))
    features = reading.evidence.phrases.features(batch.turns, turns, reading.earlier, reading.evidence.is_same_speaker)
    expected = []
    for texts in dialogues:
        phrases = [{f"  {text}"[end : end + 3] for end in range(len(text))} for text in texts]
        expected += [len(now & set().union(*phrases[:place])) / len(now) for place, now in enumerate(phrases)]
    assert (features[:, 2 * RECENT_TURNS] / 3).tolist() == pytest.approx(expected)


def test_a_tool_result_lasts_to_the_end_of_its_dialogue_and_no_further():
    with_tool = [Turn("a"), Turn("bcd", tool_result="cb"), Turn("e"), Turn("cf")]
    batch, model = pack_turns([with_tool, [Turn("a"), Turn("bc")]], tokenize), make_model()
    reading = model.head.read(model.encoder(batch), batch)
    evidence = gather_evidence(batch, model.config)
    features = compare_with_tools(evidence, reading.overlap, reading.topics, batch.turns, torch.arange(6))
    assert features[:, 0].expm1().round().tolist() == [0, 2, 0, 1, 0, 0]
    assert evidence.follows_tool.tolist() == [False, True, False, False, False, False]
