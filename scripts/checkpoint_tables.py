"""Compares the shipped checkpoints, by the figures that `benchmarks/diagnostics.py --record` left in each."""

from collections.abc import Callable, Sequence
from pathlib import Path

from dataset_scripts.perturbed.perturbations import PERTURBATIONS
from modeling_dicoh.reproduction.markdown import format_table, join_tables
from modeling_dicoh.storage.record import RunRecord, read_record
from modeling_dicoh.storage.shipped import FOLDERS

Cell = Callable[[RunRecord], str]  # Returns a checkpoint's text in one row, which is empty if it has no such figure.
Rows = dict[str, Cell]
RATED = {
    "DSTC9, whole chats with bots": "dstc9_dialogues",
    "GRADE ConvAI2, replies": "grade_convai2_turns",
    "GRADE DailyDialog, replies": "grade_dailydialog_turns",
    "USR PersonaChat, replies": "usr_personachat_turns",
}
RATED_BY_TURN = {"DBDC3": "dbdc3", "ConTurE": "conture", "MT-Bench": "mt_bench"}


def show_accuracy(corpus: str, task: str, variant: str = "all") -> Cell:
    """Return a cell with the accuracy on one of a corpus's tasks."""

    def format_cell(record: RunRecord) -> str:
        for result in record["results"]:
            if (result["corpus"], result["task"], result["variant"]) == (corpus, task, variant):
                return f"{result['value']:.1f}"
        return ""

    return format_cell


def list_accuracy_rows(title: str, corpus: str, variant: str = "all", tasks: Sequence[str] = PERTURBATIONS) -> Rows:
    return {f"{title}: {task.upper()}": show_accuracy(corpus, task, variant) for task in tasks}


def show_spearman(corpus: str) -> Cell:
    """Return a cell that gives the correlation with a rated set, and its interval."""

    def format_cell(record: RunRecord) -> str:
        result = next((result for result in record["results"] if result["corpus"] == corpus), None)
        return "{value:.2f} ({low:.2f} to {high:.2f})".format(**result) if result else ""

    return format_cell


def show_rated(corpus: str, metric: str, threshold: float | None = None) -> Cell:
    """Return a cell with one figure on rated replies, at the checkpoint's threshold or another."""

    def format_cell(record: RunRecord) -> str:
        for result in record["results"]:
            is_at_threshold = result.get("threshold") == threshold if threshold else result["variant"] == "all"
            if (result["corpus"], result["metric"]) == (corpus, metric) and is_at_threshold:
                return f"{result['value']:.3f}" if metric == "auc" else f"{result['value']:.0f}%"
        return ""

    return format_cell


def list_rated_rows() -> Rows:
    rows = {f"{name}: AUC": show_rated(corpus, "auc") for name, corpus in RATED_BY_TURN.items()}
    rows["DBDC3 in Japanese: AUC"] = show_rated("dbdc3_japanese", "auc")
    for name in ("DBDC3", "MT-Bench"):
        for threshold, place in ((None, "its threshold"), (0.1, "0.1")):
            for measure, metric in (("precision", "precision"), ("recall", "breaks-caught")):
                rows[f"{name}: {measure} at {place}"] = show_rated(RATED_BY_TURN[name], metric, threshold=threshold)
    rows["MT-Bench: a caught reply gets a right reason"] = show_rated("mt_bench", "right-reason")
    return rows


def show_probes(template: str) -> Cell:
    """Return a cell that fills in a template, whose fields are written ``{probe[figure]}``."""

    def format_cell(record: RunRecord) -> str:
        try:
            return template.format(**record["probes"])
        except KeyError:  # The checkpoint has no such probe.
            return ""

    return format_cell


TABLES: dict[str, Rows] = {
    "Real failures": list_rated_rows(),
    "Sound replies and plain failures, at each checkpoint's threshold": {
        "Sound replies of strong models that are flagged": show_probes("{strong_models[flagged]:.1f}%"),
        "Agent's runs with a break": show_probes("{agent_runs[flagged]:.1f}%"),
        "The same, without `--role assistant`": show_probes("{agent_runs[without_role]:.1f}%"),
        "Sample chats with a break": show_probes("{false_alarms[flagged]:.1f}%"),
        "Those chats, without `--role assistant`": show_probes("{false_alarms[without_role]:.1f}%"),
        "Plain cases that are judged rightly": show_probes("{plain_cases[right]:.1f}%"),
        "Mismatched answers: AUC": show_probes("{mismatched_answers[auc]:.3f}"),
        "Mismatched answers that are caught": show_probes("{mismatched_answers[caught]:.1f}%"),
    },
    "The original beats its perturbation (%)": {
        **list_accuracy_rows("DailyDialog", "dailydialog"),
        **list_accuracy_rows("DailyDialog, no overlap", "dailydialog", "no-overlap"),
        **list_accuracy_rows("Schema-Guided", "schema_guided"),
    },
    "The same in other languages (%)": {
        **list_accuracy_rows("English", "xdailydialog_en", tasks=("uo", "ur")),
        **list_accuracy_rows("German", "xdailydialog_de", tasks=("uo", "ur")),
        **list_accuracy_rows("Chinese", "xdailydialog_zh", tasks=("uo", "ur")),
    },
    "Agreement with people: Spearman (95% interval)": {name: show_spearman(corpus) for name, corpus in RATED.items()},
    "Finding breaks (%)": {
        "DailyDialog++: a good reply beats a random one": show_accuracy("dailydialog_plusplus_dev", "random-replies"),
        "It beats an adversarial one": show_accuracy("dailydialog_plusplus_dev", "adversarial-replies"),
        "`weakest_turn` is the replaced turn": show_probes("{locating[exact]:.1f}"),
        "It is that one or the next": show_probes("{locating[or_next]:.1f}"),
        "The original beats a copied turn": show_probes("{copy[original_wins]:.1f}"),
        "It beats one copied with a word changed": show_probes("{near_copy[original_wins]:.1f}"),
    },
    "Biases": {
        "Calibration error on DailyDialog": show_probes("{calibration_dailydialog[error]:.3f}"),
        "Calibration error on the chat corpora": show_probes("{calibration_chats[error]:.3f}"),
        "Mean score of chats cut to 4 turns": show_probes("{length_bias[at_4]:.3f}"),
        "Mean score of chats cut to 16 turns": show_probes("{length_bias[at_16]:.3f}"),
        'Real short repeats ("Bye." "Bye.") that are flagged, of 25': show_probes("{real_repeats[flagged]:.0f}%"),
    },
}


def format_checkpoint_tables(folder: Path) -> str:
    """Return the tables for the checkpoints in a folder. A table leaves out those that have none of its figures."""
    records = {}
    for name in FOLDERS:
        record = read_record(folder / name)
        if record is None:
            raise SystemExit(f"{folder / name}: it has no training.json. Restore the file.")
        records[name] = record
    return join_tables(_format_comparison(title, rows, records) for title, rows in TABLES.items())


def _format_comparison(title: str, rows: Rows, records: dict[str, RunRecord]) -> str:
    columns = {}
    for name, record in records.items():
        cells = [format_cell(record) for format_cell in rows.values()]
        if any(cells):
            columns[f"`{name}`"] = cells
    if not columns:
        return ""
    lines = zip(rows, *columns.values(), strict=True)
    return format_table(title, ["", *columns], [line for line in lines if any(line[1:])])
