"""Credits come from the recipe, and a licence follows the weights."""

import json
import shutil

import pytest
import yaml
from huggingface_hub import ModelCard

from dataset_scripts.corpora import fingerprint_corpus, read_corpora
from modeling_dicoh import DiCohForCoherence, Scorer, train
from modeling_dicoh.model.licence import IS_LISTED, choose_licence, describe_terms, make_credit
from modeling_dicoh.training.recipe_files import load_recipe

from chats import ROOT, orders, write_lines

NON_COMMERCIAL = "cc-by-nc-sa-4.0"


def read_card(folder):
    return ModelCard.load(folder / "README.md")


@pytest.fixture
def train_with_credits(workshop, tmp_path):
    def run(name, credits=None, **options):
        (tmp_path / "recipe.yaml").write_text(yaml.safe_dump({"base": str(workshop.turn), "credits": credits or {}}))
        if "model" not in options:
            options["vectors"] = workshop.vectors
        path = write_lines(tmp_path / f"{name}.jsonl", orders())
        train(path, tmp_path / name, recipe=tmp_path / "recipe.yaml", epochs=1, **options)
        return read_card(tmp_path / name)

    return run


@pytest.mark.parametrize(
    ("licences", "chosen"),
    [
        (["MIT", "CC BY 4.0", "CC0"], "apache-2.0"),
        (["MIT", "CC BY-SA 4.0"], "cc-by-sa-4.0"),
        (["MIT", "CC BY-NC 4.0"], "cc-by-nc-4.0"),
        (["not stated", "cc-by-nc-sa-3.0"], NON_COMMERCIAL),
        (["CC BY-NC 4.0", "CC BY-NC-ND 4.0"], "other"),
        (["CC BY-SA-NC 4.0"], "other"),
        (["Non-commercial use only"], "other"),
        (["MIT", "not stated"], None),
        (["MIT", "CC BY-ND 4.0"], None),
        (["for research only"], None),
        ([], None),
    ],
)
def test_the_strictest_terms_decide(licences, chosen):
    assert choose_licence([{"licence": licence} for licence in licences]) == chosen


@pytest.mark.parametrize("name", ["plays", "dailydialog"])
def test_a_file_s_name_earns_no_credit(train_with_credits, name):
    card = train_with_credits(name)
    assert card.data.license is None
    assert f"| {name} | not stated | not stated |" in card.text


def test_nor_does_it_in_a_folder_of_pairs(dicoh, tmp_path):
    dicoh("pairs", write_lines(tmp_path / "plays.jsonl", orders()), "-o", tmp_path / "pairs")
    assert "plays" in (card := (tmp_path / "pairs/README.md").read_text("utf-8"))
    assert "DraCor" not in card
    assert "CC0" not in card


def test_a_recipe_credits_a_corpus_by_its_name_or_by_its_text(train_with_credits, workshop):
    credit = {"title": "Drinks | <b>", "authors": "The café", "licence": "MIT"}
    fingerprint = fingerprint_corpus(read_corpora([workshop.dialogues])["orders"])
    for name, key in (("named", "named"), ("renamed", fingerprint)):
        card = train_with_credits(name, {key: credit})
        assert card.data.license == "apache-2.0"
        assert r"| Drinks \| \<b\> | The café | MIT | 45 |" in card.text


def test_a_card_names_once_what_a_first_release_s_run_and_a_later_one_both_used():
    earlier = [make_credit("Orders", dialogues=50), make_credit("Hotels", dialogues=7)]
    terms = describe_terms([*earlier, make_credit("Orders", dialogues=54) | {IS_LISTED: True}])
    assert [line.split()[-2] for line in terms.splitlines()[2:5] if line] == ["7", "54"]


def test_a_credit_for_no_corpus_is_reported(train_with_credits, caplog):
    assert train_with_credits("mine", {"mien": {"licence": "MIT"}}).data.license is None
    assert 'credits "mien", which is none of the corpora (mine)' in caplog.text


def test_further_training_keeps_the_earlier_terms(train_with_credits, tmp_path):
    train_with_credits("first", {"first": {"licence": "CC BY-NC-SA 4.0"}})
    card = train_with_credits("second", {"second": {"licence": "MIT"}}, model=tmp_path / "first")
    assert card.data.license == NON_COMMERCIAL
    assert "| first |" in card.text


@pytest.mark.parametrize("tensor", ["head.key.weight", "encoder.word_vectors.weight"])
@pytest.mark.parametrize("kind", [Scorer, DiCohForCoherence])
def test_changed_weights_keep_their_licence_and_lose_their_results(tmp_path, kind, tensor):
    source = tmp_path / "original"
    Scorer.from_pretrained("dailydialog").save_pretrained(source)
    for folder in (tmp_path / "changed", tmp_path / "changed again"):
        loaded = kind.from_pretrained(source)
        getattr(loaded, "model", loaded).get_parameter(tensor).data[5] += 1
        loaded.save_pretrained(folder)
        card = read_card(folder)
        assert (card.data.license, card.data.eval_results) == (NON_COMMERCIAL, None)
        assert "| DailyDialog |" in card.text
        assert not (folder / "training.json").exists()
        source = folder


def test_a_model_built_from_a_config_keeps_its_licence(tmp_path):
    scorer = Scorer.from_pretrained("dailydialog")
    model = DiCohForCoherence(scorer.model.config)
    model.load_state_dict(scorer.model.state_dict())
    model.save_pretrained(tmp_path)
    assert read_card(tmp_path).data.license == NON_COMMERCIAL


@pytest.mark.parametrize(
    ("stated", "kept"), [(NON_COMMERCIAL, NON_COMMERCIAL), ([NON_COMMERCIAL], NON_COMMERCIAL), ("apache-2.0", None)]
)
def test_an_older_card_passes_on_a_restriction_but_no_guessed_permission(tmp_path, stated, kept):
    older = shutil.copytree(ROOT / "tests/formats/1/turn", tmp_path / "older")
    (older / "README.md").write_text(f"---\nlicense: {stated}\ntags: [dicoh]\n---\n")
    model = DiCohForCoherence.from_pretrained(older)
    model.head.key.weight.data += 1
    model.save_pretrained(tmp_path / "changed")
    assert read_card(tmp_path / "changed").data.license == kept
    assert json.loads((tmp_path / "changed/config.json").read_text())["credits"][0]["title"] == "orders"


@pytest.mark.parametrize(("count", "is_public"), [(271, True), (7, False)])
def test_an_older_card_s_credit_is_kept_unless_it_was_guessed_for_a_user_s_file(tmp_path, caplog, count, is_public):
    older = shutil.copytree(ROOT / "tests/formats/1/turn", tmp_path / "older")
    row = f"| American plays from DraCor | Fischer et al. 2019 | CC0 | {count} |"
    (older / "README.md").write_text(f"---\nlicense: apache-2.0\ntags: [dicoh]\n---\n{row}\n")
    model = DiCohForCoherence.from_pretrained(older)
    model.save_pretrained(tmp_path / "unchanged")
    assert ("going by a file's name" in caplog.text) != is_public
    model.head.key.weight.data += 1
    model.save_pretrained(tmp_path / "changed")
    card = read_card(tmp_path / "changed")
    assert (row in card.text, card.data.license) == (is_public, "apache-2.0" if is_public else None)


@pytest.mark.parametrize(
    ("path", "title"),
    [
        ("dailydialog", "DailyDialog"),
        ("dailydialog/train.zip", "DailyDialog"),
        ("films/plays.zip", "American plays from DraCor"),
        ("chat/multiwoz.jsonl.gz", "MultiWOZ"),
    ],
)
def test_a_public_corpus_is_known_by_its_text(data, path, title):
    (dialogues,) = read_corpora([data / path]).values()
    for recipe in ("turn", "m-dicoh", "weighting"):
        assert load_recipe(recipe).credits[fingerprint_corpus(dialogues)].title == title
