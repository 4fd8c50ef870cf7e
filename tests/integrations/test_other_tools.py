"""What `filter --mask` writes works with the real TRL, and the scorer works in the real datatrove."""

import gzip
import runpy
import shutil
import sys

import pytest
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer
from trl import SFTConfig, SFTTrainer

from modeling_dicoh import weighted_examples

from chats import BROKEN, GERMAN, HOTEL, ROOT, messages, read_lines, write_lines

TEMPLATE = (
    "{% for message in messages %}{{ message.role }} : {{ message.content }} <end> {% endfor %}"
    "{% if add_generation_prompt %}assistant : {% endif %}"
)
CHAT = [*BROKEN, "Is the printer switched on for two nights?"]
TRL_EXAMPLE = str(ROOT / "examples/fine_tune_trl.py")


@pytest.fixture
def chat_model(language_model, tmp_path):
    folder = shutil.copytree(language_model, tmp_path / "model")
    (folder / "chat_template.jinja").write_text(TEMPLATE)
    return folder


@pytest.fixture
def masked(dicoh, tmp_path):
    path = write_lines(tmp_path / "chats.jsonl", [{"messages": messages(CHAT)}])
    outcome = dicoh("filter", path, "-o", tmp_path / "masked.jsonl", "--mask", "--role", "assistant")
    assert "2 kept, 1 broken and masked" in outcome.err
    return str(tmp_path / "masked.jsonl")


def compute_loss_of_replies(folder, places):
    """Work out by hand the mean loss of the tokens of some of the chat's replies."""
    model, tokenizer = AutoModelForCausalLM.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)
    ids, labels = [], []
    for place, message in enumerate(messages(CHAT)):
        head, body = (tokenizer(text)["input_ids"] for text in (f"{message['role']} :", f"{message['content']} <end>"))
        ids += head + body
        labels += [-100] * len(head) + (body if place in places else [-100] * len(body))
    return model(torch.tensor([ids]), labels=torch.tensor([labels])).loss.item()


@pytest.mark.parametrize("way", ["tokens", "completions"])
def test_masked_replies_add_nothing_to_the_loss_of_trl(chat_model, masked, tmp_path, way):
    if way == "tokens":
        examples = weighted_examples(masked, AutoTokenizer.from_pretrained(chat_model), role="assistant")
    else:
        examples = runpy.run_path(TRL_EXAMPLE)["load_replies"](masked)
    settings = SFTConfig(str(tmp_path / "tuned"), max_steps=1, save_strategy="no", use_cpu=True, bf16=False)
    loss = SFTTrainer(str(chat_model), settings, train_dataset=examples).train().training_loss
    assert loss == pytest.approx(compute_loss_of_replies(chat_model, [1, 5]), abs=1e-5)
    assert loss != pytest.approx(compute_loss_of_replies(chat_model, [1, 3, 5]), abs=1e-4)


def test_the_trl_example_keeps_tools_and_calls_that_come_late(tmp_path):
    call = {"role": "assistant", "tool_calls": [{"function": {"name": "book", "arguments": {"nights": 2}}}]}
    last = {"messages": [*messages(HOTEL[:1]), call], "tools": [{"name": "book"}]}
    path = write_lines(tmp_path / "a.jsonl", [{"messages": messages(HOTEL)}] * 1100 + [last])
    row = runpy.run_path(TRL_EXAMPLE)["load_replies"](path)[-1]
    assert (row["completion"], row["tools"]) == ([call], '[{"name": "book"}]')


def test_the_trl_example_trains(chat_model, masked, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["", masked, str(tmp_path / "tuned"), "--model", str(chat_model)])
    runpy.run_path(TRL_EXAMPLE, run_name="__main__")
    before, after = (AutoModelForCausalLM.from_pretrained(folder) for folder in (chat_model, tmp_path / "tuned"))
    assert not torch.equal(before.lm_head.weight, after.lm_head.weight)


def test_the_datatrove_example_keeps_what_filter_keeps(tmp_path, monkeypatch):
    records = [{"id": number, "messages": messages(chat)} for number, chat in enumerate([HOTEL, BROKEN, GERMAN])]
    (tmp_path / "logs").mkdir()
    write_lines(tmp_path / "logs/a.jsonl", records)
    monkeypatch.setattr(sys, "argv", ["", str(tmp_path / "logs"), str(tmp_path / "out")])
    runpy.run_path(str(ROOT / "examples/datatrove_filter.py"), run_name="__main__")
    kept, dropped = (
        gzip.decompress((tmp_path / f"out/{name}/00000.jsonl.gz").read_bytes()) for name in ("kept", "dropped")
    )
    assert read_lines(kept) == [records[0], records[2]]
    assert read_lines(dropped) == [records[1] | {"filter_reason": "unrelated"}]
