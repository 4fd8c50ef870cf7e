import json
import os
import shutil
from pathlib import Path

import datasets
import pytest
from huggingface_hub import HfApi, ModelCard

from modeling_dicoh import DiCohForCoherence, Scorer
from modeling_dicoh.model.modeling_coherence import CODE_FILES

from chats import HOTEL, ROOT, orders
from hub_stand_in import TOKEN, Repository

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


def test_pushing_pairs_again_takes_the_earlier_ones_off_the_hub(dicoh, hub, workshop, tmp_path):
    for seed in (0, 1):
        dicoh("pairs", workshop.dialogues, "-o", tmp_path / "pairs", "--seed", seed)
        dicoh("push", tmp_path / "pairs", "me/again")
    local = {path.relative_to(tmp_path / "pairs").as_posix() for path in tmp_path.glob("pairs/**/*.*")}
    assert set(hub.repositories["dataset", "me/again"].files) == local


def test_a_dataset_on_the_hub_is_an_input(dicoh, hub, scorer, workshop, tmp_path):
    HfApi().create_repo("me/chats", repo_type="dataset")
    hub.repositories["dataset", "me/chats"].files["train.jsonl"] = workshop.dialogues.read_bytes()
    scores = [record["score"] for record in dicoh("score", "me/chats").records]
    assert scores == pytest.approx([result.score for result in scorer.score(orders())])
    assert dicoh("filter", "me/chats", "-o", tmp_path / "kept.parquet", "--keep", "0.5").status == 0
    assert len(datasets.Dataset.from_parquet(str(tmp_path / "kept.parquet"))) == 27
    assert "no such file, and no dataset" in dicoh("score", "me/nothing").error


def test_a_split_on_the_hub_is_streamed_by_itself(dicoh, hub, workshop):
    HfApi().create_repo("me/logs", repo_type="dataset")
    hub.repositories["dataset", "me/logs"].files = {
        "train.jsonl": b"{broken",
        "test.jsonl": workshop.dialogues.read_bytes(),
    }
    assert len(dicoh("score", "me/logs/test").records) == 54
    assert not list(Path(datasets.config.HF_DATASETS_CACHE).glob("me___logs/**/*.arrow"))
    assert "Use me/logs/train or me/logs/test." in dicoh("score", "me/logs/dev").error
    assert "me/logs/train: the stream broke off" in dicoh("score", "me/logs/train").error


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


@pytest.mark.parametrize("name", ["me/chats", "chats"])
@pytest.mark.parametrize("kind", ["model", "dataset", "space"])
def test_private_never_uploads_to_a_public_repository(dicoh, hub, trained, kind, name):
    source = {"model": [trained], "dataset": [ROOT / "tests/formats/1/pairs"], "space": [trained, "--space"]}[kind]
    public = hub.repositories[kind, "me/chats"] = Repository()
    assert "me/chats exists and is public" in dicoh("push", *source, name, "--private").error
    assert public.files == {}
    public.private = True
    assert dicoh("push", *source, name, "--private").status == 0
    assert public.commits == 1


@pytest.mark.parametrize("kind", [Scorer, DiCohForCoherence])
def test_private_holds_in_python_too(hub, trained, kind):
    public = hub.repositories["model", "me/chats"] = Repository()
    with pytest.raises(ValueError, match="is public"):
        kind.from_pretrained(trained).push_to_hub("chats", private=True)
    assert public.files == {}


@pytest.mark.parametrize("kind", [Scorer, DiCohForCoherence])
def test_changed_weights_take_the_old_results_off_the_hub(hub, trained, kind):
    loaded = kind.from_pretrained(trained)
    loaded.push_to_hub("me/model")
    files = hub.repositories["model", "me/model"].files
    assert ModelCard(files["README.md"].decode()).data.eval_results
    files["notes.txt"] = b"mine"

    getattr(loaded, "model", loaded).head.key.weight.data += 1
    loaded.push_to_hub("me/model")
    assert ModelCard(files["README.md"].decode()).data.eval_results is None
    assert set(files) == COMPLETE - {"training.json"} | {"notes.txt"}


def test_tags_go_into_the_card(hub, trained):
    DiCohForCoherence.from_pretrained(trained).push_to_hub("me/model", tags=["support", "dicoh"], max_shard_size="5GB")
    card = ModelCard(hub.repositories["model", "me/model"].files["README.md"].decode())
    assert card.data.tags == ["dialogue", "coherence", "dicoh", "support"]
    assert card.data.eval_results


def test_a_mistyped_option_leaves_no_repository(hub, trained):
    with pytest.raises(TypeError, match="comit_message"):
        DiCohForCoherence.from_pretrained(trained).push_to_hub("me/model", comit_message="First")
    assert not hub.repositories


def test_a_revision_is_saved_with_its_own_tokenizer_and_card(hub, trained, tmp_path):
    other = ROOT / "tests/formats/2/turn"
    DiCohForCoherence.from_pretrained(other).push_to_hub("me/branches")
    DiCohForCoherence.from_pretrained(trained).push_to_hub("me/branches", revision="older")
    for revision, source in (("older", trained), ("main", other)):
        DiCohForCoherence.from_pretrained("me/branches", revision=revision).save_pretrained(tmp_path / revision)
        for name in ("tokenizer.json", "README.md", "weights.safetensors"):
            assert (tmp_path / revision / name).read_bytes() == (source / name).read_bytes()


def test_a_model_is_saved_with_the_files_of_the_commit_that_it_was_loaded_from(hub, trained, tmp_path):
    DiCohForCoherence.from_pretrained(trained).push_to_hub("me/moving")
    model = DiCohForCoherence.from_pretrained("me/moving")
    DiCohForCoherence.from_pretrained(ROOT / "tests/formats/2/turn").push_to_hub("me/moving")
    model.save_pretrained(tmp_path)
    assert (tmp_path / "tokenizer.json").read_bytes() == (trained / "tokenizer.json").read_bytes()


@pytest.mark.parametrize("kind", [Scorer, DiCohForCoherence])
def test_a_local_encoder_goes_along_and_its_path_does_not(hub, trained_on_encoder, tmp_path_factory, kind):
    kind.from_pretrained(trained_on_encoder).push_to_hub("me/bundled")
    for name, content in hub.repositories["model", "me/bundled"].files.items():
        assert tmp_path_factory.getbasetemp().name.encode() not in content, name
    assert Scorer.from_pretrained("me/bundled").score([HOTEL]) == Scorer.from_pretrained(trained_on_encoder).score(
        [HOTEL]
    )


def test_the_path_in_an_older_checkpoint_is_not_pushed(dicoh, hub, trained_on_encoder, sentence_encoder, tmp_path):
    older = shutil.copytree(trained_on_encoder, tmp_path / "older", ignore=shutil.ignore_patterns("encoder"))
    config, record = (json.loads((older / name).read_text()) for name in ("config.json", "training.json"))
    config["sentence_encoder"] = record["settings"]["recipe"]["model"]["sentence_encoder"] = str(sentence_encoder)
    del config["credits"]
    (older / "config.json").write_text(json.dumps(config | {"format_version": 1}))
    (older / "training.json").write_text(json.dumps(record | {"format_version": 1}))
    (older / "README.md").write_text(f"It stands on `{sentence_encoder}`.")

    assert dicoh("push", older, "me/older").status == 0
    for name, content in hub.repositories["model", "me/older"].files.items():
        assert str(sentence_encoder).encode() not in content, name
    assert Scorer.from_pretrained("me/older").score([HOTEL]) == Scorer.from_pretrained(older).score([HOTEL])


def test_a_borrowing_checkpoint_saves_a_complete_folder(paper, tmp_path):
    paper.model.save_pretrained(tmp_path)
    assert {path.name for path in tmp_path.iterdir()} == SHIPPED
    assert Scorer.from_pretrained(tmp_path).score([HOTEL]) == paper.score([HOTEL])


def test_an_unknown_hub_model_gets_one_line(dicoh, hub):
    assert "me/nothing: unknown model" in dicoh("score", EXAMPLES, "--model", "me/nothing").error
