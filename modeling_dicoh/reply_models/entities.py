"""Named entities as generic tags, so that a model cannot match a response to its context by a name alone."""

from collections.abc import Callable, Sequence

from .parsing import load_english, parse_texts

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
# The recognizer has an encoder of its own, so the rest of the pipeline can go.
UNUSED_STAGES = ("tok2vec", "tagger", "parser", "attribute_ruler", "lemmatizer")
Tagger = Callable[[Sequence[str]], Sequence[str]]


def tag_entities(texts: Sequence[str]) -> list[str]:
    """Replace each named entity with the tag of its kind."""
    tagged = []
    for document in parse_texts(load_english("entity tags", UNUSED_STAGES), texts):
        text = document.text
        for entity in reversed(document.ents):
            text = f"{text[: entity.start_char]} {TAG_OF_LABEL.get(entity.label_, NAME)} {text[entity.end_char :]}"
        tagged.append(text)
    return tagged
