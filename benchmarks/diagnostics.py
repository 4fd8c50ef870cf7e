"""Measure a checkpoint: accuracy, agreement with people, and the probes of the turn head.

    python benchmarks/diagnostics.py --data DIR --model default

With `--split validation` it reads no test split, no reported half of a rated set and nothing under `samples/`:
use that to choose between models. With `--record` the figures go into the checkpoint's `training.json`.
A sentence encoder's vectors go through training's cache, so that each utterance is encoded once.
"""

import argparse
from collections.abc import Iterator
from dataclasses import asdict
from functools import cache
from pathlib import Path

from dataset_scripts.dialogue import Dialogue
from dataset_scripts.inputs import read_dialogues
from dataset_scripts.perturbed.perturbations import Turns
from dataset_scripts.splits import SplitRule, assign_splits
from modeling_dicoh import Scorer
from modeling_dicoh.evaluation.measurement import Measurement
from modeling_dicoh.evaluation.run import Protocol, evaluate, evaluate_dialogues
from modeling_dicoh.storage.record import read_record, write_record
from modeling_dicoh.storage.shipped import RECOMMENDED_TURN_SCORE
from modeling_dicoh.training.coherence.vector_cache import cache_vectors

import probes

CHATS = ("self_dialogue", "topical_chat", "multiwoz", "schema_guided", "taskmaster4", "mt_bench_101")
HELD_OUT = "schema_guided"
TITLES = {
    "dailydialog": "DailyDialog",
    "schema_guided": "Schema-Guided Dialogue",
    "dailydialog_plusplus_dev": "DailyDialog++",
    "dstc9_dialogues": "DSTC9",
    "grade_convai2_turns": "GRADE ConvAI2",
    "grade_dailydialog_turns": "GRADE DailyDialog",
    "usr_personachat_turns": "USR PersonaChat",
    "xdailydialog_en": "XDailyDialog, English",
    "xdailydialog_de": "XDailyDialog, German",
    "xdailydialog_zh": "XDailyDialog, Chinese",
}
MOST_A_CORPUS = 400  # Keeps the largest corpus from drowning the others.


@cache
def split_of(path: Path, split: str, rule: SplitRule) -> list[Dialogue]:
    return assign_splits(read_dialogues(path), rule)[split]


def read_split_rule(scorer: Scorer) -> SplitRule:
    """Divide every corpus as the checkpoint's run did, so that its test dialogues are ones that it never saw."""
    return read_record(scorer.model.source_folder)["settings"]["recipe"]["split_rule"]


def utterances(dialogues: list[Dialogue]) -> list[Turns]:
    return [dialogue.utterances for dialogue in dialogues]


def measurements(scorer: Scorer, data: Path, split: str) -> Iterator[Measurement]:
    rule = read_split_rule(scorer)
    protocol = Protocol(split=split, min_utterances=5, split_rule=rule)
    yield from evaluate(scorer, [data / "dailydialog", data / "ratings"], protocol)
    yield from evaluate_dialogues(scorer, HELD_OUT, list(read_dialogues(data / f"chat/{HELD_OUT}.jsonl.gz")), protocol)
    if scorer.model.config.multilingual and split == "test":
        parallel = [data / f"languages/xdailydialog_{language}.jsonl.gz" for language in ("en", "de", "zh")]
        yield from evaluate(scorer, parallel, Protocol(split="all", perturbations=("uo", "ur"), min_utterances=5))


def probe(scorer: Scorer, data: Path, split: str, threshold: float) -> Iterator[tuple[str, probes.Figures]]:
    rule = read_split_rule(scorer)
    daily = utterances(split_of(data / "dailydialog", split, rule))
    long_daily = [turns for turns in daily if len(turns) >= 5]
    chats = {name: split_of(data / f"chat/{name}.jsonl.gz", split, rule) for name in CHATS}
    capped = [utterances(own[:MOST_A_CORPUS]) for own in chats.values()]
    if split == "test":
        logs = list(read_dialogues(data / "samples/chat_logs"))
        singles = utterances(list(read_dialogues(data / "samples/chat_logs/messages_array.json")))
        exchanges = [turns for turns in singles if len(turns) == 2]
    else:
        logs = chats["mt_bench_101"] + chats["taskmaster4"]
        exchanges = [turns[:2] for turns in utterances(chats["mt_bench_101"])]
    yield "locating", probes.locating(scorer, long_daily)
    yield "copy", probes.copying(scorer, long_daily, edited=False)
    yield "near_copy", probes.copying(scorer, long_daily, edited=True)
    yield "mismatched_answers", probes.mismatched_answers(scorer, exchanges, threshold)
    yield "false_alarms", probes.false_alarms(scorer, logs, threshold)
    yield "calibration_dailydialog", probes.calibration(scorer, [daily])
    yield "calibration_chats", probes.calibration(scorer, capped)
    yield "length_bias", probes.length_bias(scorer, [turns for own in capped for turns in own])
    everything = daily + [turns for own in chats.values() for turns in utterances(own)]
    yield "real_repeats", probes.real_repeats(scorer, everything, threshold)
    if scorer.model.config.sentence_encoder:  # It warns by the default checkpoint's vocabulary, or never.
        return
    yield "unknown_words_chats", probes.unknown_words(scorer, everything)
    yield "unknown_words_logs", probes.unknown_words(scorer, utterances(logs))
    for language in ("de", "zh"):
        foreign = utterances(split_of(data / f"languages/xdailydialog_{language}.jsonl.gz", split, rule))
        yield f"unknown_words_{language}", probes.unknown_words(scorer, foreign)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True, help="the corpora, laid out as in docs/data.md")
    parser.add_argument("--model", default="default")
    parser.add_argument("--split", choices=["validation", "test"], default="test")
    parser.add_argument("--threshold", type=float, default=RECOMMENDED_TURN_SCORE)
    parser.add_argument("--record", action="store_true")
    arguments = parser.parse_args()

    scorer = Scorer.from_pretrained(arguments.model)
    results, figures = [], {}
    with cache_vectors(scorer.model):
        for result in measurements(scorer, arguments.data, arguments.split):
            results.append(asdict(result) | {"title": TITLES[result.corpus]})
            figure = f"{result.value:.3f} ({result.low:.3f} to {result.high:.3f})"
            print(f"{result.corpus} {result.task} {result.variant}: {figure}, n={result.count}", flush=True)
        has_turn_head = scorer.model.config.head == "turn"
        for name, own in probe(scorer, arguments.data, arguments.split, arguments.threshold) if has_turn_head else ():
            figures[name] = {key: value if key == "count" else float(value) for key, value in own.items()}
            print(f"{name}: " + ", ".join(f"{key} {value:.4g}" for key, value in own.items()), flush=True)
    if arguments.record:
        folder = Path(scorer.model.name_or_path)
        write_record(
            folder, read_record(folder) | {"results": results, "probes": figures, "threshold": arguments.threshold}
        )


if __name__ == "__main__":
    main()
