import csv
import io
import shutil
from itertools import product

import pytest
import yaml

from dataset_scripts.perturbed.perturbations import PERTURBATIONS
from dataset_scripts.splits import assign_splits
from modeling_dicoh.reply_models import parsing
from modeling_dicoh.reproduction.coherence.networks import load_cell_recipe
from modeling_dicoh.reproduction.coherence.pairs import CorpusPairs
from modeling_dicoh.reproduction.coherence.plan import (
    ACT_MODELS,
    ALL,
    CORPORA,
    TITLES,
    Cell,
    CoherenceSettings,
    plan_cells,
)
from modeling_dicoh.reproduction.coherence.tables import format_coherence_tables

from chats import ROOT, TINY_RECIPE, orders, read_lines, zipped

TALKS = [order["utterances"] for order in orders()]
EVERY_CELL = set(plan_cells(CORPORA, TITLES, (*PERTURBATIONS, ALL), seeds=1))


def write_switchboard(data, talks):
    files = {}
    for index, talk in enumerate(talks):
        text = io.StringIO()
        rows = zip("ABBABA", [*talk, "Bye."], ["qy", "qw", "sd", "+", "fc", "fc"], strict=True)
        csv.writer(text).writerows([("caller", "text", "act_tag"), *rows])
        files[f"sw_{index}.utt.csv"] = text.getvalue()
    zipped(data / "swda.zip", files)


@pytest.fixture(scope="module")
def corpora(tmp_path_factory):
    data = tmp_path_factory.mktemp("data")
    fresh = ["Is the pool open?", "Until nine.", "Bring a towel.", "I will.", "Enjoy the swim."]
    for split, talks in (("train", TALKS[:16]), ("validation", TALKS[20:23]), ("test", [*TALKS[:2], fresh])):
        files = {
            f"dialogues_{split}.txt": "".join(" __eou__ ".join([*talk, "\n"]) for talk in talks),
            f"dialogues_act_{split}.txt": "2 2 3 1 1\n" * len(talks),
        }
        zipped(data / f"dailydialog/{split}.zip", files)
    write_switchboard(data, TALKS[:12])
    (data / "smart_stopwords.txt").write_text("do\nyou\n")
    return data


@pytest.fixture
def reproduce(dicoh, corpora, tmp_path):
    tiny = {name: TINY_RECIPE | {"epochs": 1} for name in CORPORA}
    (tmp_path / "tiny.yaml").write_text(yaml.safe_dump({"passes": 1, "paper": tiny, "turn": tiny}))
    command = ["reproduce", "coherence", "--data", corpora, "-o", tmp_path / "out", "--seeds", 1]
    return lambda *flags: dicoh(*command, "--settings", tmp_path / "tiny.yaml", *flags)


@pytest.mark.parametrize(("model", "has_acts"), [("s-dicoh", False), ("m-dicoh", True)])
@pytest.mark.parametrize(("corpus", "epochs", "pairs_per_batch"), [("dailydialog", 20, 128), ("switchboard", 10, 16)])
def test_the_defaults_are_the_published_protocol(corpus, epochs, pairs_per_batch, model, has_acts):
    _, recipe = load_cell_recipe(Cell(corpus, model, "ui", 3), CoherenceSettings())
    assert (recipe.epochs, recipe.acts, recipe.perturbations, recipe.seed) == (epochs, has_acts, ["ui"], 3)
    assert 2 * recipe.perturbations_per_epoch * recipe.dialogues_per_batch == pairs_per_batch
    assert recipe.perturbations_per_epoch * recipe.corpus_passes[corpus] == 20


def test_switchboard_is_divided_as_for_the_stored_results(tmp_path):
    write_switchboard(tmp_path, TALKS[:24])
    pairs = CorpusPairs(tmp_path, "switchboard")
    # These are the dialogues that the first release holds out.
    assert [dialogue.id for dialogue in pairs.splits["validation"]] == ["sw_10", "sw_8"]
    assert [dialogue.id for dialogue in pairs.splits["test"]] == ["sw_13", "sw_15"]
    assert pairs.splits != assign_splits(pairs.dialogues, "hash"), "this corpus cannot tell the two rules apart"


@pytest.mark.parametrize(("model", "trained_on"), [("s-dicoh", "uo"), ("turn-head", ALL)])
def test_no_setting_changes_how_a_network_s_corpus_is_divided(model, trained_on):
    changes = {"switchboard": {"split_rule": "hash"}}
    for settings in (CoherenceSettings(), CoherenceSettings(paper=changes, turn=changes)):
        _, recipe = load_cell_recipe(Cell("switchboard", model, trained_on, 0), settings)
        assert recipe.split_rule == "rank"


def test_every_cell_is_filled_once_over_several_runs(reproduce, dicoh, corpora, spacy_model, browser, tmp_path):
    out = tmp_path / "out"
    assert "| ASeq | " in reproduce("--models", "ASeq,cosim", "--corpora", "dailydialog").out
    assert not (out / "models").exists()
    first = (out / "results.jsonl").read_text()
    (out / "results.jsonl").write_text(first + '{"corpus": "dail')
    outcome = reproduce()
    assert outcome.status == 0, outcome.err
    assert (out / "results.jsonl").read_text().startswith(first)
    rows, acts = (read_lines((out / name).read_text()) for name in ("results.jsonl", "acts.jsonl"))
    assert set(map(Cell.from_row, rows)) == {cell for cell in EVERY_CELL if cell.model not in ACT_MODELS}
    assert len({(Cell.from_row(row), row["perturbation"], row["variant"]) for row in rows}) == len(rows)
    assert sorted((row["model"], row["trained_on"]) for row in acts) == sorted(product(ACT_MODELS, PERTURBATIONS))
    assert {row["dialogues"] for row in rows if row["variant"] == "no-overlap"} == {1}
    assert outcome.out == (out / "tables.md").read_text("utf-8")
    assert "–" not in outcome.out
    assert "| *M-DiCoh, published* | *95.9* | *88.2* |" in outcome.out
    assert (out / "across-perturbations.png").read_bytes().startswith(b"\x89PNG")
    assert reproduce() == (0, outcome.out, "")

    model = out / "models/dailydialog-m-dicoh-ui-0"
    dicoh("evaluate", corpora / "dailydialog", "--model", model, "--min-utterances", 5, "-o", tmp_path / "e.jsonl")
    evaluated = read_lines((tmp_path / "e.jsonl").read_text())
    measured = [row["value"] for row in evaluated if row["variant"] == "all"]
    cell = [row for row in rows if Cell.from_row(row).name == model.name and row["variant"] == "published"]
    assert [row["accuracy"] for row in cell] == pytest.approx(measured)

    page = browser.new_page()
    page.goto((out / "attention.html").as_uri())
    assert page.locator("h3").all_inner_texts() == ["S-DiCoh", "M-DiCoh"]
    left, right = (article.bounding_box() for article in page.locator("article").all())
    assert left["y"] == right["y"]

    again = reproduce("--seeds", 2, "--corpora", "dailydialog", "--models", "s-dicoh,m-dap", "--trained-on", "ui")
    assert again.err.count("Cell ") == 2
    assert "What act prediction adds" in again.out
    assert not list(out.glob("models/*-1"))
    shutil.rmtree(out)  # Every model holds a copy of the word vectors.


def test_mistakes_are_named_before_any_work(reproduce, dicoh, tmp_path, monkeypatch):
    assert "unknown name 'bert'" in reproduce("--models", "bert").error
    assert "no experiment fits" in reproduce("--models", "s-dap", "--corpora", "switchboard").error
    assert "swda.zip: not found" in reproduce("--data", tmp_path, "--corpora", "switchboard").error
    monkeypatch.setattr(parsing, "SPACY_MODEL", "no_such_model")
    parsing.load_english.cache_clear()
    assert "--models can leave out" in reproduce().error
    assert not (tmp_path / "out").exists()
    assert reproduce("--models", "random").status == 0
    assert 'different "method"' in dicoh("reproduce", "weighting", "--data", tmp_path, "-o", tmp_path / "out").error


def test_the_manual_shows_the_committed_results():
    folder = ROOT / "results/coherence"
    assert format_coherence_tables(folder) in (ROOT / "docs/reproducing.md").read_text("utf-8")
    rows = read_lines((folder / "results.jsonl").read_text() + (folder / "acts.jsonl").read_text())
    assert set(map(Cell.from_row, rows)) >= EVERY_CELL
