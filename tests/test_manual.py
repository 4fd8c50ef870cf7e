"""The manual's links lead somewhere, and its figures are the recorded ones."""

import re
import runpy

import pytest

import dataset_scripts
import modeling_dicoh
from modeling_dicoh.storage.record import read_record
from modeling_dicoh.storage.shipped import CHECKPOINTS, FOLDERS

from chats import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def list_anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text("utf-8"), flags=re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / (path or page.name)
        assert target.exists(), path
        assert not anchor or anchor in list_anchors(target), f"{path}#{anchor}"


@pytest.mark.parametrize("name", FOLDERS)
def test_the_readme_repeats_the_recorded_figures(name):
    results = read_record(CHECKPOINTS / name)["results"]
    aucs = {result["corpus"]: f"{result['value']:.3f}" for result in results if result["metric"] == "auc"}
    row = f"| `{name}` | {aucs.get('dbdc3', 'None')} | {aucs.get('mt_bench', 'None')} |"
    assert row in (ROOT / "README.md").read_text("utf-8")


@pytest.mark.parametrize("corpus", ["mt_bench", "conture", "dbdc3"])
def test_the_readme_repeats_the_figures_on_real_failures(corpus):
    results = read_record(CHECKPOINTS / "default")["results"]
    auc, _, precision, recall = [result for result in results if result["corpus"] == corpus][:4]
    row = f"| {auc['value']:.3f} | {auc['rules_baseline']:.2f} | {precision['value']:.0f}% | {recall['value']:.0f}% |"
    assert row in (ROOT / "README.md").read_text("utf-8")


def test_the_checkpoints_page_shows_the_recorded_figures():
    tables = runpy.run_path(ROOT / "scripts/checkpoint_tables.py")["format_checkpoint_tables"](CHECKPOINTS)
    assert "`default`" in tables
    assert tables in (ROOT / "docs/checkpoints.md").read_text("utf-8"), "run python scripts/tables.py"


def test_the_reference_has_every_public_name():
    reference = (ROOT / "docs/python.md").read_text("utf-8")
    names = [*modeling_dicoh.__all__, *dataset_scripts.__all__]
    assert [name for name in names if not re.search(rf"`{name}\b", reference)] == []
