"""Let a checkpoint rate every reply of some training chats, so that a smaller model can learn from it.

python training_data/teach.py DIR OUT --model large
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from random import Random

from modeling_dicoh import Scorer
from modeling_dicoh.storage.shipped import PRECISIONS
from modeling_dicoh.training.coherence.vector_cache import cache_vectors

from sources import Record, read_chats, write_records

# How many chats of each corpus are rated. A language model is too slow for all of them on a CPU.
SIZES = {
    "taught_bots": {"unlabelled_chatbots": 700},
    "taught_answers": {"unlabelled_answers": 150},
    "taught_chats": {"self_dialogue": 200, "multiwoz": 40, "taskmaster4": 100, "mt_bench_101": 40},
}


def rate_chats(scorer: Scorer, chats: list[Record]) -> Iterator[Record]:
    """Yield the chats with their turn scores as ratings. An opening is no reply, and gets none."""
    for chat, result in zip(chats, scorer.stream(chats), strict=True):
        if result.turn_scores:
            yield chat | {"turn_ratings": [None, *result.turn_scores[1:]]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--model", default="large")
    parser.add_argument("--precision", choices=PRECISIONS, default="fp32")
    arguments = parser.parse_args()

    arguments.output.mkdir(parents=True, exist_ok=True)
    scorer = Scorer.from_pretrained(arguments.model, precision=arguments.precision)
    for name, sizes in SIZES.items():
        chats = []
        for corpus, size in sizes.items():
            training = [chat for chat in read_chats(arguments.data, corpus).values() if chat["split"] == "train"]
            chats += Random(corpus).sample(training, size)
        with cache_vectors(scorer.model):
            write_records(arguments.output / f"{name}.jsonl.gz", rate_chats(scorer, chats))


if __name__ == "__main__":
    main()
