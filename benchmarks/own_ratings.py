"""Measures what a user gains by rating a sheet and tuning on it, with CRSArena's ratings standing in for the user.

python benchmarks/own_ratings.py --data DIR

The sheets are drawn from the validation split. The tuned models are thrown away, since the set is only for measuring.
"""

import argparse
import csv
import logging
from pathlib import Path
from random import Random
from statistics import fmean
from tempfile import TemporaryDirectory

from dataset_scripts.dialogue import Dialogue
from dataset_scripts.inputs import read_dialogues
from dataset_scripts.ratings import RATING_COLUMN, attach_ratings
from modeling_dicoh import Scorer, train
from modeling_dicoh.curation.rating_sheet import Sample, draw_sample, write_sheet
from modeling_dicoh.evaluation.turn_ratings import collect_rated_replies, compute_auc, compute_precision, compute_recall

ROLE = "assistant"


def count_ratings(chats: list[Dialogue]) -> int:
    return sum(turn.rating is not None for chat in chats for turn in chat.turns)


def draw_ratings(scorer: Scorer, pool: list[Dialogue], wanted: int) -> Sample:
    """Draw the smallest sheet that has as many ratings as are wanted."""
    scored = list(zip(pool, scorer.score(pool, role=ROLE), strict=True))
    for size in range(1, len(pool) + 1):
        sample = draw_sample(scored, size, scorer.model.config.threshold, lambda chat: False)
        if count_ratings([chat for chat, _ in sample.drawn]) >= wanted:
            break
    return sample


def write_filled_sheet(sample: Sample, path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as stream:
        write_sheet(stream, sample, ROLE)
    with path.open(encoding="utf-8", newline="") as stream:
        rows = list(csv.DictReader(stream))
    for row in rows:
        chat, _ = sample.drawn[int(row["dialogue_id"].split("-")[1]) - 1]
        row[RATING_COLUMN] = chat.utterances[int(row["turn"])].rating
    with path.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.DictWriter(stream, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def measure(scorer: Scorer, chats: list[Dialogue]) -> tuple[float, float, float]:
    """Return the AUC, and the precision and the recall at the model's own threshold."""
    replies = collect_rated_replies(scorer, chats)
    flags, rest = replies.scores < scorer.model.config.threshold, (replies.ratings, replies.weights)
    return compute_auc(replies.scores, *rest), compute_precision(flags, *rest), compute_recall(flags, *rest)


def print_row(count: int, runs: list[tuple[float, float, float]]) -> None:
    aucs, precisions, recalls = zip(*runs, strict=True)
    cells = f"{fmean(aucs):.3f} | {min(aucs):.3f} | {fmean(precisions):.0f}% | {fmean(recalls):.0f}%"
    print(f"| {count:,} | {cells} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--counts", type=int, nargs="+", default=[100, 300, 1000])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--recipe")
    parser.add_argument("--split", choices=("validation", "test"), default="test", help="validation: its undrawn rest")
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    chats = list(map(attach_ratings, read_dialogues(arguments.data / "ratings/crsarena.jsonl.gz")))
    pool = [chat for chat in chats if chat.split == "validation"]
    measured = [chat for chat in chats if chat.split == arguments.split]
    default = Scorer.from_pretrained()

    print("| Ratings | Mean AUC | Lowest AUC | Precision | Recall |\n|---|---|---|---|---|")
    print_row(0, [measure(default, measured)])
    for count in arguments.counts:
        runs = []
        for seed in range(arguments.seeds):
            sample = draw_ratings(default, Random(seed).sample(pool, len(pool)), count)
            drawn = {chat.id for chat, _ in sample.drawn}
            with TemporaryDirectory() as folder:
                write_filled_sheet(sample, sheet := Path(folder, "sheet.csv"))
                tuned = train(sheet, Path(folder, "tuned"), model="default", recipe=arguments.recipe, seed=seed)
                runs.append(measure(tuned, [chat for chat in measured if chat.id not in drawn]))
        print_row(count, runs)


if __name__ == "__main__":
    main()
