"""The study with people of Lison and Bibauw (2017): judges rate responses blind, from 1 to 5. Needs `pip install nltk`.

    python examples/rating_study.py sheet responses.jsonl study
    python examples/rating_study.py analyse study/key.csv judge-1.csv judge-2.csv

A line of responses.jsonl is {"context": ["...", "..."], "responses": {"random": "...", "weighted": "...", ...}}.
Give each judge a copy of study/sheet.csv, and keep study/key.csv to yourself.
"""

import argparse
import json
from itertools import combinations
from pathlib import Path
from random import Random

import pandas as pd
from nltk.metrics import AnnotationTask, interval_distance
from scipy.stats import mannwhitneyu


def as_text(cell: str) -> str:
    """Keeps a spreadsheet from taking it for a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def write_sheet(responses: Path, folder: Path) -> None:
    records = [json.loads(line) for line in responses.read_text("utf-8-sig").split("\n") if line.strip()]
    rows = [
        {"context": as_text("\n".join(record["context"])), "response": as_text(text), "rating": "", "system": system}
        for record in records
        for system, text in record["responses"].items()
    ]
    Random(0).shuffle(rows)
    table = pd.DataFrame(rows).rename_axis("item")
    if folder.exists():
        raise SystemExit(f"{folder} exists, and may hold the key of another study. Name a new folder.")
    folder.mkdir(parents=True)
    table.drop(columns="system").to_csv(folder / "sheet.csv", encoding="utf-8-sig")
    table["system"].to_csv(folder / "key.csv")


def read_ratings(path: Path, items: pd.Index) -> pd.Series:
    sheet = pd.read_csv(path, sep=None, engine="python", encoding="utf-8-sig", encoding_errors="replace")
    given = sheet.set_index("item")["rating"].dropna()
    ratings = pd.to_numeric(given, errors="coerce")
    if len(wrong := given[~ratings.isin(range(1, 6)) | ~given.index.isin(items)]):
        raise SystemExit(f"{path}, item {wrong.index[0]}: give each item of the sheet a whole number from 1 to 5.")
    if ratings.empty:
        raise SystemExit(f"{path}: nothing is rated yet. Fill in its rating column.")
    print(f"{path}: {len(ratings)} of {len(items)} items rated")
    return ratings


def analyse(key: Path, sheets: list[Path]) -> None:
    systems = pd.read_csv(key, index_col="item", keep_default_na=False)["system"]
    ratings = pd.concat({judge: read_ratings(path, systems.index) for judge, path in enumerate(sheets)})
    # One mean an item: several judges' ratings of the same response are not independent.
    means = dict(list(ratings.groupby("item").mean().groupby(systems)))
    for system, own in means.items():
        print(f"{system}: mean rating {own.mean():.2f}")
    for first, second in combinations(means, 2):
        # The Mann-Whitney test is the Wilcoxon rank-sum test; this call corrects for ties.
        print(f"{first} against {second}: rank-sum p = {mannwhitneyu(means[first], means[second]).pvalue:.3g}")
    if ratings.index.get_level_values("item").has_duplicates:
        task = AnnotationTask([(*place, rating) for place, rating in ratings.items()], distance=interval_distance)
        print(f"Krippendorff's alpha (interval): {task.alpha():.2f}")
    else:
        print("Krippendorff's alpha needs two judges who rate the same items.")


parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("command", choices=("sheet", "analyse"))
parser.add_argument("source", type=Path, help="the responses, or the key")
parser.add_argument("paths", type=Path, nargs="+", help="a new folder, or the filled sheets")
arguments = parser.parse_args()
if arguments.command == "sheet":
    write_sheet(arguments.source, arguments.paths[0])
else:
    analyse(arguments.source, arguments.paths)
