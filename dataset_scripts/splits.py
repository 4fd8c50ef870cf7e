"""Divides dialogues into train, validation and test splits.

The division depends on each dialogue's text alone. So every command agrees on it, whatever its seed or the order of
the input, and copies of a dialogue stay together.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from hashlib import sha256
from typing import Literal, NamedTuple

from .dialogue import Dialogue, texts

SPLITS = ("train", "validation", "test")
_SPLIT_NAMES = {name: name for name in SPLITS} | {"valid": "validation", "val": "validation", "dev": "validation"}
FEWEST_HELD_OUT = 2  # An utterance can only be replaced from another dialogue.

# By "hash", a dialogue keeps its split, and the shares are only near a tenth. By "rank" of the hashes they are
# exact, but the borders move as a corpus grows. Runs and checkpoints of format version 1 were made by rank.
SplitRule = Literal["hash", "rank"]


class TrainingSplit(NamedTuple):
    train: list[Dialogue]
    validation: list[Dialogue]
    too_short: int  # How many were left out.


def parse_split(name: object) -> str | None:
    """Return the split that a file name or a field's value stands for, if any."""
    return _SPLIT_NAMES.get(name.lower()) if isinstance(name, str) else None


def text_digest(utterances: Iterable[str]) -> str:
    return sha256("\0".join(utterances).encode("utf-8", "replace")).hexdigest()


def assign_half(key: Iterable[str]) -> str:
    """Halve a measured set by some of its text: ``validation`` is for choosing models, and ``test`` for reporting."""
    return "test" if int(text_digest(key), 16) % 2 else "validation"


def assign_splits(dialogues: Iterable[Dialogue], rule: SplitRule = "hash") -> dict[str, list[Dialogue]]:
    """Group dialogues by the split that they name, and divide those that name none 80/10/10."""
    splits: dict[str, list[Dialogue]] = {name: [] for name in SPLITS}
    unsplit = []
    for dialogue in dialogues:
        if dialogue.split:
            splits[dialogue.split].append(dialogue)
        else:
            unsplit.append(dialogue)
    for name, part in zip(SPLITS, hold_out(unsplit, 2, rule), strict=True):
        splits[name].extend(part)
    return splits


def split_for_training(dialogues: Iterable[Dialogue], min_utterances: int, rule: SplitRule) -> TrainingSplit:
    """Choose the dialogues to train and to validate on. The test split is set aside unseen.

    A corpus that has none to validate on takes a tenth of its training dialogues for that.
    """
    splits = assign_splits(dialogues, rule)
    train = [dialogue for dialogue in splits["train"] if len(dialogue.utterances) >= min_utterances]
    validation = [dialogue for dialogue in splits["validation"] if len(dialogue.utterances) >= min_utterances]
    too_short = len(splits["train"]) + len(splits["validation"]) - len(train) - len(validation)

    if not validation:
        train, validation = hold_out(train, 1, rule)
    return TrainingSplit(train, validation, too_short)


def hold_out(dialogues: Sequence[Dialogue], tenths: int, rule: SplitRule) -> list[list[Dialogue]]:
    """Set some tenths aside, and return the rest followed by each of them, all in input order."""
    digests = [text_digest(texts(dialogue.utterances)) for dialogue in dialogues]
    distinct = sorted(set(digests))
    fewest = min(FEWEST_HELD_OUT, len(distinct) // (tenths + 1))
    if rule == "hash":
        tenth_of = _assign_by_hash(distinct, tenths, fewest)
    else:
        size = max(round(len(distinct) / 10), fewest)
        tenth_of = {digest: rank // size for rank, digest in enumerate(distinct[: tenths * size])}

    rest: list[Dialogue] = []
    held_out: list[list[Dialogue]] = [[] for _ in range(tenths)]
    for digest, dialogue in zip(digests, dialogues, strict=True):
        tenth = tenth_of.get(digest, tenths)
        if tenth < tenths:
            held_out[tenth].append(dialogue)
        else:
            rest.append(dialogue)
    return [rest, *held_out]


def _assign_by_hash(sorted_digests: Sequence[str], tenths: int, fewest: int) -> dict[str, int]:
    """Give each digest the tenth of all possible digests that it lies in.

    In a tiny corpus, a held-out tenth with too few borrows the lowest of the rest. More dialogues only ever end such
    a loan, so one that was trained on is never held out later.
    """
    tenth_of = {digest: int(digest, 16) * 10 // 16 ** len(digest) for digest in sorted_digests}
    spare = [digest for digest in sorted_digests if tenth_of[digest] >= tenths][:-1]
    sizes = Counter(tenth_of.values())
    for tenth in range(tenths):
        missing = max(fewest - sizes[tenth], 0)
        tenth_of.update(dict.fromkeys(spare[:missing], tenth))
        spare = spare[missing:]
    return tenth_of
