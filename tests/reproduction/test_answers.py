import gzip
import json
import shutil

import pytest
import torch
import yaml
from transformers import AutoTokenizer

from modeling_dicoh.integrations.weighted_examples import weighted_examples
from modeling_dicoh.integrations.weighted_trainer import pad_examples, weighted_loss
from modeling_dicoh.reproduction.weighting.answers.pile import score_pile, weigh_pile
from modeling_dicoh.reproduction.weighting.answers.plan import TITLES, AnswerSettings
from modeling_dicoh.reproduction.weighting.answers.prompts import RESERVED, Answer, read_reserved_answers
from modeling_dicoh.reproduction.weighting.answers.tables import format_answer_tables
from modeling_dicoh.reproduction.weighting.language_models import continue_prompts, load_language_model
from modeling_dicoh.reproduction.weighting.unpadded import join_examples, reading_joined_examples

from chats import HOTEL, read_lines

TEMPLATE = (
    "{% for message in messages %}{{ message.role }} : {{ message.content }} <end> {% endfor %}"
    "{% if add_generation_prompt %}assistant : {% endif %}"
)
SIZES = {"test_prompts": 4, "validation_prompts": 2}
LOOP = "The pool is open and " * 12


def write_lines(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))


@pytest.fixture(scope="module")
def prompts(tmp_path_factory):
    """Twenty-four reserved prompts, half of them with a long answer, and one that is not reserved."""
    lines = [json.dumps({"id": "seen", "utterances": ["Was this trained on?", "It was."]})]
    for number, prompt_id in enumerate(RESERVED.read_text().split()[:24]):
        reply = f"Yes, pool {number} is open until nine." + " Towels are at the desk." * 30 * (number % 2)
        lines.append(json.dumps({"id": prompt_id, "utterances": [f"Is pool {number} open today?", reply]}))
    data = tmp_path_factory.mktemp("data")
    (data / "chat").mkdir()
    (data / "chat/oasst1_pairs.jsonl.gz").write_bytes(gzip.compress("\n".join(lines).encode()))
    return data


@pytest.fixture
def reproduce(dicoh, prompts, language_model, tmp_path):
    chat_model = shutil.copytree(language_model, tmp_path / "chat-model")
    tokenizer = AutoTokenizer.from_pretrained(chat_model)
    tokenizer.chat_template = TEMPLATE
    tokenizer.save_pretrained(chat_model)

    def run(*flags, **changes):
        writers = [{"model": str(language_model), "temperature": 1, "answers": 3}]
        answers = SIZES | {"writers": writers, "writer_tokens": 6, "model": str(chat_model), "steps": 2}
        (tmp_path / "tiny.yaml").write_text(yaml.safe_dump({"answers": answers | {"new_tokens": 6} | changes}))
        options = ["--data", prompts, "-o", tmp_path / "out", "--settings", tmp_path / "tiny.yaml", "--seeds", 1]
        return dicoh("reproduce", "weighting", *options, "--corpora", "answers", *flags)

    return run


def label_the_rest(folder):
    with (folder / "labels.jsonl").open("a") as file:
        for row in read_lines((folder / "unlabelled.jsonl").read_text()):
            file.write(json.dumps({"digest": row["digest"], "fit": 4 if row["reply"].startswith("Yes") else 0}) + "\n")


def test_only_reserved_prompts_are_used_and_none_is_in_two_parts(prompts):
    parts = read_reserved_answers(prompts, AnswerSettings(**SIZES))
    assert {name: len(answers) for name, answers in parts.items()} == {"test": 4, "validation": 2, "train": 18}
    ids = [answer.prompt_id for answers in parts.values() for answer in answers]
    assert sorted(ids) == sorted(RESERVED.read_text().split()[:24])


def test_it_lists_the_replies_without_labels_and_goes_on_once_they_have_them(reproduce, tmp_path):
    folder = tmp_path / "out/answers"
    first = reproduce()
    assert first.status == 0, first.err
    assert "true-labels is not run" in first.err
    assert "lack a label" in first.err
    assert "Ends by itself" in first.out
    assert "Broken" not in first.out
    listed = read_lines((folder / "unlabelled.jsonl").read_text())
    assert {tuple(row) for row in listed} == {("digest", "prompt", "reply")}
    assert listed == sorted(listed, key=lambda row: (row["prompt"], row["digest"]))

    label_the_rest(folder)
    assert reproduce().err.count("Cell ") == 1
    if (folder / "unlabelled.jsonl").exists():
        label_the_rest(folder)
    last = reproduce()
    assert last.err == ""
    assert not (folder / "unlabelled.jsonl").exists()
    assert all(last.out.count(f"| {title} |") == 2 for title in TITLES.values())
    runs = {row["model"]: row for row in read_lines((folder / "runs.jsonl").read_text())}
    assert runs["true-labels"]["training_answers"] == runs["equal"]["training_answers"] - 3
    assert 'a different "steps"' in reproduce(steps=3).error


def test_mistakes_are_named(reproduce, language_model, tmp_path):
    assert "24 reserved prompts" in reproduce(test_prompts=30).error
    assert "no chat template" in reproduce("-o", tmp_path / "plain", model=str(language_model)).err
    assert reproduce("--models", "equal").status == 0
    write_lines(tmp_path / "out/answers/labels.jsonl", [{"digest": "a", "fit": 7}])
    assert "is no label" in reproduce("--models", "equal").error
    write_lines(tmp_path / "out/answers/labels.jsonl", [{"digest": "a", "fit": 1}, {"digest": "a", "fit": 3}])
    assert "two different fits" in reproduce("--models", "equal").error


def test_the_pile_is_weighed_as_the_commands_weigh_it(dicoh, tmp_path):
    pile = [Answer("1", "Is the pool open today?", reply) for reply in ("Yes, the pool is open until nine.", LOOP)]
    write_lines(tmp_path / "pile.jsonl", [{"messages": answer.messages} for answer in pile])
    dicoh("weigh", tmp_path / "pile.jsonl", "-o", tmp_path / "weighed.jsonl", "--role", "assistant")
    weights = [row["weight"] for row in read_lines((tmp_path / "weighed.jsonl").read_text())]
    scores = score_pile(tmp_path, pile, torch.device("cpu"))
    assert weigh_pile(tmp_path, scores, "weigh") == pytest.approx(weights, abs=1e-4)
    assert weigh_pile(tmp_path, scores, "filter") == weigh_pile(tmp_path, scores, "rules") == [1, 0]
    assert weigh_pile(tmp_path, scores, "equal") == [1, 1]


def test_the_strict_filter_drops_a_doubtful_answer_and_an_older_folder_gains_it(tmp_path):
    pile = [
        Answer("1", "The link says that it has expired.", "Error 503: Service Unavailable. Please try again later.")
    ]
    write_lines(tmp_path / "scores.jsonl", [{"digest": pile[0].digest, "rules": 1.0, "is_kept": True, "weight": 0.5}])
    scores = score_pile(tmp_path, pile, torch.device("cpu"))
    assert weigh_pile(tmp_path, scores, "strict-filter") == [scores[0]["weight"] >= 0.7] == [0]
    assert weigh_pile(tmp_path, scores, "filter") == [1]


def test_the_tables_give_the_share_of_the_ceiling_that_is_won_back(tmp_path):
    runs = []
    for model, broken in (("equal", 6), ("filter", 3), ("true-labels", 2)):
        replies = [{"digest": "bad", "reply": LOOP, "has_ended": False}] * broken
        replies += [{"digest": "doubtful", "reply": "Perhaps.", "has_ended": True}] * (10 - broken)
        replies = [reply | {"prompt_id": str(number)} for number, reply in enumerate(replies)]
        cell = {"corpus": "answers", "model": model, "seed": 0}
        runs.append(cell | {"training_answers": 5, "loss": 2.0, "replies": replies})
    write_lines(tmp_path / "answers/runs.jsonl", runs)
    write_lines(tmp_path / "answers/labels.jsonl", [{"digest": "bad", "fit": 1}, {"digest": "doubtful", "fit": 2}])
    labelled, counted = format_answer_tables(tmp_path)[:2]
    assert "| After `dicoh filter` | 30.0% | -30.0 (-60.0 to +0.0) | 75% | 1 |" in labelled
    assert "| After `dicoh filter` | 5 | 30.0% | 70.0% | 2.000 |" in counted


def test_cold_sampling_of_a_batch_writes_what_generate_writes_for_each_prompt(language_model):
    tokenizer, model = load_language_model(str(language_model), "answers")
    torch.manual_seed(0)
    for weight in model.parameters():
        torch.nn.init.normal_(weight)
    # Let a token that some prompts lead to end the text, so that the batch shrinks on the way.
    tokenizer.eos_token = continue_prompts(model, tokenizer, HOTEL[:1], 8, 1e-6)[0].text.split()[-1]
    continuations = continue_prompts(model, tokenizer, HOTEL, 8, 1e-6)
    for prompt, (text, has_ended) in zip(HOTEL, continuations, strict=True):
        ids = tokenizer(prompt, return_tensors="pt")["input_ids"]
        options = {"max_new_tokens": 8, "eos_token_id": tokenizer.eos_token_id, "attention_mask": torch.ones_like(ids)}
        new = model.generate(ids, do_sample=False, **options)[0, ids.shape[1] :].tolist()
        assert has_ended == (new[-1] == tokenizer.eos_token_id)
        assert text == tokenizer.decode(new[:-1] if has_ended else new)
    assert len({len(text.split()) for text, _ in continuations}) > 1


def test_joined_examples_give_the_loss_of_a_padded_batch(language_model):
    tokenizer, model = load_language_model(str(language_model), "answers")
    records = [
        {"context": ["where is the station"], "response": "it is over there", "weight": 0.25},
        {"context": ["hello"], "response": "good morning to you and to your dog", "weight": 1.0},
    ]
    examples = list(weighted_examples(records, tokenizer))

    def measure(batch):
        labels, weights = batch.pop("labels"), batch.pop("token_weights")
        return weighted_loss(model(**batch), labels, None, weights).item()

    with reading_joined_examples(model):
        joined = measure(join_examples(examples))
    assert joined == pytest.approx(measure(pad_examples(examples)), rel=1e-6)
