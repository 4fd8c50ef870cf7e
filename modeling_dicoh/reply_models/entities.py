"""Replaces named entities with generic tags, so that a model cannot match a response by a name alone."""

from collections.abc import Callable, Sequence

from .parsing import load_english, parse_texts

TAGS = ("__person__", "__place__", "__organization__", "__number__", "__time__", "__name__")
PERSON, PLACE, ORGANIZATION, NUMBER, TIME, NAME = TAGS
TAG_OF_LABEL = {
    "PERSON": PERSON,
    "ORG": ORGANIZATION,
    **dict.fromkeys(("GPE", "LOC", "FAC"), PLACE),
    **dict.fromkeys(("CARDINAL", "ORDINAL", "QUANTITY", "MONEY", "PERCENT"), NUMBER),
    **dict.fromkeys(("DATE", "TIME"), TIME),
}
# The recognizer has a separate encoder, so it needs none of these stages.
UNUSED_STAGES = ("tok2vec", "tagger", "parser", "attribute_ruler", "lemmatizer")
Tagger = Callable[[Sequence[str]], Sequence[str]]


def tag_entities(texts: Sequence[str]) -> list[str]:
    """Replace each named entity with the tag of its kind."""
    tagged = []
    for document in parse_texts(load_english("entity tags", UNUSED_STAGES), texts):
        text = document.text
        for entity in reversed(document.ents):  # From the end, so that the earlier offsets stay right.
            tag = TAG_OF_LABEL.get(entity.label_, NAME)
            text = f"{text[: entity.start_char]} {tag} {text[entity.end_char :]}"
        tagged.append(text)
    return tagged
