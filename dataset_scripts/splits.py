"""Train, validation and test splits, made by dialogue."""

from collections.abc import Iterable
from hashlib import sha256

from .dialogue import Dialogue, texts

SPLITS = ("train", "validation", "test")
_SPLIT_NAMES = {name: name for name in SPLITS} | {"valid": "validation", "val": "validation", "dev": "validation"}


def parse_split(name: object) -> str | None:
    """The split that a file name or a field's value stands for, if any."""
    return _SPLIT_NAMES.get(name.lower()) if isinstance(name, str) else None


def text_digest(utterances: Iterable[str]) -> str:
    return sha256("\0".join(utterances).encode("utf-8", "replace")).hexdigest()


def hold_out(dialogues: list[Dialogue], parts: int) -> list[list[Dialogue]]:
    """Set ``parts`` tenths aside, and return the rest followed by each of them, all in input order.

    The choice depends on the text alone. So every command agrees on it, whatever its seed or the order of the
    input, and copies of a dialogue stay together.
    """
    digests = [text_digest(texts(dialogue.utterances)) for dialogue in dialogues]
    distinct = sorted(set(digests))
    # Two dialogues a part where possible: an utterance can only be replaced from another dialogue.
    size = max(round(len(distinct) / 10), min(2, len(distinct) // (parts + 1)))
    part_of = {digest: 1 + rank // size for rank, digest in enumerate(distinct[: parts * size])}
    result: list[list[Dialogue]] = [[] for _ in range(parts + 1)]
    for digest, dialogue in zip(digests, dialogues, strict=True):
        result[part_of.get(digest, 0)].append(dialogue)
    return result


def assign_splits(dialogues: Iterable[Dialogue]) -> dict[str, list[Dialogue]]:
    """Group dialogues by their own split, and divide those that have none 80/10/10."""
    splits: dict[str, list[Dialogue]] = {name: [] for name in SPLITS}
    unsplit: list[Dialogue] = []
    for dialogue in dialogues:
        (splits[dialogue.split] if dialogue.split else unsplit).append(dialogue)
    for name, part in zip(SPLITS, hold_out(unsplit, parts=2), strict=True):
        splits[name].extend(part)
    return splits
