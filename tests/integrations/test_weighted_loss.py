from statistics import fmean

import pytest
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, Trainer, TrainingArguments

from dataset_scripts import InputError
from modeling_dicoh import WeightedTrainer, weighted_examples
from modeling_dicoh.integrations.weighted_trainer import pad_examples

from chats import BROKEN, HOTEL, messages, write_lines

TEMPLATE = "{% for message in messages %}{{ message.role }} : {{ message.content }}\n<end> {% endfor %}"


@pytest.fixture
def tokenizer(language_model):
    return AutoTokenizer.from_pretrained(language_model)


def make_rows(*weights):
    rows = []
    for place, weight in enumerate(weights, 1):
        rows.append({"context": BROKEN[:place], "response": BROKEN[place], "weight": weight})
    return rows


def list_weighted_words(tokenizer, examples):
    words = []
    for example in examples:
        for label, weight in zip(example["labels"], example["token_weights"], strict=True):
            if label != -100:
                words.append((tokenizer.convert_ids_to_tokens(label), pytest.approx(weight)))
    return words


@pytest.fixture
def step(language_model, tmp_path):
    """Return a function that takes one step of gradient descent, and gives its loss and its change to the weights."""

    def run(examples, kind=WeightedTrainer, accumulation=1, **options):
        model = AutoModelForCausalLM.from_pretrained(language_model)
        before = torch.nn.utils.parameters_to_vector(model.parameters()).detach()
        arguments = TrainingArguments(
            tmp_path,
            max_steps=1,
            optim="sgd",
            learning_rate=1.0,
            max_grad_norm=0,
            per_device_train_batch_size=len(examples) // accumulation,
            gradient_accumulation_steps=accumulation,
            save_strategy="no",
            report_to="none",
            use_cpu=True,
        )
        loss = kind(model, arguments, train_dataset=examples, **options).train().training_loss
        return loss, torch.nn.utils.parameters_to_vector(model.parameters()).detach() - before

    return run


def test_only_the_reply_and_its_end_are_weighted_and_the_mean_weight_is_one(tokenizer):
    exchanges = [
        {"context": ["Yes"], "response": "Of course", "weight": 0.1},
        {"context": ["A"], "response": "?", "weight": 0.3},
    ]
    assert list_weighted_words(tokenizer, weighted_examples(exchanges, tokenizer)) == [
        *[(word, 0.5) for word in ("Of", "course", "<end>")],
        *[(word, 1.5) for word in ("?", "<end>")],
    ]


def test_reasoning_that_is_not_scored_is_still_trained_on(dicoh, tokenizer, tmp_path):
    reply = f"<think> the room </think> {HOTEL[1]}"
    path = write_lines(tmp_path / "a.jsonl", [{"messages": messages([HOTEL[0], reply])}])
    for form in ("pairs", "records"):
        dicoh("weigh", path, "-o", tmp_path / "out.jsonl", "--format", form)
        (example,) = weighted_examples(tmp_path / "out.jsonl", tokenizer)
        learnt = [token for token in example["labels"] if token >= 0]
        assert learnt[:-1] == tokenizer(reply, add_special_tokens=False)["input_ids"]


def test_a_chat_template_lays_the_conversation_out(tokenizer):
    tokenizer.chat_template = TEMPLATE
    chat = [{"role": "system", "content": "Hi"}, *messages(["Yes", "user", "double", "ten"])]
    (example,) = weighted_examples([{"messages": chat, "turn_weights": [None, None, 3, None, 1]}], tokenizer)
    assert example["input_ids"] == tokenizer.apply_chat_template(chat)["input_ids"]
    assert list_weighted_words(tokenizer, [example]) == [("user", 1.5), ("<end>", 1.5), ("ten", 0.5), ("<end>", 0.5)]


@pytest.mark.parametrize("max_length", [2, 3, 8, 21])
def test_a_long_conversation_loses_no_token_of_a_reply(tokenizer, max_length):
    record = [{"utterances": BROKEN, "turn_weights": [None, 0.1, None, 0.7, 0.2]}]
    windows = weighted_examples(record, tokenizer, max_length=max_length)
    assert max(map(len, windows["input_ids"])) == max_length
    assert all(labels[0] == -100 for labels in windows["labels"])
    whole = weighted_examples(record, tokenizer)[0]
    expected = [
        (tokenizer.decode(label), weight)
        for label, weight in zip(whole["labels"], whole["token_weights"], strict=True)
        if weight
    ]
    assert list_weighted_words(tokenizer, list(windows)[::-1]) == expected


@pytest.mark.parametrize("form", ["pairs", "records"])
def test_both_formats_of_weigh_are_read(dicoh, scorer, tokenizer, tmp_path, form):
    path = write_lines(tmp_path / "in.jsonl", [{"messages": messages(HOTEL)}])
    dicoh("weigh", path, "-o", tmp_path / "out.jsonl", "--format", form, "--role", "assistant")
    scores = scorer.score([HOTEL])[0].turn_scores[1::2]
    assert list_weighted_words(tokenizer, weighted_examples(tmp_path / "out.jsonl", tokenizer)) == [
        (word, score / fmean(scores))
        for text, score in zip(HOTEL[1::2], scores, strict=True)
        for word in [*tokenizer.tokenize(text), "<end>"]
    ]


def test_equal_weights_give_the_ordinary_loss(tokenizer, step):
    def pad_without_weights(batch):
        padded = pad_examples([example | {"token_weights": [0]} for example in batch])
        del padded["token_weights"]
        return padded

    examples = weighted_examples(make_rows(0.3, 0.3, 0.3, 0.3), tokenizer)
    torch.testing.assert_close(step(examples), step(examples, Trainer, data_collator=pad_without_weights))


def test_a_zero_weight_gives_no_gradient(tokenizer, step):
    examples = weighted_examples(make_rows(0, 1), tokenizer)
    assert not step(examples.select([0]))[1].any()
    assert step(examples.select([1]))[1].any()


def test_accumulated_batches_take_the_step_of_one_large_batch(tokenizer, step):
    examples = weighted_examples(make_rows(0.9, 0.0, 0.2, 0.5), tokenizer)
    whole = step(examples)
    for accumulation in (2, 4):
        torch.testing.assert_close(step(examples, accumulation=accumulation), whole, rtol=1e-5, atol=1e-6)
    assert not torch.allclose(whole[1], step(weighted_examples(make_rows(1, 1, 1, 1), tokenizer))[1], atol=1e-3)


@pytest.mark.parametrize(
    ("records", "cause"),
    [
        (make_rows(0, 0), "no reply has a weight above zero"),
        (make_rows(1, -1), "dialogue 1: a weight is not a number"),
        (make_rows("high"), "not a number"),
        (make_rows(float("nan")), "not a number"),
        ([{"utterances": HOTEL, "turn_weights": [1]}], "one entry for each of the 4"),
    ],
)
def test_bad_weights_are_refused(tokenizer, records, cause):
    with pytest.raises(InputError, match=cause):
        weighted_examples(records, tokenizer)
