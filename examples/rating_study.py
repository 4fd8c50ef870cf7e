"""Run the study of Lison and Bibauw (2017), in which people rate responses blind, from 1 to 5.

    python examples/rating_study.py sheet responses.jsonl study
    python examples/rating_study.py analyse study/key.csv judge-1.csv judge-2.csv

A line of responses.jsonl is {"context": ["...", "..."], "responses": {"random": "...", "weighted": "...", ...}}.
Give each judge a copy of study/sheet.csv, and keep study/key.csv to yourself. The script needs `pip install nltk`.
"""

import argparse
import json
from itertools import combinations
from pathlib import Path
from random import Random

import pandas as pd
from nltk.metrics import AnnotationTask, interval_distance
from scipy.stats import mannwhitneyu


def escape_formula(cell: str) -> str:
    """Keep a spreadsheet from taking a text for a formula."""
    if cell.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{cell}"
    return cell


def write_sheet(responses: Path, folder: Path) -> None:
    """Write the shuffled responses to a sheet for the judges, and the system behind each to a key."""
    rows = []
    for line in responses.read_text("utf-8-sig").split("\n"):
        if not line.strip():
            continue
        record = json.loads(line)
        context = escape_formula("\n".join(record["context"]))
        for system, text in record["responses"].items():
            rows.append({"context": context, "response": escape_formula(text), "rating": "", "system": system})
    Random(0).shuffle(rows)
    table = pd.DataFrame(rows).rename_axis("item")
    if folder.exists():
        raise SystemExit(f"{folder} exists, and may hold the key of another study. Name a new folder.")
    folder.mkdir(parents=True)
    table.drop(columns="system").to_csv(folder / "sheet.csv", encoding="utf-8-sig")
    table["system"].to_csv(folder / "key.csv")


def read_ratings(path: Path, items: pd.Index) -> pd.Series:
    """Return the ratings on one judge's sheet, by item. The items must be among those of the key."""
    sheet = pd.read_csv(path, sep=None, engine="python", encoding="utf-8-sig", encoding_errors="replace")
    given = sheet.set_index("item")["rating"].dropna()
    ratings = pd.to_numeric(given, errors="coerce")
    is_valid = ratings.isin(range(1, 6)) & given.index.isin(items)
    if not is_valid.all():
        item = given[~is_valid].index[0]
        raise SystemExit(f"{path}, item {item}: give each item of the sheet a whole number from 1 to 5.")
    if ratings.empty:
        raise SystemExit(f"{path}: nothing is rated yet. Fill in its rating column.")
    print(f"{path}: {len(ratings)} of {len(items)} items rated")
    return ratings


def analyse(key: Path, sheets: list[Path]) -> None:
    """Print each system's mean rating, a test between every two systems, and how well the judges agree."""
    systems = pd.read_csv(key, index_col="item", keep_default_na=False)["system"]
    ratings = pd.concat({judge: read_ratings(path, systems.index) for judge, path in enumerate(sheets)})
    # Each item counts once, since several judges' ratings of the same response are not independent.
    item_means = ratings.groupby("item").mean()
    by_system = {}
    for system, means in item_means.groupby(systems):
        by_system[system] = means
        print(f"{system}: mean rating {means.mean():.2f}")
    for first, second in combinations(by_system, 2):
        # The Mann-Whitney test is the Wilcoxon rank-sum test; this call corrects for ties.
        test = mannwhitneyu(by_system[first], by_system[second])
        print(f"{first} against {second}: rank-sum p = {test.pvalue:.3g}")
    if ratings.index.get_level_values("item").has_duplicates:
        judgements = [(judge, item, rating) for (judge, item), rating in ratings.items()]
        task = AnnotationTask(judgements, distance=interval_distance)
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
