"""Write sheets of replies for a large language model to rate, and read its answers into `labels.jsonl.gz`.

    python training_data/label.py write DIR SHEETS --corpus generated
    python training_data/label.py write DIR SHEETS --corpus unlabelled_chatbots --least-sure 500 --model MODEL
    python training_data/label.py read DIR SHEETS

Give the labeller `DIR/labelled/GUIDE.md` and one sheet, `NAME.txt`. It answers in `NAME.answers`, with a line for each
marked reply: its number, its fit and any reasons, as in `17 1 repeats ignores`. A sheet shows no scores.
"""

import argparse
import json
from collections.abc import Sequence
from itertools import count, groupby
from pathlib import Path
from random import Random
from statistics import fmean

from dataset_scripts.ratings import REASONS

from sources import BEST_FIT, LABELS, UNLABELLED_CORPORA, Record, read_labels, read_unlabelled, write_records

SHEET_CHARACTERS = 80_000
SHEET_REPLIES = 700
EDGE_CHARACTERS = 450  # Of a longer message, the labeller sees this much at each end.
ALTERNATIVES = "--- each of these is a reply to the above, judged alone"


def choose_least_sure(chats: list[Record], model: str, wanted: int) -> list[Record]:
    """Return the chats whose replies score nearest to one half."""
    from modeling_dicoh import Scorer

    distances = {}
    for chat, result in zip(chats, Scorer.from_pretrained(model).stream(chats), strict=True):
        scores = [result.turn_scores[place] for place in chat["rated_places"]]
        distances[chat["id"]] = fmean(abs((score or 0.0) - 0.5) for score in scores)
    return sorted(chats, key=lambda chat: distances[chat["id"]])[:wanted]


def show_message(message: Record) -> str:
    text = message["content"].strip()
    if len(text) > 2 * EDGE_CHARACTERS:
        text = f"{text[:EDGE_CHARACTERS]} [... middle not shown ...] {text[-EDGE_CHARACTERS:]}"
    return f"{message['role']}: " + text.replace("\n", " ⏎ ")


def show_group(group: Sequence[Record], first_number: int) -> str:
    """Show one chat, or several that differ only in their last reply."""
    lines, numbers = ["=== conversation"], count(first_number)
    if len(group) == 1:
        for place, message in enumerate(group[0]["messages"]):
            mark = f"[{next(numbers)}] " if place in group[0]["rated_places"] else ""
            lines.append(mark + show_message(message))
    else:
        lines += [*map(show_message, group[0]["messages"][:-1]), ALTERNATIVES]
        lines += [f"[{next(numbers)}] {show_message(chat['messages'][-1])}" for chat in group]
    return "\n".join(lines) + "\n"


def write_sheets(chats: Sequence[Record], folder: Path, name: str) -> None:
    """Write the sheets, each with a key that tells which reply each number stands for."""
    folder.mkdir(parents=True, exist_ok=True)
    groups = [list(group) for _, group in groupby(chats, lambda chat: chat.get("group", chat["id"]))]
    Random(0).shuffle(groups)  # So that a reply's place on a sheet tells nothing of its score.
    text, key = "", []
    for group in groups:
        text += show_group(group, len(key) + 1)
        for chat in group:
            key += [(chat["id"], len(chat["messages"]), place) for place in chat["rated_places"]]
        if len(text) >= SHEET_CHARACTERS or len(key) >= SHEET_REPLIES or group is groups[-1]:
            sheet = folder / f"{name}-{len(list(folder.glob(f'{name}-*.txt'))) + 1}.txt"
            sheet.write_text(text, "utf-8")
            sheet.with_suffix(".key").write_text(json.dumps(key))
            print(f"{sheet}: {len(key)} replies")
            text, key = "", []


def read_answers(folder: Path) -> None:
    labels = read_labels()
    for path in sorted(folder.glob("*.answers")):
        key = json.loads(path.with_suffix(".key").read_text())
        answers = [line.replace(",", " ").split() for line in path.read_text().splitlines() if line.strip()]
        if [answer[0] for answer in answers] != [str(number + 1) for number in range(len(key))]:
            raise SystemExit(f"{path}: expected one line for each number from 1 to {len(key)}, in order.")
        for (chat_id, length, place), (number, fit, *reasons) in zip(key, answers, strict=True):
            if not (fit.isdigit() and int(fit) <= BEST_FIT and set(reasons) <= set(REASONS)):
                raise SystemExit(
                    f"{path}, reply {number}: expected a fit from 0 to {BEST_FIT} and the guide's reasons."
                )
            blank = {"id": chat_id, "turn_fits": [None] * length, "turn_reasons": [None] * length}
            label = labels.setdefault(chat_id, blank)
            label["turn_fits"][place], label["turn_reasons"][place] = int(fit), reasons
    write_records(LABELS, labels.values())
    print(f"{len(labels):,} chats are labelled.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("step", choices=("write", "read"))
    parser.add_argument("data", type=Path)
    parser.add_argument("sheets", type=Path)
    parser.add_argument("--corpus", choices=UNLABELLED_CORPORA, default="generated")
    parser.add_argument(
        "--least-sure", type=int, metavar="CHATS", help="only the chats that the model is least sure of"
    )
    parser.add_argument("--model", default="default")
    arguments = parser.parse_args()
    if arguments.step == "read":
        read_answers(arguments.sheets)
        return

    taken = set(read_labels())
    for path in arguments.sheets.glob("*.key"):
        taken.update(chat_id for chat_id, _, _ in json.loads(path.read_text()))
    chats = [chat for chat in read_unlabelled(arguments.data, arguments.corpus) if chat["id"] not in taken]
    if arguments.least_sure:
        chats = choose_least_sure(chats, arguments.model, arguments.least_sure)
    write_sheets(chats, arguments.sheets, arguments.corpus)


if __name__ == "__main__":
    main()
