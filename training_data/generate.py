"""Let small language models take the assistant's part in training chats, and keep what they write.

    python training_data/generate.py DIR

It adds to `generated.jsonl.gz` after each batch, and goes on where it stopped.
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from modeling_dicoh.reproduction.weighting.language_models import continue_prompts

from sources import GENERATED, Record, read_chats, read_records, rebuild_chat, write_records

SMALL, LARGER = "HuggingFaceTB/SmolLM2-135M-Instruct", "HuggingFaceTB/SmolLM2-360M-Instruct"
CHATS_AT_ONCE = 48
MOST_CONTEXT_CHARACTERS = 900
TEMPERATURES = (0.01, 0.6, 1.0)  # Cold sampling loops, and hot sampling rambles.


class Job(NamedTuple):
    """A batch of chats for one model to go on with."""

    model: str
    corpus: str
    first_round: int  # The corpus's own replies are kept before this one, counted from zero.
    rounds: int
    new_tokens: int


JOBS = [
    Job(SMALL, "written", 0, 2, 150),
    Job(SMALL, "mt_bench_101", 0, 3, 130),
    Job(SMALL, "written", 1, 1, 170),
    Job(LARGER, "written", 0, 2, 130),
    Job(SMALL, "oasst1", 0, 2, 170),
    Job(SMALL, "written", 1, 1, 130),
    Job(SMALL, "taskmaster4", 0, 3, 70),
    Job(LARGER, "mt_bench_101", 1, 2, 130),
    Job(SMALL, "written", 0, 2, 200),
    Job(LARGER, "written", 1, 1, 160),
    *[Job(SMALL, "written", 1, 1, 200), Job(SMALL, "written", 1, 1, 140), Job(SMALL, "mt_bench_101", 1, 1, 200)] * 3,
    Job(SMALL, "written", 1, 1, 200),
    Job(SMALL, "written", 1, 1, 140),
]


def list_places(chat: Record, job: Job) -> list[int]:
    """Return the places of the replies that the model writes, or none if the chat does not suit the job."""
    messages = chat["messages"]
    roles = [message["role"] for message in messages]
    if chat["split"] == "test" or roles != ["user", "assistant"] * (len(roles) // 2):
        return []
    places = list(range(1, len(messages), 2))[job.first_round :][: job.rounds]
    given = [message for place, message in enumerate(messages[: max(places, default=0)]) if place not in places]
    is_short = sum(len(message["content"]) for message in given) <= MOST_CONTEXT_CHARACTERS
    return places if is_short and len(places) >= min(job.rounds, 2) else []


def write_replies(model: Any, tokenizer: Any, contexts: list[list[Record]], job: Job, temperature: float) -> list[str]:
    prompts = [tokenizer.apply_chat_template(chat, tokenize=False, add_generation_prompt=True) for chat in contexts]
    return [reply.text for reply in continue_prompts(model, tokenizer, prompts, job.new_tokens, temperature)]


def run_job(data: Path, number: int, job: Job) -> Iterator[Record]:
    chats = [chat for chat in read_chats(data, job.corpus).values() if list_places(chat, job)]
    chats = Random(number).sample(chats, CHATS_AT_ONCE)
    tokenizer = AutoTokenizer.from_pretrained(job.model)
    model = AutoModelForCausalLM.from_pretrained(job.model, dtype=torch.bfloat16)
    torch.manual_seed(number)
    temperature = TEMPERATURES[number % len(TEMPERATURES)]

    records = []
    for index, chat in enumerate(chats):
        source = {"corpus": job.corpus, "chat": chat["id"]}
        records.append({"id": f"generated/{number}/{index}", **source, "model": job.model, "replies": {}})
    for done in range(job.rounds):
        waiting, contexts = [], []
        for record, chat in zip(records, chats, strict=True):
            for place in list_places(chat, job)[done : done + 1]:
                waiting.append((record, str(place)))
                contexts.append(
                    rebuild_chat(data, record | {"replies": record["replies"] | {place: ""}})["messages"][:-1]
                )
        if contexts:
            replies = write_replies(model, tokenizer, contexts, job, temperature)
            for (record, place), reply in zip(waiting, replies, strict=True):
                record["replies"][place] = reply
    yield from records


def main(data: Path) -> None:
    records = read_records(GENERATED) if GENERATED.exists() else []
    for number in range(len(records) // CHATS_AT_ONCE, len(JOBS)):
        records += run_job(data, number, JOBS[number])
        write_records(GENERATED, records)
        print(f"Job {number + 1} of {len(JOBS)} is done.", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
