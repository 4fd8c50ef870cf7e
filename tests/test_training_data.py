"""The corpora that `training_data/prepare.py` writes hold nothing that a shipped checkpoint may not see."""

import gzip
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from modeling_dicoh.reproduction.weighting.answers.prompts import RESERVED

FOLDER = Path(__file__).parents[1] / "training_data"


def read_records(path):
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def list_texts(record):
    texts = record.get("utterances") or [message["content"] or "" for message in record["messages"]]
    return [" ".join(re.findall(r"\w+", text.casefold())) for text in texts]


@pytest.fixture(scope="module")
def corpora(data, tmp_path_factory):
    output = tmp_path_factory.mktemp("corpora")
    subprocess.run([sys.executable, FOLDER / "prepare.py", data, output], check=True)
    return {path.name.split(".")[0]: read_records(path) for path in output.glob("*/*.jsonl.gz")}


def test_no_corpus_has_a_reserved_prompt(data, corpora):
    ids = set(RESERVED.read_text().split())
    pairs = read_records(data / "chat/oasst1_pairs.jsonl.gz")
    reserved = {list_texts(pair)[0] for pair in pairs if pair["id"] in ids}
    assert len(reserved) == 1500
    for name, records in corpora.items():
        assert not [record["id"] for record in records if reserved.intersection(list_texts(record))], name


def test_retrieved_replies_and_their_contexts_are_from_training_splits(corpora):
    training_ids = {}
    for name in ("dbdc3", "chatbots"):
        training_ids[name] = {record["id"] for record in corpora[name] if record["split"] == "train"}
    places = []
    for record in read_records(FOLDER / "retrieved.jsonl.gz"):
        places += [place for place in (record["context"], *record["replies"]) if place[0] in training_ids]
    assert places
    assert all(chat in training_ids[corpus] for corpus, chat, _ in places)


def test_every_label_reaches_a_corpus(corpora):
    names = ("generated", "more_chatbots", "more_answers", "retrieved")
    labelled = [record for name in names for record in corpora[name]]
    assert len(labelled) == len(read_records(FOLDER / "labels.jsonl.gz"))
    assert all(len(record["turn_ratings"]) == len(record["messages"]) for record in labelled)
