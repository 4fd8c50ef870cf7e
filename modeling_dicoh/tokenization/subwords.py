"""Adapts a sentence encoder's tokenizer to take one utterance a line."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from tokenizers import AddedToken, Regex, Tokenizer, normalizers
from transformers import AutoTokenizer, PreTrainedTokenizerFast

from ..model.frozen_encoder import EncoderError
from ..model.tokenizer_files import CHAT_TEMPLATE
from .glove import NEWLINE, SPACED_CONTRACTION, make_mark_normalizers
from .lexicon import split_long_text


def build_subword_tokenizer(encoder_folder: Path, prefix: str = "") -> tuple[PreTrainedTokenizerFast, dict[str, Any]]:
    """Return a tokenizer that neither truncates nor adds marks, and the entries of ``DiCohConfig`` that describe it."""
    original = _load_original(encoder_folder)
    backend = Tokenizer.from_str(original.backend_tokenizer.to_str())
    backend.no_truncation()
    backend.no_padding()
    marked = backend.encode("the")
    word = [place for place, is_mark in enumerate(marked.special_tokens_mask) if not is_mark]
    prefix_ids = backend.encode(prefix.strip(), add_special_tokens=False).ids
    backend.post_processor = None
    backend.normalizer = normalizers.Sequence(
        [
            *make_mark_normalizers(),
            # Spaces that a corpus put in, as in "I ' m late .", are not the speaker's.
            normalizers.Replace(Regex(SPACED_CONTRACTION), "'"),
            normalizers.Replace(Regex(r"\s+(?=[.,!?;:]|n't\b)"), ""),
            normalizers.Replace(original.pad_token, " ".join(original.pad_token)),  # Typed, it must not become padding.
            normalizers.Strip(),
            *filter(None, [backend.normalizer]),
        ]
    )
    backend.add_tokens([AddedToken(NEWLINE, normalized=False)])
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=backend,
        pad_token=original.pad_token,
        unk_token=original.unk_token,
        split_special_tokens=True,
        model_input_names=["input_ids", "attention_mask"],
        chat_template=CHAT_TEMPLATE,
    )
    return tokenizer, {
        "vocab_size": len(tokenizer),
        "pad_token_id": tokenizer.pad_token_id,
        "unk_token_id": tokenizer.unk_token_id,
        "newline_token_id": backend.token_to_id(NEWLINE),
        "opening_token_ids": marked.ids[: word[0]] + prefix_ids,
        "closing_token_ids": marked.ids[word[-1] + 1 :],
        "commonest_token_id": marked.ids[word[0]],
    }


def _load_original(folder: Path) -> Any:
    problem = (
        f"{folder} holds no tokenizer with padding and unknown tokens. "
        "Name a sentence encoder; if its download was cut short, run this again with a network"
    )
    try:
        tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    except Exception as error:  # Each kind of tokenizer fails in its own way.
        raise EncoderError(problem) from error
    if (
        tokenizer.pad_token is None
        or tokenizer.unk_token is None
        or len(tokenizer) <= len(tokenizer.all_special_tokens)
    ):
        raise EncoderError(problem)
    return tokenizer


class SubwordLexicon:
    """Tokenizes many utterances at once, as ``Lexicon`` does for whole words."""

    def __init__(self, tokenizer: PreTrainedTokenizerFast) -> None:
        self._tokenizer = tokenizer

    def encode(self, utterances: Iterable[str]) -> list[tuple[int, ...]]:
        """Return the token ids of each utterance, at least one. A newline inside one is a space."""
        # Lone surrogates, from JSON escapes, are refused.
        lines = [" ".join(text.split()).encode("utf-8", "replace").decode() for text in utterances]
        parts = [split_long_text(line) or [""] for line in lines]
        rows = self._tokenize([first for first, *_ in parts])
        for ids, (_, *others) in zip(rows, parts, strict=True):
            for part in others:
                ids += self._tokenize([part])[0]
        return [tuple(ids or [self._tokenizer.unk_token_id]) for ids in rows]

    def _tokenize(self, lines: list[str]) -> list[list[int]]:
        return self._tokenizer(lines, return_attention_mask=False)["input_ids"]
