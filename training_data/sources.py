"""Reads the public corpora and this folder's files, and gives every chat its split."""

import gzip
import json
import re
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from dataset_scripts.objects import as_dialogues
from dataset_scripts.splits import assign_splits, text_digest
from modeling_dicoh.reproduction.weighting.answers.prompts import RESERVED

HERE = Path(__file__).parent
WRITTEN, GENERATED, RETRIEVED = (HERE / f"{name}.jsonl.gz" for name in ("written", "generated", "retrieved"))
LABELS = HERE / "labels.jsonl.gz"
ANSWER_CORPORA = ("oasst1", "oasst1_pairs", "mtrag")
UNLABELLED_CORPORA = ("generated", "unlabelled_chatbots", "unlabelled_answers", "retrieved")
BEST_FIT = 4
CONTEXT_MESSAGES = 3  # A retrieved reply is labelled, and learnt, after this many.
Record = dict[str, Any]


class Place(NamedTuple):
    """Where a reply stands in the public corpora."""

    corpus: str
    chat: str
    turn: int


def read_records(path: Path) -> list[Record]:
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def write_records(path: Path, records: Iterable[Record]) -> None:
    """Replace a file whole. The same records always give the same bytes."""
    text = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)
    partial = path.with_suffix(".partial")
    partial.write_bytes(gzip.compress(text.encode(), mtime=0))
    partial.replace(path)


def read_labels() -> dict[str, Record]:
    """Return the labels of each chat by its id."""
    return {label["id"]: label for label in read_records(LABELS)} if LABELS.exists() else {}


def normalize_prompt(text: str) -> str:
    return " ".join(re.findall(r"\w+", text.casefold()))


def to_chat(record: Record) -> Record:
    """Return a corpus's record with its utterances as chat messages."""
    pairs = zip(record["speakers"], record["utterances"], strict=True)
    return {"id": record["id"], "messages": [{"role": role, "content": text} for role, text in pairs]}


@cache
def read_reserved_prompts(data: Path) -> frozenset[str]:
    """Return the prompts that no shipped checkpoint may see."""
    ids = set(RESERVED.read_text().split())
    pairs = read_records(data / "chat/oasst1_pairs.jsonl.gz")
    return frozenset(normalize_prompt(pair["utterances"][0]) for pair in pairs if pair["id"] in ids)


@cache
def _read_known_splits(data: Path) -> dict[str, str]:
    answers = read_records(data / "labelled/answers.jsonl.gz")
    return {normalize_prompt(answer["utterances"][0]): answer["split"] for answer in answers}


def split_by_opening(data: Path, chats: Iterable[Record]) -> list[Record]:
    """Give chats that open alike the same split in every corpus, and leave out those with a reserved prompt."""
    reserved, known = read_reserved_prompts(data), _read_known_splits(data)
    kept = []
    for chat in chats:
        texts = [normalize_prompt(message["content"] or "") for message in chat["messages"]]
        if reserved.isdisjoint(texts):
            tenth = int(text_digest(texts[:1]), 16) % 10
            split = known.get(texts[0]) or {0: "validation", 1: "test"}.get(tenth, "train")
            kept.append(chat | {"split": split})
    return kept


@cache
def read_chats(data: Path, corpus: str) -> dict[str, Record]:
    """Return a corpus's chats by id, each with ``messages`` and its ``split``."""
    if corpus == "written":
        chats = split_by_opening(data, read_records(WRITTEN))
    elif corpus == "unlabelled_answers":
        chats = split_by_opening(data, map(to_chat, read_records(data / "unlabelled/answers.jsonl.gz")))
    elif corpus in ("dbdc3", "chatbots"):
        records = read_records(data / f"labelled/{corpus}.jsonl.gz")
        chats = [to_chat(record) | {"split": record["split"]} for record in records]
    elif corpus in ANSWER_CORPORA:
        chats = split_by_opening(data, map(to_chat, read_records(data / f"chat/{corpus}.jsonl.gz")))
    else:
        name = "unlabelled/chatbots" if corpus == "unlabelled_chatbots" else f"chat/{corpus}"
        records, split_of = read_records(data / f"{name}.jsonl.gz"), {}
        for split, dialogues in assign_splits(as_dialogues(records)).items():  # As `dicoh train` divides them.
            split_of |= {dialogue.id: split for dialogue in dialogues}
        chats = [to_chat(record) | {"split": split_of[record["id"]]} for record in records]
    return {chat["id"]: chat for chat in chats}


def rebuild_chat(data: Path, generated: Record) -> Record:
    """Return the chat in which a small model's replies take the place of a corpus's."""
    source = read_chats(data, generated["corpus"])[generated["chat"]]
    replies = {int(place): text for place, text in generated["replies"].items()}
    messages = []
    for place, message in enumerate(source["messages"][: max(replies) + 1]):
        messages.append({"role": "assistant", "content": replies[place]} if place in replies else message)
    return {"id": generated["id"], "messages": messages, "split": source["split"]}


def read_text(data: Path, place: Place, turns_back: int = 0) -> str:
    return read_chats(data, place.corpus)[place.chat]["messages"][place.turn - turns_back]["content"]


def join_reply(data: Path, context: Place, reply: Place) -> list[Record]:
    """Return the messages that lead up to one place, followed by the reply from another as the assistant's."""
    source = read_chats(data, context.corpus)[context.chat]["messages"]
    messages = []
    for message in source[: context.turn][-CONTEXT_MESSAGES:]:
        role = "assistant" if message["role"] == source[context.turn]["role"] else "user"
        messages.append({"role": role, "content": message["content"]})
    return [*messages, {"role": "assistant", "content": read_text(data, reply)}]


def list_retrieved_chats(data: Path) -> Iterator[Record]:
    """Yield a chat for each retrieved reply. Those of one context share a ``group`` and a split."""
    for record in read_records(RETRIEVED):
        context = Place(*record["context"])
        # All the text is from training splits, so this validation split shows only how well the labels are fitted.
        split = "train" if int(text_digest([context.chat]), 16) % 20 else "validation"
        for number, reply in enumerate(record["replies"]):
            messages = join_reply(data, context, Place(*reply))
            chat = {"id": f"{record['id']}/{number}", "messages": messages, "split": split}
            yield chat | {"group": record["id"], "rated_places": [len(messages) - 1]}


def read_unlabelled(data: Path, corpus: str) -> list[Record]:
    """Return the chats that are there to be labelled, each with the ``rated_places`` of its bot's replies."""
    if corpus == "retrieved":
        return list(list_retrieved_chats(data))
    chats = []
    if corpus == "generated":
        for record in read_records(GENERATED):
            chats.append(rebuild_chat(data, record) | {"rated_places": sorted(map(int, record["replies"]))})
        return chats
    for chat in read_chats(data, corpus).values():
        places = [place for place, message in enumerate(chat["messages"]) if place and message["role"] == "assistant"]
        if places and chat["split"] != "test":
            chats.append(chat | {"rated_places": places})
    return chats
