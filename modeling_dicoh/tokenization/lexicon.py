"""Tokenizes many utterances quickly, with the same result as the tokenizer's."""

import re
from collections.abc import Iterable
from itertools import chain

from tokenizers import Tokenizer
from transformers import PreTrainedTokenizerFast

from .glove import SPACED_CONTRACTION, TOKEN

# A space separates tokens for good unless an apostrophe stands beside it, as in "I ' m". A piece keeps such spaces,
# written as newlines.
_APOSTROPHES = "'’‘ʼ`´＇ŉ"
_LOOSE_APOSTROPHE = re.compile(rf"[{_APOSTROPHES}](?:(?![A-Za-z])|(?<![A-Za-z].))")
# Printable ASCII is normalised and cut here, which is much faster than a call to the tokenizer.
_PLAIN = re.compile(r"[ -~]+")
_PLAIN_TOKEN = re.compile(TOKEN)
_CONTRACTION = re.compile(SPACED_CONTRACTION)
MAX_PIECES = 100_000
MAX_PIECE_CHARACTERS = 200  # A longer one is not remembered.
PART_CHARACTERS = 20_000
_BEFORE_MARK, _BETWEEN_WORDS = r"""(?=[.,;:!?()"。、，])""", r"(?<=[A-Za-z]) (?=[A-Za-z])"
_PART = re.compile(rf".{{1,{PART_CHARACTERS}}}(?:\Z|{_BEFORE_MARK}|{_BETWEEN_WORDS})|.{{{PART_CHARACTERS}}}", re.DOTALL)


def split_long_text(text: str) -> list[str]:
    """Cut a very long text into parts, each of which ends where a token does if it can.

    A tokenizer can need thousands of bytes for each character that it is given at once.
    """
    return _PART.findall(text)


def _split_into_pieces(text: str) -> list[str]:
    words = text.split()
    if (text.isascii() and "'" not in text and "`" not in text) or not _LOOSE_APOSTROPHE.search(text):
        return words
    line = " ".join(words)
    if not line.isprintable():  # An invisible character may stand between an apostrophe and its space.
        return [line]
    for mark in filter(line.__contains__, _APOSTROPHES):
        line = line.replace(f" {mark}", f"\n{mark}").replace(f"{mark} ", f"{mark}\n")
    return line.split(" ")


class _TokensOfPieces(dict[str, tuple[int, ...]]):
    """The token ids of each piece that has been looked up. When it is full, it starts again."""

    def __init__(self, tokenizer: PreTrainedTokenizerFast) -> None:
        self._backend: Tokenizer = tokenizer.backend_tokenizer
        self._backend.encode_special_tokens = True
        self._unknown = tokenizer.unk_token_id

    def __missing__(self, piece: str) -> tuple[int, ...]:
        if len(piece) > MAX_PIECE_CHARACTERS:
            return tuple(chain.from_iterable(map(self._tokenize, split_long_text(piece))))
        if len(self) >= MAX_PIECES:
            self.clear()
        self[piece] = tokens = self._tokenize(piece)
        return tokens

    def _tokenize(self, piece: str) -> tuple[int, ...]:
        if piece.isascii() and piece.isalnum():
            token = self._backend.token_to_id(piece.lower())
            return (self._unknown if token is None else token,)
        piece = piece.replace("\n", " ")
        if _PLAIN.fullmatch(straight := piece.replace("’", "'").replace("`", "'")):
            text = straight.lower()
            if "'" in text:
                text = _CONTRACTION.sub("'", text)
            ids = map(self._backend.token_to_id, _PLAIN_TOKEN.findall(text))
            return tuple([self._unknown if token is None else token for token in ids])
        # A call with padding or truncation leaves it switched on. Lone surrogates, from JSON escapes, are refused.
        self._backend.no_padding()
        self._backend.no_truncation()
        text = piece.encode("utf-8", "replace").decode()
        return tuple(self._backend.encode(text, add_special_tokens=False).ids)


class Lexicon:
    """Remembers the tokens of each space-separated piece of text.

    The tokenizer's normalisation costs more than the model does, and nearly every piece has been seen before.
    """

    def __init__(self, tokenizer: PreTrainedTokenizerFast) -> None:
        self._tokenizer = tokenizer
        self._tokens = _TokensOfPieces(tokenizer)

    def __reduce__(self) -> tuple[type, tuple[PreTrainedTokenizerFast]]:
        """Go to another process without the remembered pieces."""
        return type(self), (self._tokenizer,)

    def encode(self, utterances: Iterable[str]) -> list[tuple[int, ...]]:
        """Return the token ids of each utterance. A newline inside one is a space."""
        look_up = self._tokens.__getitem__
        return [tuple(chain.from_iterable(map(look_up, _split_into_pieces(text)))) for text in utterances]
