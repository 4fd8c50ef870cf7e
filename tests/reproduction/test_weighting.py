import gzip
import json
from collections import Counter

import pytest
import torch
import yaml

from dataset_scripts.dialogue import Dialogue, texts
from dataset_scripts.messages import Turn
from modeling_dicoh.reproduction.weighting.bench import Bench
from modeling_dicoh.reproduction.weighting.films import Films, list_exchanges, swap_responses
from modeling_dicoh.reproduction.weighting.plan import DEFAULT_CORPORA, MODELS, WeightingSettings
from modeling_dicoh.reproduction.weighting.run_together import run_together
from modeling_dicoh.reproduction.weighting.tables import format_weighting_tables
from modeling_dicoh.storage.record import read_record

from chats import ROOT, TINY_PAIR_RECIPE, orders, read_lines, zipped

TALKS = [order["utterances"] for order in orders()]


def list_table_rows():
    rows = []
    for corpus in DEFAULT_CORPORA:
        rows += [(corpus, model) for model in MODELS[corpus]]
    return rows


def format_subtitles(talks):
    """Give each talk a minute, and each of its utterances a second."""
    cues = []
    for minute, talk in enumerate(talks):
        for second, text in enumerate(talk):
            time = f"00:{minute:02}:{second:02}"
            cues.append(f"{len(cues) + 1}\n{time},000 --> {time},900\n{text}\n")
    return "\n".join(cues)


def format_play(talks):
    scenes = []
    for talk in talks:
        speeches = [f"<sp who='{'XY'[place % 2]}'><p>{text}</p></sp>" for place, text in enumerate(talk)]
        scenes.append(f"<div>{''.join(speeches)}</div>")
    return f"<TEI>{''.join(scenes)}</TEI>"


@pytest.fixture(scope="module")
def films(tmp_path_factory):
    data = tmp_path_factory.mktemp("data")
    zipped(data / "films/subtitles.zip", {"film.srt": format_subtitles(TALKS)})
    zipped(data / "films/plays.zip", {f"{start}.xml": format_play(TALKS[start::4]) for start in range(4)})
    lines = []
    for number, talk in enumerate(TALKS, start=60):
        lines.append(json.dumps({"utterances": talk, "speakers": list("XYXYY"), "film": f"m{number}"}))
    (data / "films/cornell.jsonl.gz").write_bytes(gzip.compress("\n".join(lines).encode()))
    dailydialog = "".join(" __eou__ ".join([*talk, "\n"]) for talk in TALKS)
    zipped(data / "dailydialog/test.zip", {"dialogues_test.txt": dailydialog})
    return data


@pytest.fixture
def reproduce(dicoh, films, language_model, tmp_path):
    changes = TINY_PAIR_RECIPE | {"epochs": 1, "vocabulary_size": 50}
    settings = {"changes": changes, "weigher_epochs": 1, "language_model": str(language_model), "generative_pairs": 20}
    (tmp_path / "tiny.yaml").write_text(yaml.safe_dump(settings))
    command = ["reproduce", "weighting", "--data", films, "-o", tmp_path / "out", "--settings", tmp_path / "tiny.yaml"]
    return lambda *flags: dicoh(*command, *flags)


def test_no_film_is_in_two_parts_and_none_from_the_subtitles_is_tested(films):
    parts = {}
    for name, dialogues in Films(films).cornell.items():
        parts[name] = {dialogue.fields["film"] for dialogue in dialogues}
    assert sum(map(len, parts.values())) == len(set().union(*parts.values())) == len(TALKS)
    assert "m90" in parts["weigher"]


def test_swaps_move_responses_and_are_labelled(films):
    exchanges = list_exchanges(Films(films).subtitles)
    noisy, is_true = swap_responses(exchanges)
    assert Counter(texts(new.response) for new in noisy) == Counter(texts(old.response) for old in exchanges)
    assert [new.context for new in noisy] == [old.context for old in exchanges]
    moved = sum(new.response is not old.response for new, old in zip(noisy, exchanges, strict=True))
    assert moved == round(0.4 * len(exchanges))
    assert 0.6 <= sum(is_true) / len(exchanges) < 0.7


def test_a_film_is_run_together_as_sentences_and_only_answers_count_as_replies():
    first = (Turn("Sit down. Is Mr. Lee in?", "X"), Turn("No. Why?", "Y"))
    second = (Turn("Taxi!", "Z"), Turn("Where to?", "X"))
    scenes = [Dialogue(0, first, fields={"film": "a"}), Dialogue(1, second, fields={"film": "a"})]
    exchanges, is_reply = run_together([*scenes, Dialogue(2, second, fields={"film": "b"})])
    responses = [exchange.response for exchange in exchanges]
    assert responses == [(Turn(text),) for text in ("Is Mr. Lee in?", "No.", "Why?", "Taxi!", "Where to?", "Where to?")]
    assert is_reply == [False, True, False, False, True, True]
    assert [len(exchange.context) for exchange in exchanges] == [1, 2, 3, 4, 5, 1]


def test_the_subtitles_are_divided_as_for_the_stored_results(reproduce, tmp_path):
    assert reproduce("--seeds", 1, "--corpora", "subtitles", "--models", "weighting-model").status == 0
    record = read_record(tmp_path / "out/models/subtitles-weigher")
    assert record["corpora"]["subtitles"] == 44  # The first release trains on as many of these 54 dialogues.


@pytest.mark.parametrize("changes", [{}, {"split_rule": "hash"}])
def test_no_setting_changes_how_the_subtitles_are_divided(changes, tmp_path):
    bench = Bench(tmp_path, tmp_path, WeightingSettings(changes=changes), torch.device("cpu"))
    assert bench.recipe.split_rule == "rank"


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
    assert cells == list_table_rows()
    assert outcome.out == (tmp_path / "out/tables.md").read_text()
    assert outcome.out.count("**") == 12
    assert not (tmp_path / "out/answers").exists()
    assert "| *Weighting model, published* | *0.47* | *0.63* | *0.85* |" in outcome.out
    assert reproduce("--seeds", 1) == (0, outcome.out, "")
    assert reproduce("--seeds", 2, "--corpora", "swapped", "--models", "equal").err.count("Cell ") == 1
    (tmp_path / "tiny.yaml").write_text("weigher_epochs: 2")
    assert "come from a different" in reproduce().error


def test_mistakes_are_named(reproduce, tmp_path):
    assert "unknown name 'bm25'" in reproduce("--models", "bm25").error
    assert "subtitles.zip: not found" in reproduce("--data", tmp_path, "--models", "tf-idf").err
    assert "not empty" in reproduce("-o", tmp_path).error


def test_the_manual_shows_the_committed_results():
    tables = format_weighting_tables(ROOT / "results/weighting")
    assert tables in (ROOT / "docs/weighting-evidence.md").read_text("utf-8")
    rows = read_lines((ROOT / "results/weighting/results.jsonl").read_text())
    assert {(row["corpus"], row["model"]) for row in rows} == set(list_table_rows())
