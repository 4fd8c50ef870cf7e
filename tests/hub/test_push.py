import os
from pathlib import Path

import datasets
import pytest

from modeling_dicoh import DiCohForCoherence, Scorer
from modeling_dicoh.model.modeling_coherence import CODE_FILES

from chats import HOTEL, ROOT, orders
from hub_stand_in import TOKEN

EXAMPLES = ROOT / "examples" / "conversations.jsonl"
COMPLETE = {
    *CODE_FILES,
    *("README.md", "config.json", "training.json", "seen-dialogues.npy", "requirements.txt"),
    *("tokenizer.json", "tokenizer_config.json", "chat_template.jinja"),
    *("weights.safetensors", "word-vectors.safetensors", "model.safetensors.index.json"),
}
SHIPPED = COMPLETE - {"seen-dialogues.npy"}


@pytest.fixture(autouse=True)
def no_dataset_viewer(monkeypatch):
    monkeypatch.setattr(datasets.config, "USE_PARQUET_EXPORT", False)  # It lives on another host.


def assert_complete(hub, name, private=False, files=COMPLETE):
    repository = hub.repositories["model", name]
    assert (set(repository.files), repository.commits, repository.private) == (files, 1, private)
    assert not any(TOKEN.encode() in content for content in repository.files.values())


@pytest.mark.parametrize("source", ["trained", "paper"])
def test_a_pushed_checkpoint_scores_as_the_original(dicoh, hub, trained, source):
    source, files = (trained, COMPLETE) if source == "trained" else (source, SHIPPED)
    outcome = dicoh("push", source, "me/coherence")
    assert outcome.status == 0
    assert_complete(hub, "me/coherence", files=files)
    assert (
        dicoh("score", EXAMPLES, "--model", "me/coherence").records
        == dicoh("score", EXAMPLES, "--model", source).records
    )
    assert TOKEN not in outcome.out + outcome.err
    assert not any(TOKEN.encode() in path.read_bytes() for path in Path(os.environ["HF_HOME"]).glob("*token*"))


@pytest.mark.parametrize("kind", [Scorer, DiCohForCoherence])
def test_push_to_hub_uploads_everything_also_from_a_hub_id(hub, trained, kind):
    kind.from_pretrained(trained).push_to_hub("me/first", private=True)
    kind.from_pretrained("me/first").push_to_hub("me/second")
    assert_complete(hub, "me/first", private=True)
    assert_complete(hub, "me/second")
    assert hub.repositories["model", "me/second"].files["README.md"] == (trained / "README.md").read_bytes()


def test_training_can_push(dicoh, hub, workshop, tmp_path):
    flags = ["--recipe", workshop.turn, "--vectors", workshop.vectors, "--push-to-hub", "me/new", "--private"]
    assert dicoh("train", workshop.dialogues, "-o", tmp_path, *flags).status == 0
    assert_complete(hub, "me/new", private=True)


def test_pairs_become_a_dataset(dicoh, hub, workshop, tmp_path):
    dicoh("pairs", workshop.dialogues, "-o", tmp_path / "pairs")
    assert dicoh("push", tmp_path / "pairs", "me/pairs").status == 0
    assert hub.repositories["dataset", "me/pairs"].commits == 1
    pushed, local = (datasets.load_dataset(name, "uo", split="test") for name in ("me/pairs", str(tmp_path / "pairs")))
    assert pushed.to_list() == local.to_list()


def test_a_dataset_on_the_hub_is_an_input(dicoh, hub, scorer, workshop, tmp_path):
    from huggingface_hub import HfApi

    HfApi().create_repo("me/chats", repo_type="dataset")
    hub.repositories["dataset", "me/chats"].files["train.jsonl"] = workshop.dialogues.read_bytes()
    scores = [own["score"] for own in dicoh("score", "me/chats").records]
    assert scores == pytest.approx([own.score for own in scorer.score(orders())])
    assert dicoh("filter", "me/chats", "-o", tmp_path / "kept.parquet", "--keep", "0.5").status == 0
    assert len(datasets.Dataset.from_parquet(str(tmp_path / "kept.parquet"))) == 27
    assert "no such file, and no dataset" in dicoh("score", "me/nothing").error


def test_a_dry_run_needs_no_token_and_sends_nothing(dicoh, hub, trained, monkeypatch):
    monkeypatch.delenv("HF_TOKEN")
    before = hub.requests
    outcome = dicoh("push", trained, "me/coherence", "--dry-run")
    assert {line.split()[0] for line in outcome.out.splitlines()[1:]} == COMPLETE
    assert hub.requests == before


def test_a_missing_token_is_reported_before_any_work(dicoh, hub, trained, workshop, tmp_path, monkeypatch):
    monkeypatch.delenv("HF_TOKEN")
    assert "no Hugging Face token" in dicoh("push", trained, "me/coherence").error
    assert (
        "no Hugging Face token"
        in dicoh("train", workshop.dialogues, "-o", tmp_path / "m", "--push-to-hub", "me/m").error
    )
    assert not (tmp_path / "m").exists()


def test_a_refusal_is_reported_without_the_token(dicoh, hub, trained, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_readOnly456")
    error = dicoh("push", trained, "me/coherence").error
    assert "refused (403" in error
    assert "hf_readOnly456" not in error


def test_after_a_dropped_connection_trying_again_works(dicoh, hub, trained):
    hub.drops_commits = True
    assert "run this again" in dicoh("push", trained, "me/coherence").error
    hub.drops_commits = False
    assert dicoh("push", trained, "me/coherence").status == 0
    assert_complete(hub, "me/coherence")


def test_private_never_uploads_to_a_public_repository(dicoh, hub, trained):
    dicoh("push", trained, "me/coherence")
    assert "exists and is public" in dicoh("push", trained, "me/coherence", "--private").error
    assert_complete(hub, "me/coherence")


def test_a_borrowing_checkpoint_saves_a_complete_folder(paper, tmp_path):
    paper.model.save_pretrained(tmp_path)
    assert {path.name for path in tmp_path.iterdir()} == SHIPPED
    assert Scorer.from_pretrained(tmp_path).score([HOTEL]) == paper.score([HOTEL])


def test_an_unknown_hub_model_gets_one_line(dicoh, hub):
    assert "me/nothing: unknown model" in dicoh("score", EXAMPLES, "--model", "me/nothing").error
