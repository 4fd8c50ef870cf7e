"""Look at a folder of pairs, train on it, push the model and load it again.

dicoh pairs my_chats.jsonl -o pairs
accelerate launch examples/train_and_push.py pairs my-model me/my-model
"""

import argparse

from accelerate import PartialState
from datasets import load_dataset

from modeling_dicoh import Scorer, train

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("pairs")
parser.add_argument("output")
parser.add_argument("repo_id")
parser.add_argument("--epochs", type=int, default=3)
arguments = parser.parse_args()

pair = load_dataset(arguments.pairs, "uo", split="test")[0]
scorer = train(arguments.pairs, arguments.output, model="default", epochs=arguments.epochs)

if PartialState().is_main_process:
    print(scorer.push_to_hub(arguments.repo_id, private=True))
    pushed = Scorer.from_pretrained(arguments.repo_id)
    original, shuffled = pushed.score([pair["dialogue_a"], pair["dialogue_b"]])
    print(f"original {original.score:.2f}, shuffled {shuffled.score:.2f}")
