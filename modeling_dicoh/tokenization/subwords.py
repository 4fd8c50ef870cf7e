"""A sentence encoder's tokenizer, made to take one utterance a line."""

from collections.abc import Iterable
from typing import Any

from tokenizers import AddedToken, Regex, Tokenizer, normalizers
from transformers import AutoTokenizer, PreTrainedTokenizerFast

from dataset_scripts.errors import InputError

from ..model.frozen_encoder import fetched
from .glove import CHAT_TEMPLATE, NEWLINE, SPACED_CONTRACTION, plain_marks


def build_subword_tokenizer(encoder: str) -> tuple[PreTrainedTokenizerFast, dict[str, Any]]:
    """A tokenizer that neither truncates nor adds marks, and the entries of ``DiCohConfig`` that describe it."""
    own = fetched(AutoTokenizer.from_pretrained, encoder)
    if own.pad_token is None or own.unk_token is None or len(own) <= len(own.all_special_tokens):
        raise InputError(f"{encoder}: it has no tokenizer with padding and unknown tokens. Name a sentence encoder.")
    backend = Tokenizer.from_str(own.backend_tokenizer.to_str())
    backend.no_truncation()
    backend.no_padding()
    marked = backend.encode("the")
    word = [place for place, is_mark in enumerate(marked.special_tokens_mask) if not is_mark]
    backend.post_processor = None
    backend.normalizer = normalizers.Sequence(
        [
            *plain_marks(),
            # Spaces that a corpus put in, as in "I ' m late .", are not the speaker's.
            normalizers.Replace(Regex(SPACED_CONTRACTION), "'"),
            normalizers.Replace(Regex(r"\s+(?=[.,!?;:]|n't\b)"), ""),
            normalizers.Replace(own.pad_token, " ".join(own.pad_token)),  # Typed, it must not become padding.
            normalizers.Strip(),
            *filter(None, [backend.normalizer]),
        ]
    )
    backend.add_tokens([AddedToken(NEWLINE, normalized=False)])
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=backend,
        pad_token=own.pad_token,
        unk_token=own.unk_token,
        split_special_tokens=True,
        model_input_names=["input_ids", "attention_mask"],
        chat_template=CHAT_TEMPLATE,
    )
    return tokenizer, {
        "vocab_size": len(tokenizer),
        "pad_token_id": tokenizer.pad_token_id,
        "unk_token_id": tokenizer.unk_token_id,
        "newline_token_id": backend.token_to_id(NEWLINE),
        "opening_token_ids": marked.ids[: word[0]],
        "closing_token_ids": marked.ids[word[-1] + 1 :],
        "commonest_token_id": marked.ids[word[0]],
    }


class SubwordLexicon:
    def __init__(self, tokenizer: PreTrainedTokenizerFast) -> None:
        self._tokenizer = tokenizer

    def encode(self, utterances: Iterable[str]) -> list[tuple[int, ...]]:
        """The token ids of each utterance, at least one. A newline inside one is a space."""
        # Lone surrogates, from JSON escapes, are refused.
        lines = [" ".join(text.split()).encode("utf-8", "replace").decode() for text in utterances]
        rows = self._tokenizer(lines, return_attention_mask=False)["input_ids"]
        return [tuple(ids or [self._tokenizer.unk_token_id]) for ids in rows]
