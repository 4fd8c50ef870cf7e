"""What users have stored opens in every later release. `formats/N` was written at format version N; never edit it."""

import json
import shutil
from pathlib import Path

import datasets
import pytest
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from dataset_scripts.perturbed import folder as pairs_folder
from modeling_dicoh import PairScorer, Scorer, train
from modeling_dicoh.model import configuration_dicoh
from modeling_dicoh.reproduction import journal
from modeling_dicoh.storage import record
from modeling_dicoh.training import state

from chats import read_lines

FORMATS = Path(__file__).parent / "formats"


def versions_with(name):
    """Run a test on each version that stores ``name``. A kind whose format did not change is not stored again."""
    folders = sorted(path.parent for path in FORMATS.glob(f"*/{name}"))
    return pytest.mark.parametrize("stored", folders, ids=lambda folder: folder.name)


@pytest.mark.parametrize(
    ("module", "name"),
    [
        (configuration_dicoh, "*/config.json"),
        (record, "turn/training.json"),
        (state, "unfinished"),
        (pairs_folder, "pairs"),
        (journal, "reproduced"),
    ],
)
def test_each_version_has_a_stored_example(module, name):
    for version in range(1, module.FORMAT_VERSION + 1):
        assert list((FORMATS / str(version)).glob(name))


@versions_with("turn")
@pytest.mark.parametrize("head", ["paper", "turn"])
def test_a_checkpoint_gives_the_scores_that_it_gave(stored, head, tmp_path):
    dialogues = read_lines((stored / "orders.jsonl").read_text())[:3]
    expected = pytest.approx(json.loads((stored / "scores.json").read_text())[head], abs=1e-5)
    scorer = Scorer.from_pretrained(stored / head)
    assert [result.score for result in scorer.score(dialogues)] == expected
    lines = ["\n".join(dialogue["utterances"]) for dialogue in dialogues]
    inputs = AutoTokenizer.from_pretrained(stored / head)(lines, padding=True, return_tensors="pt")
    assert AutoModelForSequenceClassification.from_pretrained(stored / head)(**inputs).score.tolist() == expected
    scorer.save_pretrained(tmp_path)
    assert "| orders | validation |" in (tmp_path / "README.md").read_text("utf-8")


@pytest.mark.parametrize("name", ["2/signals", "3/cls", "3/reader"])
def test_a_checkpoint_with_the_signals_gives_the_results_that_it_gave(name):
    scorer = Scorer.from_pretrained(FORMATS / name)
    for expected in read_lines((FORMATS / f"{name}-results.jsonl").read_text()):
        (result,) = scorer.score([expected["messages"]])
        assert result.turn_scores == pytest.approx(expected["turn_scores"], abs=1e-5)
        assert result.breaks == expected["breaks"]


@versions_with("unfinished")
def test_an_unfinished_run_resumes(stored, tmp_path):
    folder = shutil.copytree(stored / "unfinished", tmp_path / "run")
    done = state.read_progress(folder).epochs
    train(stored / "orders.jsonl", folder, recipe=stored / "recipe.yaml", vectors=stored / "vectors.txt", resume=True)
    epochs = record.read_record(folder)["epochs"]
    assert (len(done), epochs[:1], len(epochs)) == (1, done, 2)


@versions_with("pairs")
def test_a_pairs_folder_opens_whole(stored):
    for kind, splits in pairs_folder.read_manifest(stored / "pairs")["configs"].items():
        loaded = datasets.load_dataset(str(stored / "pairs"), kind)
        for split, entry in splits.items():
            groups = pairs_folder.read_pair_groups(stored / "pairs", kind, split)
            assert 2 * sum(len(group.perturbed) for group in groups) == len(loaded[split]) == entry["pairs"]


@versions_with("weighting")
@pytest.mark.parametrize("kind", ["weighting", "dual-encoder"])
def test_a_pair_model_gives_the_weights_that_it_gave(stored, kind):
    (weights,) = PairScorer.from_pretrained(stored / kind).weigh(read_lines((stored / "orders.jsonl").read_text())[:1])
    assert weights == pytest.approx(json.loads((stored / "weights.json").read_text())[kind], abs=1e-5)


@versions_with("reproduced")
def test_a_folder_of_results_goes_on(dicoh, stored, tmp_path):
    folder = shutil.copytree(stored / "reproduced", tmp_path / "run")
    settings = json.loads((folder / "settings.json").read_text())
    del settings["format_version"]
    (tmp_path / "settings.yaml").write_text(json.dumps(settings))
    flags = ["--corpora", "swapped", "--models", "equal", "--seeds", 1, "--settings", tmp_path / "settings.yaml"]
    outcome = dicoh("reproduce", "weighting", "--data", tmp_path, "-o", folder, *flags)
    assert outcome == (0, (stored / "reproduced/tables.md").read_text(), "")
