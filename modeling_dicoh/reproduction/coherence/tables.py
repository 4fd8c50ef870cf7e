"""Formats the results of the coherence experiments as Markdown, beside the published ones."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean, stdev

from dataset_scripts.perturbed.perturbations import PERTURBATIONS

from ..journal import Journal
from ..markdown import format_table, join_tables
from .plan import (
    ACT_MODELS,
    ACTS_FILE,
    ALL,
    AS_PUBLISHED,
    BASELINES,
    CORPORA,
    NO_OVERLAP,
    PUBLISHED_FIGURES,
    RESULTS_FILE,
    SINGLE_UTTERANCES,
    TITLES,
)

COLUMNS = [kind.upper() for kind in PERTURBATIONS]
HEADER = ("", *COLUMNS, "Epochs", "Seeds")
CROSS_TESTED = ("m-dicoh", "eagrid")  # The models that are also shown on the perturbations they were not trained on.
VARIANT_NOTES = {
    ("dailydialog", AS_PUBLISHED): "",
    ("dailydialog", NO_OVERLAP): ", without the test dialogues that overlap training",
    ("switchboard", AS_PUBLISHED): ", whole turns moved",
    ("switchboard", SINGLE_UTTERANCES): ", single utterances moved",
}
BySeed = dict[int, float]


class Results:
    """The figures that a folder of results holds.

    Attributes:
        epochs: For a corpus and a network, how many epochs it was trained for.
    """

    def __init__(self, folder: Path) -> None:
        self._figures: dict[tuple[str, ...], BySeed] = defaultdict(dict)
        self.epochs: dict[tuple[str, str], int] = {}
        for row in (*Journal(folder / RESULTS_FILE).rows, *Journal(folder / ACTS_FILE).rows):
            # Acts are tested on the kind of pairs that was trained on, and an untrained model is filed as if it were.
            tested_on = row.get("perturbation", row["trained_on"])
            trained_on = row["trained_on"] or tested_on
            key = (row["corpus"], row["model"], trained_on, tested_on, row.get("variant", AS_PUBLISHED))
            self._figures[key][row["seed"]] = row["f1"] if "f1" in row else row["accuracy"]
            if "epochs" in row:
                self.epochs[row["corpus"], row["model"]] = row["epochs"]

    def select(
        self, corpus: str, model: str, trained_on: str | None = None, variant: str = AS_PUBLISHED
    ) -> list[BySeed]:
        """Return a model's figures on each perturbation, by seed. A test that was not run has none.

        Args:
            corpus: A key of ``CORPORA``.
            model: A key of ``TITLES``.
            trained_on: A perturbation, or ``all``. By default, each test is of the model that was trained for it.
            variant: The variant of the test.
        """
        return [self._figures[corpus, model, trained_on or kind, kind, variant] for kind in PERTURBATIONS]


def format_coherence_tables(folder: Path) -> str:
    """Return every table for which the folder has results."""
    results = Results(folder)
    tables = [_format_accuracy_table(results, corpus, variant) for corpus, variant in VARIANT_NOTES]
    tables += [_format_cross_table(results, model) for model in CROSS_TESTED]
    tables += [_format_act_table(results), _format_act_gain_table(results)]
    return join_tables(tables)


def _format_accuracy_table(results: Results, corpus: str, variant: str) -> str:
    title = f"Accuracy (%) on {CORPORA[corpus]}{VARIANT_NOTES[corpus, variant]}"
    rows = _format_model_rows(results, corpus, (*BASELINES, "s-dicoh", "m-dicoh"), variant)
    rows += _format_model_rows(results, corpus, ("m-dicoh", "turn-head"), variant, trained_on=ALL)
    rows += _format_lead_rows(results, corpus, variant)
    return format_table(title, HEADER, rows)


def _format_cross_table(results: Results, model: str) -> str:
    rows = []
    for trained_on in PERTURBATIONS:
        figures = results.select("dailydialog", model, trained_on)
        if any(figures):
            rows.append([trained_on.upper(), *map(_format_figure, figures)])
    return format_table(f"{TITLES[model]} across perturbations on DailyDialog", ("Trained on", *COLUMNS), rows)


def _format_act_table(results: Results) -> str:
    rows = _format_model_rows(results, "dailydialog", list(ACT_MODELS), AS_PUBLISHED)
    return format_table("Act F1 (%) on DailyDialog, by training set", HEADER, rows)


def _format_act_gain_table(results: Results) -> str:
    """Compare S-DiCoh with M-DiCoh seed by seed, wherever they share more than one."""
    s_dicoh = results.select("dailydialog", "s-dicoh")
    m_dicoh = results.select("dailydialog", "m-dicoh")
    rows = []
    for column, without_acts, with_acts in zip(COLUMNS, s_dicoh, m_dicoh, strict=True):
        seeds = sorted(without_acts.keys() & with_acts.keys())
        if len(seeds) < 2:
            continue
        for seed in seeds:
            gain = with_acts[seed] - without_acts[seed]
            rows.append([column, seed, f"{without_acts[seed]:.1f}", f"{with_acts[seed]:.1f}", f"{gain:+.1f}"])
    return format_table("What act prediction adds on DailyDialog", ("", "Seed", "S-DiCoh", "M-DiCoh", "Gain"), rows)


def _format_model_rows(
    results: Results, corpus: str, models: Sequence[str], variant: str, trained_on: str | None = None
) -> list[list[str]]:
    """Return a row under ``HEADER`` for each of the models that has a result, and one for the paper's."""
    rows = []
    for model in models:
        figures = results.select(corpus, model, trained_on, variant)
        seed_counts = sorted({len(by_seed) for by_seed in figures if by_seed})
        if not seed_counts:
            continue
        title = TITLES[model]
        texts = [_format_figure(by_seed) for by_seed in figures]
        if trained_on == ALL:
            title += ", all four at once"
        epochs = str(results.epochs.get((corpus, model), ""))
        rows.append([title, *texts, epochs, " or ".join(map(str, seed_counts))])
        if trained_on != ALL and variant == AS_PUBLISHED:
            rows.append(
                [f"*{title}, published*", *(f"*{value:.1f}*" for value in PUBLISHED_FIGURES[corpus][model]), "", ""]
            )
    return rows


def _format_lead_rows(results: Results, corpus: str, variant: str) -> list[list[str]]:
    """Return M-DiCoh's lead over the best baseline on each perturbation, or nothing if any result is missing."""
    means = {}
    for model in ("m-dicoh", *BASELINES):
        figures = results.select(corpus, model, variant=variant)
        if not all(figures):
            return []
        means[model] = [fmean(by_seed.values()) for by_seed in figures]

    columns = range(len(COLUMNS))
    ours = [f"{_compute_lead(means, column):+.1f}" for column in columns]
    rows = [["M-DiCoh's lead over the best baseline", *ours, "", ""]]
    if variant == AS_PUBLISHED:
        published = [f"*{_compute_lead(PUBLISHED_FIGURES[corpus], column):+.1f}*" for column in columns]
        rows.append(["*Its lead, published*", *published, "", ""])
    return rows


def _compute_lead(accuracies: Mapping[str, Sequence[float]], column: int) -> float:
    return accuracies["m-dicoh"][column] - max(accuracies[baseline][column] for baseline in BASELINES)


def _format_figure(by_seed: BySeed) -> str:
    """Return the mean over the seeds, with the standard deviation if there are several."""
    values = list(by_seed.values())
    if not values:
        return "–"
    if len(values) == 1:
        return f"{values[0]:.1f}"
    return f"{fmean(values):.1f} ± {stdev(values):.1f}"
