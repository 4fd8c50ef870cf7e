"""Measure a checkpoint: accuracy, agreement with people, and the probes of the turn head.

    python benchmarks/diagnostics.py --data DIR --model default

With `--split validation` it measures on no test split, and on no reported half of a rated set or of the sample logs:
use that to choose between models. With `--record` the figures go into the checkpoint's `training.json`.
A frozen model's vectors go through training's cache, so that each utterance is encoded once. A language model must read
every changed dialogue anew, so a checkpoint with a reader is measured only on the small sets of real replies.
"""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from functools import cache
from itertools import chain
from pathlib import Path

from dataset_scripts.dialogue import Dialogue
from dataset_scripts.inputs import read_dialogues
from dataset_scripts.perturbed.perturbations import Turns
from dataset_scripts.splits import SplitRule, assign_splits
from modeling_dicoh import Scorer
from modeling_dicoh.evaluation.measurement import Measurement
from modeling_dicoh.evaluation.run import Protocol, evaluate, evaluate_dialogues, evaluate_turn_ratings
from modeling_dicoh.storage.record import read_record, write_record
from modeling_dicoh.storage.shipped import PRECISIONS
from modeling_dicoh.training.coherence.vector_cache import cache_vectors

import probes
import real_failures
from workload import make_parser

CHATS = ("self_dialogue", "topical_chat", "multiwoz", "schema_guided", "taskmaster4", "mt_bench_101")
HELD_OUT = "schema_guided"
# They are named one by one, since `ratings/` may hold other sets too.
LARGE_RATED = ("dailydialog_plusplus_dev", "dstc9_dialogues")
SMALL_RATED = ("grade_convai2_turns", "grade_dailydialog_turns", "usr_personachat_turns")
RATED_BY_TURN = ("labelled/dbdc3", "ratings/conture", "ratings/mt_bench")
JAPANESE = "ratings/dbdc3_japanese"
TITLES = {
    "dbdc3": "DBDC3",
    "dbdc3_japanese": "DBDC3, Japanese",
    "conture": "ConTurE",
    "mt_bench": "MT-Bench, model-labelled",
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
MIN_UTTERANCES = 5
MAX_DIALOGUES_PER_CORPUS = 400  # Keeps the largest corpus from drowning the others.


@cache
def read_split(path: Path, split: str, rule: SplitRule) -> list[Dialogue]:
    return assign_splits(read_dialogues(path), rule)[split]


def read_split_rule(scorer: Scorer) -> SplitRule:
    """Return the rule of the checkpoint's run, so that the test dialogues are ones that it never saw."""
    record = read_record(Path(scorer.model.name_or_path))
    if record is None:
        return "hash"
    return record["settings"]["recipe"]["split_rule"]


def list_utterances(dialogues: Sequence[Dialogue]) -> list[Turns]:
    return [dialogue.utterances for dialogue in dialogues]


def evaluate_rated(scorer: Scorer, path: Path, protocol: Protocol) -> Iterator[Measurement]:
    """Yield the figures on replies that were rated one by one, at the checkpoint's threshold and at 0.1."""
    results = evaluate_turn_ratings(scorer, path.name.split(".")[0], list(read_dialogues(path)), protocol)
    yield from (result for result in results if result.variant == "all" or result.threshold == 0.1)


def run_evaluations(scorer: Scorer, data: Path, split: str) -> Iterator[Measurement]:
    """Yield the accuracy on perturbed dialogues, and the agreement with people's ratings."""
    protocol = Protocol(split=split, min_utterances=MIN_UTTERANCES, split_rule=read_split_rule(scorer))
    for name in RATED_BY_TURN:
        yield from evaluate_rated(scorer, data / f"{name}.jsonl.gz", protocol)
    yield from evaluate(scorer, [data / f"ratings/{name}.jsonl.gz" for name in SMALL_RATED], protocol)
    if scorer.model.reader:
        return
    rated = [data / f"ratings/{name}.jsonl.gz" for name in LARGE_RATED]
    yield from evaluate(scorer, [data / "dailydialog", *rated], protocol)
    yield from evaluate_dialogues(scorer, HELD_OUT, list(read_dialogues(data / f"chat/{HELD_OUT}.jsonl.gz")), protocol)
    if scorer.model.config.multilingual and split == "test":
        yield from evaluate_rated(scorer, data / f"{JAPANESE}.jsonl.gz", protocol)
        parallel = [data / f"languages/xdailydialog_{language}.jsonl.gz" for language in ("en", "de", "zh")]
        protocol = Protocol(split="all", perturbations=("uo", "ur"), min_utterances=MIN_UTTERANCES)
        yield from evaluate(scorer, parallel, protocol)


def run_probes(scorer: Scorer, data: Path, split: str) -> Iterator[tuple[str, probes.Figures]]:
    """Yield the name and the figures of each probe. A model that scores no turns has none."""
    if not scorer.model.config.has_turn_scores:
        return
    logs = real_failures.read_chat_logs(data / "samples/chat_logs", split)
    yield "false_alarms", real_failures.measure_chats_with_a_break(scorer, logs)
    yield "agent_runs", real_failures.measure_chats_with_a_break(scorer, real_failures.read_agent_runs(data, split))
    yield "strong_models", real_failures.measure_strong_models(scorer, data, split)
    yield "plain_cases", real_failures.measure_plain_cases(scorer, split)
    if scorer.model.reader:
        return

    rule, threshold = read_split_rule(scorer), scorer.model.config.threshold
    daily = list_utterances(read_split(data / "dailydialog", split, rule))
    long_daily = [turns for turns in daily if len(turns) >= MIN_UTTERANCES]
    chats = {name: read_split(data / f"chat/{name}.jsonl.gz", split, rule) for name in CHATS}
    capped = [list_utterances(corpus[:MAX_DIALOGUES_PER_CORPUS]) for corpus in chats.values()]
    everything = daily + list_utterances(list(chain.from_iterable(chats.values())))
    answers = real_failures.read_chat_logs(data / "samples/chat_logs/messages_array.json", split)
    exchanges = [turns for turns in list_utterances(answers) if len(turns) == 2]

    yield "locating", probes.measure_locating(scorer, long_daily)
    yield "copy", probes.measure_copying(scorer, long_daily, edited=False)
    yield "near_copy", probes.measure_copying(scorer, long_daily, edited=True)
    yield "mismatched_answers", probes.measure_mismatched_answers(scorer, exchanges, threshold)
    yield "calibration_dailydialog", probes.measure_calibration(scorer, [daily])
    yield "calibration_chats", probes.measure_calibration(scorer, capped)
    yield "length_bias", probes.measure_length_bias(scorer, list(chain.from_iterable(capped)))
    yield "real_repeats", probes.measure_real_repeats(scorer, everything, threshold)

    # A model without word vectors warns by the default checkpoint's vocabulary, or never.
    if not scorer.model.encoder.has_word_vectors:
        return
    yield "unknown_words_chats", probes.measure_unknown_words(scorer, everything)
    yield "unknown_words_logs", probes.measure_unknown_words(scorer, list_utterances(logs))
    for language in ("de", "zh"):
        foreign = list_utterances(read_split(data / f"languages/xdailydialog_{language}.jsonl.gz", split, rule))
        yield f"unknown_words_{language}", probes.measure_unknown_words(scorer, foreign)


def make_plain(figures: probes.Figures) -> probes.Figures:
    """Turn NumPy's numbers into ones that JSON can store. The count stays a whole number."""
    plain = {name: float(value) for name, value in figures.items()}
    plain["count"] = figures["count"]
    return plain


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--model", default="default")
    parser.add_argument("--split", choices=["validation", "test"], default="test")
    parser.add_argument("--threshold", type=float, help="(default: the checkpoint's)")
    parser.add_argument("--precision", choices=PRECISIONS, default="fp32")
    parser.add_argument("--record", action="store_true")
    arguments = parser.parse_args()

    scorer = Scorer.from_pretrained(arguments.model, precision=arguments.precision)
    if arguments.threshold is not None:
        scorer.model.config.threshold = arguments.threshold
    folder = Path(scorer.model.name_or_path)
    record = read_record(folder)
    if arguments.record and record is None:
        parser.error(f"{folder} has no training.json to record the figures in. Leave out --record.")

    results, probe_figures = [], {}
    with cache_vectors(scorer.model):
        for result in run_evaluations(scorer, arguments.data, arguments.split):
            results.append(asdict(result) | {"title": TITLES[result.corpus]})
            figure = f"{result.value:.3f} ({result.low:.3f} to {result.high:.3f})"
            print(
                f"{result.corpus} {result.task} {result.metric} {result.variant}: {figure}, n={result.count}",
                flush=True,
            )
        for name, figures in run_probes(scorer, arguments.data, arguments.split):
            probe_figures[name] = make_plain(figures)
            print(f"{name}: " + ", ".join(f"{key} {value:.4g}" for key, value in figures.items()), flush=True)
    if arguments.record and record is not None:
        threshold = scorer.model.config.threshold
        write_record(folder, record | {"results": results, "probes": probe_figures, "threshold": threshold})


if __name__ == "__main__":
    main()
