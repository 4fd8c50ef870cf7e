"""The shipped checkpoints side by side, from the figures that `benchmarks/diagnostics.py --record` left in each."""

from collections.abc import Callable
from pathlib import Path

from dataset_scripts.perturbed.perturbations import PERTURBATIONS
from modeling_dicoh.reproduction.markdown import markdown_table
from modeling_dicoh.storage.record import RunRecord, read_record
from modeling_dicoh.storage.shipped import NAMES

Cell = Callable[[RunRecord], str]
RATED = {
    "DSTC9, whole chats with bots": "dstc9_dialogues",
    "GRADE ConvAI2, replies": "grade_convai2_turns",
    "GRADE DailyDialog, replies": "grade_dailydialog_turns",
    "USR PersonaChat, replies": "usr_personachat_turns",
}
LANGUAGES = {"English": "en", "German": "de", "Chinese": "zh"}


def accuracy(corpus: str, tasks: tuple[str, ...] = PERTURBATIONS, variant: str = "all") -> Cell:
    def cell(record: RunRecord) -> str:
        own = {r["task"]: r["value"] for r in record["results"] if (r["corpus"], r["variant"]) == (corpus, variant)}
        return ", ".join(f"{own[task]:.1f}" for task in tasks if own)

    return cell


def spearman(corpus: str) -> Cell:
    def cell(record: RunRecord) -> str:
        own = next(result for result in record["results"] if result["corpus"] == corpus)
        return "{value:.2f} ({low:.2f} to {high:.2f})".format(**own)

    return cell


def probe(template: str) -> Cell:
    return lambda record: template.format(**record["probes"]) if record["probes"] else ""


TABLES: dict[str, dict[str, Cell]] = {
    "The original beats its perturbation (%): UO, UI, UR, EUO": {
        "DailyDialog": accuracy("dailydialog"),
        "Without those that overlap training": accuracy("dailydialog", variant="no-overlap"),
        "Schema-Guided, which none was trained on": accuracy("schema_guided"),
    },
    "Other languages (%): UO, UR": {
        name: accuracy(f"xdailydialog_{code}", ("uo", "ur")) for name, code in LANGUAGES.items()
    },
    "Agreement with people: Spearman (95% interval)": {name: spearman(corpus) for name, corpus in RATED.items()},
    "Finding breaks (%)": {
        "DailyDialog++: a good reply beats a random one, an adversarial one": accuracy(
            "dailydialog_plusplus_dev", ("random-replies", "adversarial-replies")
        ),
        "`weakest_turn` is the replaced turn, that one or the next": probe(
            "{locating[exact]:.1f}, {locating[or_next]:.1f}"
        ),
        "The original beats a copied turn, one copied with a word changed": probe(
            "{copy[original_wins]:.1f}, {near_copy[original_wins]:.1f}"
        ),
    },
    "Chats with assistants, at the recommended threshold": {
        "Mismatched answers: AUC": probe("{mismatched_answers[auc]:.3f}"),
        "Mismatched answers that are caught": probe("{mismatched_answers[caught]:.1f}%"),
        "Untouched chats that are flagged": probe("{false_alarms[flagged]:.1f}%"),
    },
    "Biases": {
        "Calibration error: DailyDialog, the chat corpora": probe(
            "{calibration_dailydialog[error]:.3f}, {calibration_chats[error]:.3f}"
        ),
        "Mean score of chats cut to 4 turns, to 16": probe("{length_bias[at_4]:.3f}, {length_bias[at_16]:.3f}"),
        'Real short repeats ("Bye." "Bye.") that are flagged': probe(
            "{real_repeats[flagged]:.0f}% of {real_repeats[count]}"
        ),
    },
}


def checkpoint_tables(folder: Path) -> str:
    """A table leaves out the checkpoints that have none of its figures."""
    records = {name: read_record(folder / name) for name in NAMES}
    tables = []
    for title, rows in TABLES.items():
        columns = {f"`{name}`": [cell(record) for cell in rows.values()] for name, record in records.items()}
        if columns := {name: cells for name, cells in columns.items() if any(cells)}:
            tables.append(markdown_table(title, ["", *columns], zip(rows, *columns.values(), strict=True)))
    return "\n".join(tables)
