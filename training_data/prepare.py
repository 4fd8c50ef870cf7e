"""Write the corpora that `default`, `accurate`, `large` and `multilingual` are trained on.

python training_data/prepare.py DIR OUT
"""

import shutil
import sys
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from random import Random

from sources import (
    ANSWER_CORPORA,
    BEST_FIT,
    UNLABELLED_CORPORA,
    Record,
    read_chats,
    read_labels,
    read_records,
    read_unlabelled,
    write_records,
)

CHATS = (
    *("self_dialogue", "topical_chat", "multiwoz", "taskmaster4", "mt_bench_101"),
    *("star", "casino", "synthetic_persona_chat"),
)
# A frozen encoder's cost grows with the distinct text, so its head goes over this many dialogues of each, many times.
SAMPLE_SIZES = {
    "self_dialogue": 3600,
    "topical_chat": 200,
    "synthetic_persona_chat": 600,
    "multiwoz": 300,
    "star": 500,
    "casino": 200,
    "mt_bench_101": 500,
    "oasst1_pairs": 900,
    "mtrag": 120,
}
CHINESE_SAMPLE_SIZES = {"kdconv_zh": 250, "crosswoz_zh": 150}
HALVED = ("chatbots", "answers")  # A language model is slower still, so the reader gets half of each.


def add_labels(chats: Iterable[Record], labels: dict[str, Record]) -> list[Record]:
    """Return the chats that were labelled, with their ``turn_ratings`` and ``turn_reasons``."""
    labelled = []
    for chat in chats:
        if label := labels.get(chat["id"]):
            ratings = [None if fit is None else fit / BEST_FIT for fit in label["turn_fits"]]
            labelled.append(chat | {"turn_ratings": ratings, "turn_reasons": label["turn_reasons"]})
    return labelled


def rate_as_sound(chat: Record) -> Record:
    """Give the highest rating to each of the assistant's replies."""
    is_reply = [message["role"] == "assistant" and message["content"] for message in chat["messages"]]
    return chat | {"turn_ratings": [1.0 if flag else None for flag in is_reply]}


def list_weak_chats(chat: Record) -> Iterator[Record]:
    """Yield a written chat up to each of its weak replies, which take the place of sound ones."""
    for number, weak in enumerate(chat.get("weak_replies", ())):
        blank = [None] * weak["place"]
        yield {
            "id": f"{chat['id']}/weak/{number}",
            "messages": [*chat["messages"][: weak["place"]], {"role": "assistant", "content": weak["content"]}],
            "turn_ratings": [*blank, weak["fit"] / BEST_FIT],
            "turn_reasons": [*blank, weak["reasons"]],
            "split": chat["split"],
        }


def list_acts(data: Path) -> Iterator[Record]:
    """Yield the dialogues that have acts, each in the split of the chat that it was cut from."""
    for record in read_records(data / "labelled/acts.jsonl.gz"):
        corpus, chat_id = record["id"].split("/", 1)
        yield record | {"split": read_chats(data, corpus)[chat_id]["split"]}


def write_samples(sizes: dict[str, int], source: Path, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    for name, size in sizes.items():
        records = list(read_records(source / f"{name}.jsonl.gz"))
        write_records(folder / f"{name}.jsonl.gz", Random(name).sample(records, size))


def take_half(records: list[Record]) -> Iterator[Record]:
    """Yield every other chat of the training split, and of the validation split."""
    for split in ("train", "validation"):
        yield from [record for record in records if record["split"] == split][::2]


def main(data: Path, output: Path) -> None:
    chats, rated = output / "chats", output / "rated"
    for folder in (chats, rated):
        folder.mkdir(parents=True, exist_ok=True)
    for path in (*(f"chat/{name}.jsonl.gz" for name in CHATS), "films/plays.zip"):
        shutil.copyfile(data / path, chats / Path(path).name)
    write_records(chats / "acts.jsonl.gz", list_acts(data))
    for name in ANSWER_CORPORA:
        write_records(chats / f"{name}.jsonl.gz", read_chats(data, name).values())
    written = read_chats(data, "written").values()
    write_records(chats / "written.jsonl.gz", map(rate_as_sound, written))
    write_samples(SAMPLE_SIZES, chats, output / "samples")
    write_samples(CHINESE_SAMPLE_SIZES, data / "chat", output / "chinese")

    write_records(rated / "weak.jsonl.gz", chain.from_iterable(map(list_weak_chats, written)))
    for name in ("dbdc3", "chatbots", "answers"):
        shutil.copyfile(data / f"labelled/{name}.jsonl.gz", rated / f"{name}.jsonl.gz")
    labels = read_labels()
    for name in UNLABELLED_CORPORA:
        if labelled := add_labels(read_unlabelled(data, name), labels):
            write_records(rated / f"{name.replace('unlabelled', 'more')}.jsonl.gz", labelled)
    (output / "halves").mkdir(exist_ok=True)
    for name in HALVED:
        write_records(output / f"halves/{name}.jsonl.gz", take_half(read_records(rated / f"{name}.jsonl.gz")))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
