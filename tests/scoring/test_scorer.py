import math
import pickle
import shutil
import subprocess
import sys

import datasets
import pandas
import pytest
import torch

from dataset_scripts import InputError
from modeling_dicoh import BatchScorer, PairScorer, Scorer
from modeling_dicoh.model.layers import BLOCK_ROWS
from modeling_dicoh.scoring import batching
from modeling_dicoh.scoring.result import NO_REPLY_BY_ROLE, TOO_SHORT, UNKNOWN_WORDS
from modeling_dicoh.storage.shipped import NAMES

from chats import BROKEN, GERMAN, HOTEL, ROOT, messages


@pytest.mark.parametrize("name", NAMES)
def test_each_shipped_checkpoint_prefers_the_true_order(load_shipped, name):
    true, shuffled = load_shipped(name).score([HOTEL, [HOTEL[i] for i in (3, 2, 0, 1)]])
    assert true.score > shuffled.score


def test_the_break_is_found(scorer):
    (result,) = scorer.score([BROKEN])
    assert result.weakest_turn == 3
    assert result.weakest_score < 0.1
    assert result.score == pytest.approx(math.prod(result.turn_scores) ** (1 / 5))


@pytest.mark.parametrize("name", ["accurate", "large", "multilingual"])
def test_the_checkpoints_on_an_encoder_find_it_too(load_shipped, name):
    broken, german = load_shipped(name).score([BROKEN, GERMAN])
    assert broken.weakest_turn == 3
    assert broken.weakest_score < 0.1
    assert german.warnings == ([] if name == "multilingual" else [UNKNOWN_WORDS])


@pytest.mark.parametrize(
    ("question", "answer", "stray"),
    [
        (*GERMAN, "Meine Schwester backt am liebsten Apfelkuchen."),
        ("请问，下一班去上海的火车几点开？", "下一班火车三点半开。", "我姐姐最喜欢做苹果蛋糕。"),
    ],
    ids=["German", "Chinese"],
)
def test_the_multilingual_checkpoint_tells_an_answer_from_a_stray_remark(load_shipped, question, answer, stray):
    true, wrong = load_shipped("multilingual").score([[question, answer], [question, stray]])
    assert wrong.turn_scores[1] < 0.1 < true.turn_scores[1]


def test_the_opening_is_never_the_weakest_turn(scorer):
    (result,) = scorer.score([["Yes, that one too, thanks.", "You're welcome. Anything else?"]])
    assert result.turn_scores[0] < result.turn_scores[1]
    assert result.weakest_turn == 1


@pytest.mark.parametrize(
    "chat",
    [
        ["I have to go now.", "OK, see you tomorrow.", "Bye.", "Bye."],
        ["Is this your bag?", "Yes.", "Did you pack it yourself?", "Yes."],
    ],
)
def test_repeats_that_people_make_are_no_breaks(scorer, chat):
    assert scorer.score([chat])[0].turn_scores[-1] > 0.3


def test_a_bot_that_loops_is_a_break(scorer):
    assert scorer.score([[*HOTEL[:3], HOTEL[1]]])[0].turn_scores[-1] < 0.1


def test_unscored_messages_keep_their_places(scorer):
    chat = messages(BROKEN)
    chat[2:2] = [{"role": "assistant", "content": None, "tool_calls": []}, {"role": "user", "content": " \u200b\n"}]
    plain, padded = scorer.score([BROKEN, [{"role": "system", "content": "Be kind."}, *chat]])
    assert padded.turn_scores == pytest.approx(
        [None, *plain.turn_scores[:2], None, None, *plain.turn_scores[2:]], abs=1e-5
    )
    assert padded.weakest_turn == 6


def test_a_newline_inside_a_message_is_no_turn(scorer):
    plain, folded = scorer.score([HOTEL, [text.replace(" ", "\n") for text in HOTEL]])
    assert folded.turn_scores == pytest.approx(plain.turn_scores, abs=1e-5)


def test_a_role_counts_only_that_side_s_replies(scorer):
    (everyone,) = scorer.score([messages(BROKEN)])
    (user,) = scorer.score([messages(BROKEN)], role="Human")
    assert user.turn_scores == everyone.turn_scores
    assert user.score == pytest.approx(math.sqrt(user.turn_scores[2] * user.turn_scores[4]))
    assert user.weakest_turn == 4
    assert scorer.score([BROKEN], role="assistant")[0].warnings == [NO_REPLY_BY_ROLE]


@pytest.mark.parametrize("model", ["scorer", "paper"])
def test_short_dialogues_have_no_score_and_shift_no_other(request, model):
    scorer = request.getfixturevalue(model)
    results = scorer.score([[], ["Hi."], ["", "Hi."], HOTEL, [" "]])
    assert [result.score for result in results] == pytest.approx(
        [None, None, None, scorer.score([HOTEL])[0].score, None], abs=1e-5
    )
    assert results[0].warnings == [TOO_SHORT]
    assert scorer.score([[]])[0].score is None


def test_the_paper_s_head_gives_only_a_score(paper):
    (result,) = paper.score([HOTEL])
    assert (result.turn_scores, result.weakest_turn) == (None, None)
    with pytest.raises(InputError, match="no role"):
        paper.score([HOTEL], role="assistant")


@pytest.mark.parametrize(
    "chat",
    [
        GERMAN,
        ["请问洗手间在哪里？", "在二楼。"],
        ["for (int i = 0; i < n; i++) { xs[i] = f(i); }", "def f(x):\n    return {k: v[0] for k, v in x.items()}"],
    ],
)
def test_unknown_words_get_a_warning(scorer, chat):
    assert [result.warnings for result in scorer.score([chat, HOTEL])] == [[UNKNOWN_WORDS], []]


def test_batching_changes_neither_order_nor_scores(scorer, monkeypatch):
    dialogues = [HOTEL, BROKEN, [], GERMAN, HOTEL[:2]] * 3
    together = scorer.score(dialogues)
    monkeypatch.setattr(batching, "BATCH_CHARACTERS", 1)
    apart = scorer.score(iter(dialogues))
    assert [result.id for result in apart] == list(range(15))
    assert [result.score for result in apart] == pytest.approx([result.score for result in together], abs=1e-5)


def test_long_input_is_scored_whole(scorer):
    answer = "Breakfast is served in the garden room. " * 750
    first, second, film = scorer.score([[HOTEL[2], answer + "Enjoy!"], [HOTEL[2], answer + "Penguins?"], HOTEL * 600])
    assert first.score != second.score
    assert len(film.turn_scores) == 2400
    assert film.turn_scores[:4] == pytest.approx(scorer.score([HOTEL])[0].turn_scores, abs=1e-5)


def test_a_lone_surrogate_is_scored(scorer):
    assert scorer.score([["Hi \ud83d", "Hello."]])[0].score > 0


@pytest.mark.parametrize("container", [datasets.Dataset.from_list, pandas.DataFrame, iter])
def test_any_iterable_of_records(scorer, container):
    (result,) = scorer.score(container([{"id": "a", "chat": messages(HOTEL)}]), column="chat")
    assert (result.id, result.score) == ("a", pytest.approx(scorer.score([HOTEL])[0].score))


@pytest.mark.parametrize("mistake", ["chats.jsonl", HOTEL, messages(HOTEL), {"messages": []}, [None], [[1.5, {}]]])
def test_a_wrong_shape_gets_a_message(scorer, mistake):
    with pytest.raises(InputError, match="dialogue"):
        scorer.score(mistake)


@pytest.mark.parametrize("name", ["config.json", "weights.safetensors", "tokenizer.json"])
def test_a_damaged_checkpoint_gets_a_message(trained, tmp_path, name):
    shutil.copytree(trained, tmp_path / "copy")
    (tmp_path / "copy" / name).write_bytes((trained / name).read_bytes()[:100])
    with pytest.raises(InputError, match="cannot be loaded"):
        Scorer.from_pretrained(tmp_path / "copy")


def test_a_large_batch_takes_other_kernels_and_gives_the_plain_model_s_scores(scorer, monkeypatch):
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "AVX512")
    dialogues = [[f"{text} {number}" for text in BROKEN] for number in range(BLOCK_ROWS // 2)]
    for dialogue, result in list(zip(dialogues, scorer.score(dialogues), strict=True))[::25]:
        with torch.no_grad(), torch.backends.mkldnn.flags(enabled=False):
            plain = scorer.model(**scorer.tokenizer("\n".join(dialogue), return_tensors="pt"))
        assert result.turn_scores == pytest.approx(plain.turn_scores[0].tolist(), abs=1e-4)
        assert result.turn_scores[:2] == pytest.approx(scorer.score([dialogue[:2]])[0].turn_scores, abs=1e-4)


IN_ANOTHER_PROCESS = """
import pickle, sys
scorers, weigher, batch_scorer, chat = pickle.load(sys.stdin.buffer)
found = [scorer.score([chat]) for scorer in scorers], weigher.weigh([chat]), batch_scorer({"utterances": [chat]})
pickle.dump(found, sys.stdout.buffer)
"""


def test_scorers_that_have_worked_can_go_to_another_process(scorer, trained_on_encoder):
    scorers = [scorer, Scorer.from_pretrained(trained_on_encoder)]
    weigher = PairScorer.from_pretrained(ROOT / "tests/formats/1/weighting")
    batch_scorer = BatchScorer(trained_on_encoder)
    expected = [each.score([HOTEL]) for each in scorers], weigher.weigh([HOTEL]), batch_scorer({"utterances": [HOTEL]})
    sent = pickle.dumps((scorers, weigher, batch_scorer, HOTEL))
    assert pickle.loads(subprocess.check_output([sys.executable, "-c", IN_ANOTHER_PROCESS], input=sent)) == expected


IN_A_FORK = """
import multiprocessing, sys, torch
import modeling_dicoh
torch.set_num_threads(2)
scorer = getattr(modeling_dicoh, sys.argv[1]).from_pretrained(sys.argv[2])
torch.ones(10**6).sum()  # Starts the pool of threads.

def work():
    torch.ones(10**6).sum()
    return len(list(scorer.stream([["Is it far?", "Ten minutes."]])))

with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.apply_async(work).get(timeout=60), torch.get_num_threads())
"""


@pytest.mark.parametrize(("kind", "model"), [("Scorer", "turn"), ("PairScorer", "weighting")])
def test_a_forked_process_does_not_hang(kind, model):
    command = [sys.executable, "-c", IN_A_FORK, kind, ROOT / "tests/formats/1" / model]
    assert subprocess.check_output(command).split() == [b"1", b"2"]
