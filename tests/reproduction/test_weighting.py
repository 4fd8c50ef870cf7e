import gzip
import json
from collections import Counter

import pytest
import yaml

from dataset_scripts.dialogue import texts
from modeling_dicoh.reproduction.weighting.films import Films, pairs_of, with_swaps
from modeling_dicoh.reproduction.weighting.plan import MODELS
from modeling_dicoh.reproduction.weighting.tables import weighting_tables

from chats import ROOT, TINY_PAIR_RECIPE, orders, read_lines, zipped

TALKS = [own["utterances"] for own in orders()]


@pytest.fixture(scope="module")
def films(tmp_path_factory):
    data = tmp_path_factory.mktemp("data")
    cues = [
        f"{5 * minute + second + 1}\n00:{minute:02}:0{second},000 --> 00:{minute:02}:0{second},900\n{text}\n"
        for minute, talk in enumerate(TALKS)
        for second, text in enumerate(talk)
    ]
    zipped(data / "films/subtitles.zip", {"film.srt": "\n".join(cues)})
    scenes = [
        "<div>"
        + "".join(f"<sp who='{'XY'[place % 2]}'><p>{text}</p></sp>" for place, text in enumerate(own))
        + "</div>"
        for own in TALKS
    ]
    zipped(data / "films/plays.zip", {f"{start}.xml": f"<TEI>{''.join(scenes[start::4])}</TEI>" for start in range(4)})
    records = [
        {"utterances": own, "speakers": list("XYXYX"), "film": f"m{index + 60}"} for index, own in enumerate(TALKS)
    ]
    (data / "films/cornell.jsonl.gz").write_bytes(gzip.compress("\n".join(map(json.dumps, records)).encode()))
    zipped(
        data / "dailydialog/test.zip", {"dialogues_test.txt": "".join(" __eou__ ".join([*own, "\n"]) for own in TALKS)}
    )
    return data


@pytest.fixture
def reproduce(dicoh, films, language_model, tmp_path):
    changes = TINY_PAIR_RECIPE | {"epochs": 1, "vocabulary_size": 50}
    settings = {"changes": changes, "weigher_epochs": 1, "language_model": str(language_model), "generative_pairs": 20}
    (tmp_path / "tiny.yaml").write_text(yaml.safe_dump(settings))
    command = ["reproduce", "weighting", "--data", films, "-o", tmp_path / "out", "--settings", tmp_path / "tiny.yaml"]
    return lambda *flags: dicoh(*command, *flags)


def test_no_film_is_in_two_parts_and_none_from_the_subtitles_is_tested(films):
    parts = {name: {own.fields["film"] for own in dialogues} for name, dialogues in Films(films).cornell.items()}
    assert sum(map(len, parts.values())) == len(set().union(*parts.values())) == len(TALKS)
    assert "m90" in parts["weigher"]


def test_swaps_move_responses_and_are_labelled(films):
    pairs = pairs_of(Films(films).subtitles)
    noisy, is_true = with_swaps(pairs)
    assert Counter(texts(pair.response) for pair in noisy) == Counter(texts(pair.response) for pair in pairs)
    assert [pair.context for pair in noisy] == [pair.context for pair in pairs]
    assert sum(new.response is not old.response for new, old in zip(noisy, pairs, strict=True)) == round(
        0.4 * len(pairs)
    )
    assert 0.6 <= sum(is_true) / len(pairs) < 0.7


def test_every_cell_is_filled_once_over_several_runs(reproduce, tmp_path):
    results = tmp_path / "out/results.jsonl"
    assert "| TF-IDF |" in reproduce("--models", "TF-IDF", "--corpora", "subtitles").out
    assert not (tmp_path / "out/models").exists()
    first = results.read_text()
    results.write_text(first + '{"corpus": "subti')
    outcome = reproduce("--seeds", 1)
    assert outcome.status == 0, outcome.err
    assert results.read_text().startswith(first)
    cells = [(row["corpus"], row["model"]) for row in read_lines(results.read_text()) if row["test"] == "cornell"]
    assert cells == [(corpus, model) for corpus, models in MODELS.items() for model in models]
    assert outcome.out == (tmp_path / "out/tables.md").read_text()
    assert outcome.out.count("**") == 10
    assert "0.47, 0.63, 0.85" in outcome.out
    assert reproduce("--seeds", 1) == (0, outcome.out, "")
    assert reproduce("--seeds", 2, "--corpora", "swapped", "--models", "equal").err.count("Cell ") == 1
    (tmp_path / "tiny.yaml").write_text("weigher_epochs: 2")
    assert "come from a different" in reproduce().error


def test_mistakes_are_named(reproduce, tmp_path):
    assert "unknown name 'bm25'" in reproduce("--models", "bm25").error
    assert "subtitles.zip: not found" in reproduce("--data", tmp_path, "--models", "tf-idf").err
    assert "not empty" in reproduce("-o", tmp_path).error


def test_the_manual_shows_the_committed_results():
    tables = weighting_tables(ROOT / "results/weighting")
    assert tables in (ROOT / "docs/weighting-evidence.md").read_text("utf-8")
    rows = read_lines((ROOT / "results/weighting/results.jsonl").read_text())
    assert {(row["corpus"], row["model"]) for row in rows} == {(name, own) for name in MODELS for own in MODELS[name]}
