"""Named entities as generic tags, so that a model cannot match a response to its context by a name alone."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from tqdm.auto import tqdm

from dataset_scripts.errors import InputError

PERSON, PLACE, ORGANIZATION, NUMBER, TIME, NAME = TAGS = tuple(
    f"__{kind}__" for kind in ("person", "place", "organization", "number", "time", "name")
)
TAG_OF_LABEL = {
    "PERSON": PERSON,
    "ORG": ORGANIZATION,
    **dict.fromkeys(("GPE", "LOC", "FAC"), PLACE),
    **dict.fromkeys(("CARDINAL", "ORDINAL", "QUANTITY", "MONEY", "PERCENT"), NUMBER),
    **dict.fromkeys(("DATE", "TIME"), TIME),
}
SPACY_MODEL = "en_core_web_sm"
TEXTS_AT_ONCE = 5000
Tagger = Callable[[Sequence[str]], Sequence[str]]


@cache
def _recognizer() -> Any:
    try:
        import spacy

        # The recognizer has an encoder of its own, so the rest of the pipeline can go.
        return spacy.load(SPACY_MODEL, exclude=["tok2vec", "tagger", "parser", "attribute_ruler", "lemmatizer"])
    except (ImportError, OSError) as error:
        raise InputError(
            'entity tags need spaCy and its English model. Run pip install ".[spacy]" in the clone, '
            f"then python -m spacy download {SPACY_MODEL}."
        ) from error


def tag_entities(texts: Sequence[str]) -> list[str]:
    """Replace each named entity with the tag of its kind."""
    recognizer = _recognizer()
    recognizer.max_length = max([recognizer.max_length, *map(len, texts)])
    tagged = []
    with recognizer.memory_zone():  # Otherwise spaCy keeps every word that it has ever seen.
        # Lone surrogates, from JSON escapes, cannot be hashed.
        for document in recognizer.pipe(text.encode("utf-8", "replace").decode() for text in texts):
            text = document.text
            for entity in reversed(document.ents):
                text = f"{text[: entity.start_char]} {TAG_OF_LABEL.get(entity.label_, NAME)} {text[entity.end_char :]}"
            tagged.append(text)
    return tagged


class RememberedTags:
    """A tagger that parses each distinct utterance once."""

    def __init__(self) -> None:
        self.tagged: dict[str, str] = {}

    def __call__(self, texts: Sequence[str]) -> list[str]:
        new = [text for text in dict.fromkeys(texts) if text not in self.tagged]
        for start in tqdm(range(0, len(new), TEXTS_AT_ONCE), "tagging", leave=False, disable=None if new else True):
            chunk = new[start : start + TEXTS_AT_ONCE]
            self.remember(dict(zip(chunk, tag_entities(chunk), strict=True)))
        return [self.tagged[text] for text in texts]

    def remember(self, tagged: dict[str, str]) -> None:
        self.tagged |= tagged
