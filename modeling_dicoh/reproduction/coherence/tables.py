"""The results of the coherence experiments as Markdown, beside the published ones."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean, stdev

from dataset_scripts.perturbed.perturbations import PERTURBATIONS

from ..journal import Journal
from ..markdown import markdown_table
from .plan import ACT_MODELS, ACTS_FILE, ALL, BASELINES, CORPORA, PUBLISHED, RESULTS_FILE, TITLES

COLUMNS = [kind.upper() for kind in PERTURBATIONS]
ACROSS = ("m-dicoh", "eagrid")
VARIANTS = {
    ("dailydialog", "published"): "",
    ("dailydialog", "no-overlap"): ", without the test dialogues that overlap training",
    ("switchboard", "published"): ", whole turns moved",
    ("switchboard", "utterances"): ", single utterances moved",
}
RANKERS = [(model, False) for model in (*BASELINES, "s-dicoh", "m-dicoh")] + [("m-dicoh", True), ("turn-head", True)]


class Results:
    """The figures of a folder, by seed."""

    def __init__(self, folder: Path) -> None:
        self._figures: dict[tuple, dict[int, float]] = defaultdict(dict)
        self.epochs: dict[tuple[str, str], int] = {}
        for row in (*Journal(folder / RESULTS_FILE).rows, *Journal(folder / ACTS_FILE).rows):
            test = row.get("perturbation", row["trained_on"]), row.get("variant", "published")
            figure = row["f1"] if "f1" in row else row["accuracy"]
            self._figures[row["corpus"], row["model"], row["trained_on"] or test[0], *test][row["seed"]] = figure
            if "epochs" in row:
                self.epochs[row["corpus"], row["model"]] = row["epochs"]

    def row(
        self, corpus: str, model: str, trained_on: str | None, variant: str = "published"
    ) -> list[dict[int, float]]:
        """For each perturbation. Without ``trained_on``, each is from the model that was trained on it."""
        return [self._figures[corpus, model, trained_on or kind, kind, variant] for kind in PERTURBATIONS]


def _shown(seeds: dict[int, float], published: float | None = None) -> str:
    values = list(seeds.values())
    spread = f" ± {stdev(values):.1f}" if len(values) > 1 else ""
    return (f"{fmean(values):.1f}{spread}" if values else "–") + (f" ({published:.1f})" if published else "")


def _model_row(results: Results, corpus: str, model: str, on_all: bool, variant: str) -> Iterator[list[str]]:
    figures = results.row(corpus, model, ALL if on_all else None, variant)
    published = PUBLISHED[corpus][model] if variant == "published" and not on_all else [None] * len(figures)
    if counts := sorted({len(seeds) for seeds in figures} - {0}):
        run = [str(results.epochs.get((corpus, model), "")), " or ".join(map(str, counts))]
        yield [TITLES[model] + ", all four at once" * on_all, *map(_shown, figures, published), *run]


def _lead(results: Results, corpus: str, variant: str) -> Iterator[list[str]]:
    def published_lead(column: int) -> str:
        lead = PUBLISHED[corpus]["m-dicoh"][column] - max(PUBLISHED[corpus][own][column] for own in BASELINES)
        return f" ({lead:+.1f})" if variant == "published" else ""

    ours, *baselines = (results.row(corpus, model, None, variant) for model in ("m-dicoh", *BASELINES))
    if all(map(all, (ours, *baselines))):
        best = [max(fmean(seeds.values()) for seeds in column) for column in zip(*baselines, strict=True)]
        leads = [f"{fmean(own.values()) - best[index]:+.1f}{published_lead(index)}" for index, own in enumerate(ours)]
        yield ["M-DiCoh's lead over the best baseline", *leads, "", ""]


def _act_gain(results: Results) -> Iterator[Sequence[object]]:
    single, multiple = (results.row("dailydialog", model, None) for model in ("s-dicoh", "m-dicoh"))
    for name, without, with_acts in zip(COLUMNS, single, multiple, strict=True):
        seeds = sorted(without.keys() & with_acts.keys())
        for seed in seeds if len(seeds) > 1 else ():
            yield (
                name,
                seed,
                f"{without[seed]:.1f}",
                f"{with_acts[seed]:.1f}",
                f"{with_acts[seed] - without[seed]:+.1f}",
            )


def _tables(results: Results) -> Iterator[str]:
    header = ("", *COLUMNS, "Epochs", "Seeds")
    for (corpus, variant), note in VARIANTS.items():
        rows = [row for model, on_all in RANKERS for row in _model_row(results, corpus, model, on_all, variant)]
        title = f"Accuracy (%) on {CORPORA[corpus]}{note}" + " (published in brackets)" * (variant == "published")
        yield markdown_table(title, header, [*rows, *_lead(results, corpus, variant)])
    for model in ACROSS:
        matrix = {kind.upper(): results.row("dailydialog", model, kind) for kind in PERTURBATIONS}
        yield markdown_table(
            f"{TITLES[model]} across perturbations on DailyDialog",
            ("Trained on", *COLUMNS),
            ([name, *map(_shown, figures)] for name, figures in matrix.items() if any(figures)),
        )
    yield markdown_table(
        "Act F1 (%) on DailyDialog, by training set (published in brackets)",
        header,
        (row for model in ACT_MODELS for row in _model_row(results, "dailydialog", model, False, "published")),
    )
    yield markdown_table(
        "What act prediction adds on DailyDialog", ("", "Seed", "S-DiCoh", "M-DiCoh", "Gain"), _act_gain(results)
    )


def coherence_tables(folder: Path) -> str:
    """Every table for which the folder has results."""
    return "\n".join(filter(None, _tables(Results(folder))))
