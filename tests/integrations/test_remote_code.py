"""A checkpoint loads, scores, saves and serves with Transformers alone, in release 5 and in 4.57."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from modeling_dicoh import DEFAULT_CHECKPOINT, PairScorer, Scorer

from chats import ROOT, messages, orders

# Only what transformers and torch bring along can be imported.
WITHOUT_THE_PACKAGE = """
import json, runpy, sys
for name in "modeling_dicoh dataset_scripts datasets accelerate evaluate scipy pandas pyarrow wrapt sklearn".split():
    sys.modules[name] = None
import transformers
from transformers import AutoModel, AutoModelForSequenceClassification, AutoTokenizer, pipeline

chat, sources, weigher = json.load(sys.stdin)
lines = [message["content"] for message in chat]
text = "\\n".join(lines)
found = {"version": transformers.__version__, "scores": [], "served": []}
for number, source in enumerate(sources):
    tokenizer = AutoTokenizer.from_pretrained(source, trust_remote_code=True)
    model = AutoModelForSequenceClassification.from_pretrained(source, trust_remote_code=True)
    padded = tokenizer([text, text * 2], padding=True, return_tensors="pt")
    found["scores"].append([
        model(padded["input_ids"]).score[0].item(),
        model(**tokenizer.apply_chat_template(chat, return_dict=True, return_tensors="pt")).score.item(),
        pipeline("text-classification", model=source, trust_remote_code=True)(text)[0]["score"],
        pipeline("dialogue-coherence", model=source, trust_remote_code=True)(chat)["score"],
    ])
    model.save_pretrained(f"saved{number}")
    handler = runpy.run_path(f"saved{number}/handler.py")["EndpointHandler"](f"saved{number}")
    found["served"].append(handler({"inputs": chat, "parameters": {"role": "assistant"}})[0]["score"])

tokenizer = AutoTokenizer.from_pretrained(weigher, trust_remote_code=True)
ids = [tokenizer([line, text], padding=True, return_tensors="pt")["input_ids"] for line in lines[:2]]
found["weight"] = AutoModel.from_pretrained(weigher, trust_remote_code=True)(*ids).logits[0].sigmoid().item()
print(json.dumps(found))
"""


@pytest.fixture(params=["5.", "4.57."])
def release(request, monkeypatch):
    if request.param == "4.57.":
        folder = os.environ.get("DICOH_TRANSFORMERS_4")
        if not folder:
            (pytest.fail if os.environ.get("CI") else pytest.skip)("set DICOH_TRANSFORMERS_4: see docs/development.md")
        monkeypatch.setenv("PYTHONPATH", folder)
    return request.param


def test_checkpoints_work_without_this_package(dicoh, hub, release, trained_with_reader, tmp_path):
    assert dicoh("push", ROOT / "tests/formats/1/turn", "me/older").status == 0
    assert dicoh("push", trained_with_reader, "me/on-encoders").status == 0
    sources = [str(shutil.copytree(DEFAULT_CHECKPOINT, tmp_path / "copy")), "me/older", "me/on-encoders"]
    weigher = PairScorer.from_pretrained(ROOT / "tests/formats/1/weighting")
    weigher.save_pretrained(tmp_path / "weigher")
    chat = messages([text.lower() for text in orders()[0]["utterances"]])  # As a reader's tokens spell it.

    output = subprocess.check_output(
        [sys.executable, "-c", WITHOUT_THE_PACKAGE],
        input=json.dumps([chat, sources, str(tmp_path / "weigher")]).encode(),
        cwd=tmp_path,
        env=os.environ | {"HF_HOME": str(tmp_path / "empty")},
    )
    found = json.loads(output)
    assert found["version"].startswith(release)
    assert found["weight"] == pytest.approx(weigher.weigh([chat])[0][1], abs=1e-5)
    for number, source in enumerate(sources):
        scorer = Scorer.from_pretrained(source)
        assert found["scores"][number] == pytest.approx([scorer.score([chat])[0].score] * 4, abs=1e-5)
        assert found["served"][number] == pytest.approx(scorer.score([chat], role="assistant")[0].score, abs=1e-5)
        assert Scorer.from_pretrained(tmp_path / f"saved{number}").score([chat]) == scorer.score([chat])
