"""Loads spaCy's English model, which is an optional dependency, and parses each distinct utterance once."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any, Generic, TypeVar

from tqdm.auto import tqdm

from dataset_scripts.errors import InputError

SPACY_MODEL = "en_core_web_sm"
TEXTS_AT_ONCE = 5000
Parse = TypeVar("Parse")


@cache
def load_english(needed_for: str, without: tuple[str, ...]) -> Any:
    """Load spaCy's English pipeline.

    Args:
        needed_for: What it is wanted for. The error names this if spaCy or the model is missing.
        without: The stages of the pipeline to leave out.
    """
    try:
        import spacy

        return spacy.load(SPACY_MODEL, exclude=list(without))
    except (ImportError, OSError) as error:
        raise InputError(
            f'spaCy and its English model are needed for {needed_for}. Run pip install ".[spacy]" in the clone, '
            f"then python -m spacy download {SPACY_MODEL}."
        ) from error


def parse_texts(pipeline: Any, texts: Sequence[str]) -> Iterator[Any]:
    """Yield the parse of each text. spaCy frees the parses when the iteration ends, so keep none of them."""
    pipeline.max_length = max([pipeline.max_length, *map(len, texts)])
    with pipeline.memory_zone():  # Otherwise spaCy keeps every word that it has ever seen.
        # Lone surrogates, from JSON escapes, cannot be hashed.
        yield from pipeline.pipe(text.encode("utf-8", "replace").decode() for text in texts)


class RememberedParses(Generic[Parse]):
    """Wraps a function that parses texts, so that no text is parsed twice."""

    def __init__(self, parse: Callable[[Sequence[str]], Sequence[Parse]]) -> None:
        self.parse = parse
        self.parsed: dict[str, Parse] = {}

    def __call__(self, texts: Sequence[str]) -> list[Parse]:
        new = [text for text in dict.fromkeys(texts) if text not in self.parsed]
        hide_progress = None if new else True  # With None, tqdm shows the bar only on a terminal.
        for start in tqdm(range(0, len(new), TEXTS_AT_ONCE), "parsing", leave=False, disable=hide_progress):
            chunk = new[start : start + TEXTS_AT_ONCE]
            self.remember(dict(zip(chunk, self.parse(chunk), strict=True)))
        return [self.parsed[text] for text in texts]

    def remember(self, parsed: dict[str, Parse]) -> None:
        """Keep new parses, by their text. A subclass may also store them."""
        self.parsed |= parsed
