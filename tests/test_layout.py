"""Imports run one way, all that is imported is declared, and each kind of extension touches one place."""

import ast
import csv
import json
import re
import shutil
import subprocess
import sys
from graphlib import TopologicalSorter
from importlib.metadata import packages_distributions
from importlib.util import resolve_name

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from torch import nn

from modeling_dicoh import Scorer, train
from modeling_dicoh.model import modeling_coherence
from modeling_dicoh.model.utterance_encoder import UtteranceEncoder

from chats import HOTEL, ROOT

PACKAGES = ("modeling_dicoh", "dataset_scripts")
# Each may import only those after it.
ORDER = [
    "__main__",
    "cli",
    "reproduction",
    "integrations",
    "training",
    "evaluation",
    "curation",
    "reply_models",
    "scoring",
    "hub",
    "storage",
    "tokenization",
    "model",
    "intervals",
    "plain_text",
]
# These stand above all of those. The Space's app is a program that the package copies, and never imports.
ENTRY_POINTS = ("modeling_dicoh.__init__", "modeling_dicoh.hub.space.app")


def read_imports():
    """Return the modules that each module imports, also inside its functions."""
    paths = {}
    for package in PACKAGES:
        for path in (ROOT / package).rglob("*.py"):
            if "checkpoints" not in path.parts:
                paths[".".join(path.relative_to(ROOT).with_suffix("").parts)] = path
    imports = {module: set() for module in paths}
    for module, path in paths.items():
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                imports[module].update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                base = resolve_name("." * node.level + (node.module or ""), module.rpartition(".")[0])
                for alias in node.names:
                    imports[module].add(f"{base}.{alias.name}" if f"{base}.{alias.name}" in paths else base)
    return imports


IMPORTS = read_imports()


def test_imports_run_one_way():
    upward = []
    for module, imported in IMPORTS.items():
        package, part, *_ = module.split(".")
        for name in imported:
            if not name.startswith("modeling_dicoh.") or module in ENTRY_POINTS:
                continue
            if package == "dataset_scripts" or ORDER.index(name.split(".")[1]) < ORDER.index(part):
                upward.append(f"{module} imports {name}")
    assert upward == []


def test_no_modules_import_each_other():
    assert set(TopologicalSorter(IMPORTS).static_order()) >= set(IMPORTS)


def test_dataset_scripts_need_no_torch():
    for module, imported in IMPORTS.items():
        if module.startswith("dataset_scripts."):
            assert not {name.split(".")[0] for name in imported} & {"torch", "transformers", "modeling_dicoh"}, module


def list_siblings(module):
    return {name for name in IMPORTS[module] if name.split(".")[0] in PACKAGES}


def test_the_code_that_goes_with_the_weights_imports_only_its_siblings():
    for module in IMPORTS:
        if module.startswith("modeling_dicoh.model."):
            assert all(name.startswith("modeling_dicoh.model.") for name in list_siblings(module)), module


@pytest.mark.parametrize("entry", ["configuration_dicoh", "modeling_coherence", "modeling_pairs", "pipeline_coherence"])
def test_an_entry_module_imports_what_its_siblings_do(entry):
    """From a local folder, Transformers 4 copies no others."""
    direct = list_siblings(f"modeling_dicoh.model.{entry}")
    for sibling in direct:
        assert list_siblings(sibling) <= direct, sibling


def test_what_is_imported_is_declared_and_what_is_declared_is_imported():
    code = "import json, runpy, setuptools; setuptools.setup = lambda **given: print(json.dumps(given)); "
    settings = json.loads(
        subprocess.check_output([sys.executable, "-c", code + "runpy.run_path('setup.py')"], cwd=ROOT)
    )
    required = {canonicalize_name(Requirement(line).name) for line in settings["install_requires"]}
    optional = {Requirement(settings["extras_require"][name][0]).name for name in ("demo", "plot", "ray", "spacy")}

    distributions, used = packages_distributions(), set()
    for name in set().union(*IMPORTS.values()):
        top = name.split(".")[0]
        if top not in (*sys.stdlib_module_names, *PACKAGES):
            used.add(canonicalize_name(distributions.get(top, [top])[0]))
    assert used - optional == required


def test_a_new_kind_of_encoder_needs_only_its_class_and_its_entry(workshop, tmp_path, monkeypatch):
    class ScaledEncoder(UtteranceEncoder):
        def __init__(self, config):
            super().__init__(config)
            self.scale = nn.LayerNorm(2 * config.utterance_hidden_size)

        def describe(self):
            return "scaled vectors"

        def forward(self, batch):
            utterances = super().forward(batch)
            return utterances._replace(vectors=self.scale(utterances.vectors))

    monkeypatch.setattr(modeling_coherence, "ENCODERS", [ScaledEncoder, *modeling_coherence.ENCODERS])
    trained = train(workshop.dialogues, tmp_path, recipe=workshop.turn, vectors=workshop.vectors, epochs=1)
    loaded = Scorer.from_pretrained(tmp_path)
    assert loaded.model.encoder.scale.bias.any()
    assert loaded.score([HOTEL]) == trained.score([HOTEL])
    assert "on scaled vectors" in (tmp_path / "README.md").read_text("utf-8")


EVERY_WAY_IN = """
import json, sys, evaluate
from transformers import pipeline
import modeling_dicoh
from modeling_dicoh.cli import main

chat = json.loads(sys.argv[1])
open("in.jsonl", "w").write(sys.argv[1] + "\\n" + sys.argv[1])
for name in ("out.jsonl", "out.csv"):
    main(["score", "in.jsonl", "-o", name])
print(json.dumps([
    modeling_dicoh.Scorer.from_pretrained().score([chat])[0].replies,
    modeling_dicoh.BatchScorer()({"utterances": [chat]})["replies"][0].as_py(),
    evaluate.load(modeling_dicoh.COHERENCE_MEASUREMENT).compute(data=[chat])["replies"][0],
    pipeline("dialogue-coherence")([chat])[0]["replies"],
    json.loads(open("out.jsonl").readline())["replies"],
]))
"""


def test_a_new_field_of_the_result_needs_only_its_definition(tmp_path):
    for package in PACKAGES:
        shutil.copytree(ROOT / package, tmp_path / package, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("scoring/result.py", "model/result.py"):  # The second is generated from the first.
        path = tmp_path / "modeling_dicoh" / name
        text = re.sub(r"\n    breaks: .* = None\n", r"\g<0>    replies: int = 7\n", path.read_text("utf-8"))
        path.write_text(text, "utf-8")
    output = subprocess.check_output([sys.executable, "-c", EVERY_WAY_IN, json.dumps(HOTEL)], cwd=tmp_path)
    assert json.loads(output) == [7] * 5
    assert next(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))["replies"] == "7"
