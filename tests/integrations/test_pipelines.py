import json
import shutil
import subprocess
import sys

import pytest
from transformers import pipeline

from modeling_dicoh import DEFAULT_CHECKPOINT, Scorer
from modeling_dicoh.integrations.pipelines import make_pipeline

from chats import BROKEN, HOTEL, messages, orders

CHAT = [{"role": "system", "content": "Be kind."}, *messages(BROKEN), {"role": "assistant", "content": None}]
CHAT[1] = {"role": "user", "content": [{"type": "image"}, {"type": "text", "text": BROKEN[0].replace(" ", "\n")}]}


@pytest.fixture(scope="module")
def pipe():
    return pipeline("dialogue-coherence")


def test_the_stock_pipeline_takes_one_utterance_a_line(scorer):
    results = pipeline("text-classification", model=DEFAULT_CHECKPOINT)(
        ["\n".join(HOTEL), "\n".join(BROKEN)], batch_size=2
    )
    assert results == [
        {"label": "coherent", "score": pytest.approx(own.score, abs=1e-5)} for own in scorer.score([HOTEL, BROKEN])
    ]


@pytest.mark.parametrize("batch_size", [1, 3])
@pytest.mark.parametrize("role", [None, "user"])
def test_the_dialogue_pipeline_agrees_with_the_scorer(pipe, scorer, batch_size, role):
    dialogues = [CHAT, HOTEL, [], ["Hi."], messages(HOTEL)]
    for found, own in zip(
        pipe(dialogues, batch_size=batch_size, role=role), scorer.score(dialogues, role=role), strict=True
    ):
        assert found["score"] == pytest.approx(own.score, abs=1e-5)
        assert found["turn_scores"] == pytest.approx(own.turn_scores, abs=1e-5)
        assert found["weakest_turn"] == own.weakest_turn


def test_one_chat_gives_one_result_with_acts(pipe):
    assert pipe(CHAT)["acts"][:3] == [None, "inform", "question"]
    assert pipe("\n".join(BROKEN))["weakest_turn"] == 3


def test_the_dialogue_pipeline_runs_the_paper_s_head(paper):
    result = make_pipeline(paper.model, paper.tokenizer)(messages(HOTEL))
    assert (result["score"], result["turn_scores"]) == (pytest.approx(paper.score([HOTEL])[0].score, abs=1e-5), None)


# Only what transformers and torch bring along can be imported.
WITHOUT_THE_PACKAGE = """
import json, runpy, sys
for name in "modeling_dicoh dataset_scripts datasets accelerate evaluate scipy pandas pyarrow wrapt sklearn".split():
    sys.modules[name] = None
from transformers import AutoModelForSequenceClassification, AutoTokenizer, pipeline

text, resaved, *sources = sys.argv[1:]
found = []
for source in sources:
    tokenizer = AutoTokenizer.from_pretrained(source, trust_remote_code=True)
    model = AutoModelForSequenceClassification.from_pretrained(source, trust_remote_code=True)
    found.append([model(**tokenizer(text, return_tensors="pt")).score.item()])
    found[-1].append(pipeline("text-classification", model=source, trust_remote_code=True)(text)[0]["score"])
    found[-1].append(pipeline("dialogue-coherence", model=source, trust_remote_code=True)(text)["score"])
model.save_pretrained(resaved)
handler = runpy.run_path(f"{resaved}/handler.py")["EndpointHandler"](resaved)
chat = [{"role": role, "content": line} for role, line in zip(["user", "assistant"] * 9, text.split("\\n"))]
print(json.dumps([found, handler({"inputs": chat, "parameters": {"role": "assistant"}})]))
"""


def test_checkpoints_load_and_serve_without_this_package(dicoh, hub, trained, trained_on_encoder, tmp_path):
    dicoh("push", trained, "me/remote")
    copy = shutil.copytree(DEFAULT_CHECKPOINT, tmp_path / "copy")
    dialogue, sources = orders()[0]["utterances"], [str(copy), str(trained_on_encoder), str(trained), "me/remote"]
    command = [sys.executable, "-c", WITHOUT_THE_PACKAGE, "\n".join(dialogue), tmp_path / "resaved", *sources]
    found, (served,) = json.loads(subprocess.check_output(command, cwd=tmp_path))
    for scores, source in zip(found, sources, strict=True):
        assert scores == pytest.approx([Scorer.from_pretrained(source).score([dialogue])[0].score] * 3, abs=1e-5)
    assert served["score"] == pytest.approx(
        Scorer.from_pretrained(trained).score([messages(dialogue)], role="assistant")[0].score, abs=1e-5
    )


@pytest.mark.parametrize(
    "imports",
    [
        "import modeling_dicoh; from transformers import pipeline",
        "from transformers import pipeline; import modeling_dicoh",
        "from modeling_dicoh.model.pipeline_coherence import Conversation; from transformers import pipeline",
    ],
)
def test_with_the_package_no_remote_code_is_needed(trained, imports):
    code = f"""{imports}
pipe = pipeline("dialogue-coherence", model={str(trained)!r})
print(type(pipe).__module__, type(pipe.model).__module__)
"""
    modules = subprocess.check_output([sys.executable, "-c", code], text=True, stdin=subprocess.DEVNULL).split()
    assert modules == ["modeling_dicoh.model.pipeline_coherence", "modeling_dicoh.model.modeling_coherence"]
