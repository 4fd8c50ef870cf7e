"""Measure the peak memory of `dicoh score` on the longest utterance that is allowed. It needs Linux.

python benchmarks/longest.py --models default paper
"""

import argparse
import json
import tempfile
import time
from pathlib import Path
from random import Random

from dataset_scripts.limits import MAX_TURN_CHARACTERS

from memory import measure_peak

# What each text is made of, in a random order.
PIECES = {
    "words": [f"{word} " for word in ("we", "went", "to", "the", "market", "and", "it", "rained.")],
    "one word": list("abcdefgh"),
    "marks": list("!?.,()[]{}<>"),
    "apostrophes": ["' ", "\u200b", "n", "t ", "’"],
    "Chinese": list("今天天气很好我们去公园。"),
    "emoji": list("😀🎉🚀🌧"),
    "ligatures": ["\ufdfa"],  # Normalising makes 18 characters of this one. None makes more.
    "compounds": ["⨌", "⁗", "㏂"],  # It makes four tokens of each of these.
}
TEXTS = ["short", *PIECES]  # The first shows what the model itself takes.


def make_text(name: str) -> str:
    if name == "short":
        return "It rained."
    return "".join(Random(0).choices(PIECES[name], k=MAX_TURN_CHARACTERS))[:MAX_TURN_CHARACTERS]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--models", nargs="+", default=["default"])
    parser.add_argument("--texts", nargs="+", choices=TEXTS, default=TEXTS)
    arguments = parser.parse_args()
    for model in arguments.models:
        for name in arguments.texts:
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, "in.jsonl")
                path.write_text(json.dumps({"utterances": ["Tell me all about it.", make_text(name)]}) + "\n")
                start = time.perf_counter()
                megabytes = measure_peak("score", path, "--model", model)
            print(f"{model}, {name}: {megabytes:,.0f} MB, {time.perf_counter() - start:.0f} s", flush=True)


if __name__ == "__main__":
    main()
