import gzip
import string

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from transformers import AutoTokenizer

from dataset_scripts import InputError
from modeling_dicoh import DEFAULT_CHECKPOINT
from modeling_dicoh.tokenization.glove import load_glove
from modeling_dicoh.tokenization.lexicon import Lexicon

from chats import messages


@pytest.fixture(scope="module")
def tokenizer():
    return AutoTokenizer.from_pretrained(DEFAULT_CHECKPOINT)


@pytest.mark.parametrize(
    ("spellings", "tokens"),
    [
        (["I ’ m late .", "I'm late.", "I ' m late.", "I 'm late .", "I’M LATE."], ["i", "'m", "late", "."]),
        (["don't", "do n't", "don ’ t", "do n ' t", "Don´t"], ["do", "n't"]),
        (["can't", "ca n't", "can ' t"], ["ca", "n't"]),
        (["late.Sorry", "late . Sorry", "late. sorry"], ["late", ".", "sorry"]),
        (["well…", "well...", "well . . ."], ["well", ".", ".", "."]),
        (["“so”", '" so "', '\ufeff"s\u200bo"'], ['"', "so", '"']),
    ],
)
def test_spellings_give_the_same_tokens(tokenizer, spellings, tokens):
    assert [tokenizer.tokenize(spelling) for spelling in spellings] == [tokens] * len(spellings)


def test_it_never_truncates(tokenizer):
    assert len(tokenizer("word " * 50_000, truncation=True)["input_ids"]) == 50_000


def test_typed_special_tokens_are_plain_text(tokenizer):
    assert tokenizer.tokenize("[PAD]") == ["[", "pad", "]"]


def test_the_chat_template_gives_one_spoken_message_a_line(tokenizer):
    chat = [{"role": "system", "content": "Be brief."}, *messages(["Two\nlines", "  ", "One"])]
    chat.append({"role": "assistant", "content": [{"type": "image"}, {"type": "text", "text": "A part"}]})
    assert tokenizer.apply_chat_template(chat, tokenize=False) == "Two lines\nOne\nA part"


PARTS = [
    "I",
    "do",
    "n",
    "t",
    "m",
    "ll",
    "'",
    "’",
    "´",
    " ",
    " ",
    "  ",
    "\n",
    "\t",
    ".",
    "…",
    "é",
    "\u200b",
    "\xa0",
    "\x1c",
    "3",
]


@settings(max_examples=1500)
@given(
    st.lists(st.sampled_from(PARTS), max_size=10).map("".join)
    | st.text(max_size=12)
    | st.text(string.printable, max_size=12)
)
@example("I \u200b' m")
@example("don’t,isn't;I'm(é)" * 3000)
@example("I \u200b' m late " * 3000)
def test_the_lexicon_agrees_with_the_tokenizer(tokenizer, text):
    assert Lexicon(tokenizer).encode([text]) == [tuple(tokenizer(" ".join(text.split()))["input_ids"])]


@pytest.mark.parametrize("name", ["vectors.txt", "vectors.txt.gz"])
def test_any_glove_file_gives_a_tokenizer(tmp_path, name):
    content = "\ufeff5 2\r\nThe 1 2\r\nthe 9 9\r\n. . . 3 4\r\ncat 0.5 -1e-1 \r\n\r\n[UNK] 7 7\r\n".encode()
    (tmp_path / name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
    tokenizer, table = load_glove(tmp_path / name)
    tokenizer.save_pretrained(tmp_path / "saved")
    ids = AutoTokenizer.from_pretrained(tmp_path / "saved")("the CAT purrs")["input_ids"]
    assert table[ids].flatten().tolist() == pytest.approx([1, 2, 0.5, -0.1, 0, 0], abs=1e-4)


@pytest.mark.parametrize("line", ["dog 1", "dog 1 x", "dog nan 1", "dog 1e9 1"])
def test_a_broken_glove_line_is_named(tmp_path, line):
    (tmp_path / "v.txt").write_text(f"cat 1 2\n{line}\n")
    with pytest.raises(InputError, match="line 2: expected a word and 2 numbers"):
        load_glove(tmp_path / "v.txt")
