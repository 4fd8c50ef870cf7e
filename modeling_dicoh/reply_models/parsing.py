"""spaCy, which is an extra: loading its English model, and parsing each distinct utterance once."""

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
    try:
        import spacy

        return spacy.load(SPACY_MODEL, exclude=list(without))
    except (ImportError, OSError) as error:
        raise InputError(
            f'spaCy and its English model are needed for {needed_for}. Run pip install ".[spacy]" in the clone, '
            f"then python -m spacy download {SPACY_MODEL}."
        ) from error


def parse_texts(pipeline: Any, texts: Sequence[str]) -> Iterator[Any]:
    """The parsed texts. None may be used once the iteration has ended."""
    pipeline.max_length = max([pipeline.max_length, *map(len, texts)])
    with pipeline.memory_zone():  # Otherwise spaCy keeps every word that it has ever seen.
        # Lone surrogates, from JSON escapes, cannot be hashed.
        yield from pipeline.pipe(text.encode("utf-8", "replace").decode() for text in texts)


class RememberedParses(Generic[Parse]):
    def __init__(self, parse: Callable[[Sequence[str]], Sequence[Parse]]) -> None:
        self.parse = parse
        self.parsed: dict[str, Parse] = {}

    def __call__(self, texts: Sequence[str]) -> list[Parse]:
        new = [text for text in dict.fromkeys(texts) if text not in self.parsed]
        for start in tqdm(range(0, len(new), TEXTS_AT_ONCE), "parsing", leave=False, disable=None if new else True):
            chunk = new[start : start + TEXTS_AT_ONCE]
            self.remember(dict(zip(chunk, self.parse(chunk), strict=True)))
        return [self.parsed[text] for text in texts]

    def remember(self, parsed: dict[str, Parse]) -> None:
        self.parsed |= parsed
