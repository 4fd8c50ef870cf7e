"""Score the chats of a file, and print the weakest reply of each.

python examples/score_chats.py [FILE]
"""

import sys
from pathlib import Path

from dataset_scripts import read_dialogues
from modeling_dicoh import Scorer

path = sys.argv[1] if len(sys.argv) > 1 else Path(__file__).with_name("conversations.jsonl")
dialogues = list(read_dialogues(path))
results = Scorer.from_pretrained().score(dialogues)

for dialogue, result in zip(dialogues, results, strict=True):
    if result.weakest_turn is not None:
        weakest = dialogue.turns[result.weakest_turn]
        print(f"{result.id!r}: {result.score:.2f}, weakest reply {weakest.text!r}")
