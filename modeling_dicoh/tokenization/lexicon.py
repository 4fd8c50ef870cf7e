"""Tokenizes many utterances quickly, with the same result as the tokenizer's."""

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import chain

from tokenizers import Tokenizer
from transformers import PreTrainedTokenizerFast

# A space separates tokens for good unless an apostrophe stands beside it, as in "I ' m". A piece keeps such spaces.
_APOSTROPHES = "'’‘ʼ`´＇ŉ"
_LOOSE_APOSTROPHE = re.compile(rf"[{_APOSTROPHES}](?:(?![A-Za-z])|(?<![A-Za-z].))")
_PIECE = re.compile(rf"(?:\S|(?<=[{_APOSTROPHES}]) | (?=[{_APOSTROPHES}]))+")
# Printable ASCII without an apostrophe needs no normalisation but lower case.
_PLAIN = re.compile(r"[!-&(-_a-~]+")
_PLAIN_TOKEN = re.compile(r"\w+|.")
MAX_PIECES = 50_000


def _split_into_pieces(text: str) -> list[str]:
    words = text.split()
    if not _LOOSE_APOSTROPHE.search(text):
        return words
    line = " ".join(words)
    # An invisible character may stand between an apostrophe and its space.
    return _PIECE.findall(line) if line.isprintable() else [line]


class Lexicon:
    """Remembers the tokens of each space-separated piece of text.

    The tokenizer's normalisation costs more than the model does, and nearly every piece has been seen before.
    """

    def __init__(self, tokenizer: PreTrainedTokenizerFast) -> None:
        self._tokenizer = tokenizer
        self._backend: Tokenizer = tokenizer.backend_tokenizer
        self._backend.encode_special_tokens = True
        self._tokens = lru_cache(MAX_PIECES)(self._tokenize)
        self._unknown = tokenizer.unk_token_id

    def __reduce__(self) -> tuple[type, tuple[PreTrainedTokenizerFast]]:
        """Go to another process without the remembered pieces, whose cache cannot be pickled."""
        return type(self), (self._tokenizer,)

    def encode(self, utterances: Iterable[str]) -> list[tuple[int, ...]]:
        """Return the token ids of each utterance. A newline inside one is a space."""
        return [tuple(chain.from_iterable(map(self._tokens, _split_into_pieces(text)))) for text in utterances]

    def _tokenize(self, piece: str) -> tuple[int, ...]:
        if _PLAIN.fullmatch(piece):
            ids = map(self._backend.token_to_id, _PLAIN_TOKEN.findall(piece.lower()))
            return tuple(self._unknown if token is None else token for token in ids)
        # A call with padding or truncation leaves it switched on. Lone surrogates, from JSON escapes, are refused.
        self._backend.no_padding()
        self._backend.no_truncation()
        return tuple(self._backend.encode(piece.encode("utf-8", "replace").decode(), add_special_tokens=False).ids)
