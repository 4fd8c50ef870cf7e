"""Fast tokenization of many utterances, with the same result as the tokenizer's."""

import re
from collections.abc import Iterable, Sequence
from itertools import chain

from tokenizers import Tokenizer
from transformers import PreTrainedTokenizerFast

# A space separates tokens for good unless an apostrophe stands beside it, as in "I ' m". A piece keeps such spaces.
_APOSTROPHES = "'’‘ʼ`´＇ŉ"
_LOOSE_APOSTROPHE = re.compile(rf"[{_APOSTROPHES}](?:(?![A-Za-z])|(?<![A-Za-z].))")
_PIECE = re.compile(rf"(?:\S|(?<=[{_APOSTROPHES}]) | (?=[{_APOSTROPHES}]))+")
MAX_PIECES = 200_000


def _pieces(text: str) -> list[str]:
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
        self._backend: Tokenizer = tokenizer.backend_tokenizer
        self._backend.encode_special_tokens = True
        self._known: dict[str, list[int]] = {}

    def encode(self, utterances: Iterable[str]) -> list[list[int]]:
        """The token ids of each utterance. A newline inside one is a space."""
        pieces = list(map(_pieces, utterances))
        known = self._known if len(self._known) < MAX_PIECES else {}
        self._learn(known, list(set(chain.from_iterable(pieces)).difference(known)))
        self._known = known
        return [list(chain.from_iterable(map(known.__getitem__, own))) for own in pieces]

    def _learn(self, known: dict[str, list[int]], pieces: Sequence[str]) -> None:
        # The tokenizer refuses lone surrogates, which JSON escapes can produce.
        valid = [piece.encode("utf-8", "replace").decode() for piece in pieces]
        self._backend.no_padding()
        self._backend.no_truncation()
        encodings = self._backend.encode_batch_fast(valid, add_special_tokens=False)
        known.update(zip(pieces, (encoding.ids for encoding in encodings), strict=True))
