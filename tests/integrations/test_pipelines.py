import runpy
import shutil
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from transformers import pipeline

from dataset_scripts.messages import UNSPOKEN_ROLES, find_spoken_places, read_messages
from modeling_dicoh import DEFAULT_CHECKPOINT, Scorer
from modeling_dicoh.model.pipeline_coherence import OMITTED_FIELDS, DialogueCoherencePipeline
from modeling_dicoh.model.tokenizer_files import CHAT_TEMPLATE

from chats import BROKEN, HOTEL, ROOT, messages, write_lines
from providers import ANSWER, QUESTION
from providers import LOGS as PROVIDERS_LOGS

CHAT = [{"role": "system", "content": "Be kind."}, *messages(BROKEN), {"role": "assistant", "content": None}]
CHAT[1] = {"role": "user", "content": [{"type": "image"}, {"type": "text", "text": BROKEN[0].replace(" ", "\n")}]}


def relabel(user, assistant, role_field="role", text_field="content"):
    return [{role_field: role, text_field: text} for role, text in zip([user, assistant] * 2, HOTEL, strict=True)]


def interrupt(log, message):
    return [*log[:3], message, *log[3:]]


NOISE = "Penguins raise their chicks on the ice."
# In each, people say HOTEL and nothing else.
LOGS = {
    "ipython": interrupt(messages(HOTEL), {"role": "ipython", "content": NOISE}),
    "model": relabel("user", "model"),
    "capitals": interrupt(relabel("User", "ChatGPT"), {"role": "Tool", "content": NOISE}),
    "sharegpt": interrupt(relabel("human", "gpt", "from", "value"), {"from": "observation", "value": NOISE}),
    "speakers": interrupt(relabel("Ann", "bot", "speaker", "text"), {"speaker": "system", "text": NOISE}),
    "reasoning": interrupt(messages(HOTEL), {"type": "reasoning", "content": NOISE}),
}
NAMES = st.sampled_from([None, "", "user", "Assistant:", "GPT", " System ", *sorted(UNSPOKEN_ROLES)])
CONTENTS = st.sampled_from(
    [None, "", " ", "Hi.", "Two\nlines.", 7, float("nan"), [{"type": "image"}, {"text": "A"}, {"text": "B"}]]
)
MESSAGES = st.fixed_dictionaries(
    {"content": CONTENTS},
    optional={"role": NAMES, "from": NAMES, "speaker": NAMES, "value": CONTENTS, "type": st.just("reasoning")},
)


@pytest.fixture(scope="module")
def pipe():
    return pipeline("dialogue-coherence")


@pytest.fixture(scope="module")
def handler():
    return runpy.run_path(f"{DEFAULT_CHECKPOINT}/handler.py")["EndpointHandler"](DEFAULT_CHECKPOINT)


def assert_same_result(found, expected):
    for name, value in expected.to_dict().items():
        if name == "breaks":
            assert found[name] == value
        elif name not in OMITTED_FIELDS:
            assert found[name] == pytest.approx(value, abs=1e-5), name


def test_the_stock_pipeline_takes_one_utterance_a_line(scorer):
    results = pipeline("text-classification", model=DEFAULT_CHECKPOINT)(
        ["\n".join(HOTEL), "\n".join(BROKEN)], batch_size=2
    )
    assert results == [
        {"label": "coherent", "score": pytest.approx(result.score, abs=1e-5)}
        for result in scorer.score([HOTEL, BROKEN])
    ]


@pytest.mark.parametrize("batch_size", [1, 3])
@pytest.mark.parametrize("role", [None, "user"])
def test_the_dialogue_pipeline_agrees_with_the_scorer(pipe, scorer, batch_size, role):
    dialogues = [CHAT, HOTEL, [], ["Hi."], messages(HOTEL)]
    results = pipe(dialogues, batch_size=batch_size, role=role)
    for found, expected in zip(results, scorer.score(dialogues, role=role), strict=True):
        assert_same_result(found, expected)


@pytest.mark.parametrize("role", [None, "assistant", "Model"])
@pytest.mark.parametrize("name", LOGS)
def test_every_way_in_gives_one_answer(dicoh, pipe, handler, scorer, tmp_path, name, role):
    log = LOGS[name]
    (expected,) = scorer.score([log], role=role)
    plain = messages(HOTEL)
    if name in ("ipython", "capitals", "sharegpt"):
        plain = interrupt(plain, {"role": "tool", "content": NOISE})
    spoken = scorer.score([plain], role=role)[0]
    assert expected.score == pytest.approx(spoken.score, abs=1e-5)

    flags = ["--role", role] if role else []
    (written,) = dicoh("score", write_lines(tmp_path / "log.jsonl", [{"messages": log}]), *flags).records
    (served,) = handler({"inputs": log, "parameters": {"role": role}})
    for found in (written, served, pipe(log, role=role), pipe([log], role=role)[0]):
        assert_same_result(found, expected)
    assert scorer.tokenizer.apply_chat_template(log, tokenize=False) == "\n".join(HOTEL)


@pytest.mark.parametrize("name", PROVIDERS_LOGS)
def test_the_pipeline_and_the_template_read_each_provider_s_log(pipe, scorer, name):
    log = PROVIDERS_LOGS[name]
    assert_same_result(pipe(log), scorer.score([log])[0])
    if not name.startswith("langchain,"):
        assert scorer.tokenizer.apply_chat_template(log, tokenize=False) == f"{QUESTION}\n{ANSWER}"


def test_the_pipeline_reads_a_transcript_as_the_scorer_does(pipe, scorer):
    text = "User: How do I list files?\nAssistant: Like this:\n\n```\nls: a\n```\nUser: Thanks."
    assert len(pipe(text)["turn_scores"]) == 3
    assert_same_result(pipe(text), scorer.score([{"utterances": text}])[0])


@given(st.lists(MESSAGES, min_size=1, max_size=5))
def test_the_chat_template_says_what_the_scorer_reads(scorer, log):
    turns = read_messages(log)
    lines = [" ".join(turns[place].text.split()) for place in find_spoken_places(turns)]
    assert scorer.tokenizer.apply_chat_template(log, tokenize=False) == "\n".join(lines)


@pytest.mark.parametrize("version", [1, 2])
def test_an_older_checkpoint_is_saved_with_today_s_template_unless_its_own_was_edited(tmp_path, version):
    older = shutil.copytree(ROOT / f"tests/formats/{version}/turn", tmp_path / "older")
    Scorer.from_pretrained(older).save_pretrained(tmp_path / "saved")
    assert (tmp_path / "saved/chat_template.jinja").read_text() == CHAT_TEMPLATE
    (older / "chat_template.jinja").write_text("{{ messages }}")
    Scorer.from_pretrained(older).save_pretrained(tmp_path / "saved")
    assert (tmp_path / "saved/chat_template.jinja").read_text() == "{{ messages }}"


def test_one_chat_gives_one_result_with_acts(pipe):
    assert pipe(CHAT)["acts"][:3] == [None, "inform", "question"]
    assert pipe("\n".join(BROKEN))["weakest_turn"] == 3


def test_the_dialogue_pipeline_runs_the_paper_s_head(paper):
    result = DialogueCoherencePipeline(paper.model, paper.tokenizer, device=-1)(messages(HOTEL))
    assert (result["score"], result["turn_scores"]) == (pytest.approx(paper.score([HOTEL])[0].score, abs=1e-5), None)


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


@pytest.mark.parametrize("first", ["import modeling_dicoh", "import transformers.pipelines"])
@pytest.mark.parametrize("broken", ["model.layers", "model.pipeline_coherence", "integrations.pipelines"])
def test_where_the_package_cannot_work_transformers_still_imports(first, broken):
    code = f"""import sys
sys.modules["modeling_dicoh.{broken}"] = None
{first}
import modeling_dicoh
from transformers import AutoModel, pipeline
"""
    outcome = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert outcome.returncode == 0, outcome.stderr
    assert "DiCoh could not register itself" in outcome.stderr
