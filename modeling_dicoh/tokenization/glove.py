"""Builds a tokenizer and a table of word vectors from a GloVe text file."""

import gzip
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers
from transformers import PreTrainedTokenizerFast

from dataset_scripts.errors import InputError, first_line

from ..model.tokenizer_files import CHAT_TEMPLATE

PAD, UNK, NEWLINE = "[PAD]", "[UNK]", "\n"
RESERVED = (PAD, UNK, NEWLINE)
# GloVe splits contractions as the Penn Treebank does: "do", "n't"; "i", "'m". Any other mark is a token of its own,
# so spaces around punctuation never matter.
TOKEN = r"\n|n't\b|'(?:s|m|d|re|ve|ll)\b|\w+?(?=n't\b)|\w+|[^\s\x1c-\x1f]"
SPACED_CONTRACTION = r"(?<=\w)[^\S\n]*'[^\S\n]*(?=(?:s|m|d|t|re|ve|ll)\b)"


def make_mark_normalizers() -> list[normalizers.Normalizer]:
    """Return the steps that straighten quotes and remove invisible characters."""
    return [
        normalizers.Replace(Regex("[’‘ʼ`´]"), "'"),
        normalizers.Replace(Regex("[“”„]"), '"'),
        normalizers.Replace(Regex(r"\p{Cf}"), ""),
    ]


def build_tokenizer(words: Sequence[str]) -> PreTrainedTokenizerFast:
    """Build a word-level tokenizer that never truncates. ``words`` are distinct and lower-case, most frequent first.

    Example:
        >>> build_tokenizer(["i", "'m", "late", "."]).tokenize("I ’ m late .")
        ['i', "'m", 'late', '.']
    """
    backend = Tokenizer(models.WordLevel({word: index for index, word in enumerate([*RESERVED, *words])}, UNK))
    backend.normalizer = normalizers.Sequence(
        [
            *make_mark_normalizers(),
            normalizers.NFKC(),
            normalizers.Lowercase(),
            normalizers.Replace(Regex(SPACED_CONTRACTION), "'"),
        ]
    )
    backend.pre_tokenizer = pre_tokenizers.Split(Regex(TOKEN), behavior="removed", invert=True)
    return PreTrainedTokenizerFast(
        tokenizer_object=backend,
        pad_token=PAD,
        unk_token=UNK,
        split_special_tokens=True,  # Somebody who types "[PAD]" has said three tokens.
        model_input_names=["input_ids", "attention_mask"],
        chat_template=CHAT_TEMPLATE,
    )


def load_glove(path: str | os.PathLike[str]) -> tuple[PreTrainedTokenizerFast, torch.Tensor]:
    """Read a GloVe text file, gzipped or not, into a tokenizer and the vector of each of its tokens.

    Words are lower-cased; where that makes two alike, the first (more frequent) stays. Values are rounded to
    float16, in which they are stored. Padding, unknown words and the newline get zeros.
    """
    try:
        vectors = _read_vectors(Path(path))
    except (OSError, EOFError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or first_line(error)
        raise InputError(f"{path}: cannot be read ({cause}). Give a GloVe text file in UTF-8.") from error
    if not vectors:
        raise InputError(f"{path}: no word vectors in it. Give a GloVe text file: a word and its numbers on each line.")
    table = np.pad(np.stack(list(vectors.values())), ((len(RESERVED), 0), (0, 0)))
    return build_tokenizer(list(vectors)), torch.from_numpy(table).float()


def _read_vectors(path: Path) -> dict[str, np.ndarray]:
    vectors: dict[str, np.ndarray] = {}
    width = 0
    opener = gzip.open if path.suffix == ".gz" else open
    with opener(path, "rt", encoding="utf-8-sig") as lines:
        for number, line in enumerate(lines, start=1):
            line = line.rstrip().replace("\t", " ")
            # word2vec and fastText begin with the number of words and their width.
            is_header = number == 1 and line.count(" ") == 1 and line.replace(" ", "").isdigit()
            if not line or is_header:
                continue
            width = width or line.count(" ")
            word, *values = line.rsplit(" ", width)  # From the right: a few of GloVe's words contain spaces.
            try:
                with np.errstate(over="ignore"):
                    vector = np.array(values, dtype=np.float32).astype(np.float16)
            except ValueError:
                vector = np.empty(0, np.float16)
            if not width or len(vector) != width or not np.isfinite(vector).all():
                raise InputError(f"{path}, line {number}: expected a word and {width or 'its'} numbers. Mend the line.")
            vectors.setdefault(word.lower(), vector)
    return vectors
