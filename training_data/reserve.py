"""Choose the prompts that no shipped checkpoint is trained on: python training_data/reserve.py DIR"""

import re
import sys
from pathlib import Path

from dataset_scripts.splits import text_digest
from modeling_dicoh.reproduction.weighting.answers.prompts import RESERVED

from sources import normalize_prompt, read_records

COUNT = 1500
MOST_CHARACTERS = 600
# Some of the prompts are follow-ups, which cannot be answered alone.
REFERS_BACK = re.compile(
    r"\b(above|previous|earlier|again|thanks?|you (said|mentioned|gave|provided))\b"
    r"|^(ok|okay|yes|no|now|and|but|that)\b"
)


def main(data: Path) -> None:
    pairs_file = data / "chat/oasst1_pairs.jsonl.gz"
    elsewhere = set()
    for folder in ("chat", "labelled", "unlabelled"):
        for path in set((data / folder).glob("*.jsonl.gz")) - {pairs_file}:
            for record in read_records(path):
                elsewhere.update(map(normalize_prompt, record["utterances"]))

    ids = {}
    for pair in read_records(pairs_file):
        prompt = normalize_prompt(pair["utterances"][0])
        if prompt not in elsewhere and len(prompt) <= MOST_CHARACTERS and not REFERS_BACK.search(prompt):
            ids.setdefault(text_digest([prompt]), pair["id"])
    chosen = [ids[digest] for digest in sorted(ids)[:COUNT]]
    RESERVED.write_text("\n".join(sorted(chosen, key=int)) + "\n")
    print(f"Reserved {len(chosen):,} of {len(ids):,} prompts that no other corpus has.")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
