import json
import os
import re
import shutil
import socket
import tempfile
from importlib.util import find_spec
from pathlib import Path
from random import Random
from typing import NamedTuple

import pytest
import yaml
from hypothesis import settings

import chats
from extras import require
from hub_stand_in import TOKEN, Hub

# Before any Hugging Face library is imported: they read these once. No test reaches the real Hub or a real token.
HUB = Hub()
HOME = tempfile.mkdtemp(prefix="dicoh-tests-")
USER_HOME = Path(os.environ.get("HF_HOME", Path.home() / ".cache/huggingface"))
# Handed down in the environment, since pytest-xdist's workers inherit the HF_HOME that is set below.
USER_CACHE = Path(os.environ.setdefault("DICOH_USER_CACHE", os.environ.get("HF_HUB_CACHE", str(USER_HOME / "hub"))))
for name in [name for name in os.environ if name.startswith(("HF_", "HUGGING"))]:
    del os.environ[name]
os.environ.update(
    HF_ENDPOINT=HUB.url,
    HF_HOME=HOME,
    HF_HUB_DISABLE_XET="1",
    HF_HUB_DISABLE_TELEMETRY="1",
    HF_UPDATE_DOWNLOAD_COUNTS="0",
    HF_DATASETS_DISABLE_PROGRESS_BARS="1",
    GRADIO_ANALYTICS_ENABLED="False",
    OMP_NUM_THREADS="1",
)
settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_unconfigure():
    shutil.rmtree(HOME, ignore_errors=True)


@pytest.fixture(autouse=True)
def only_loopback(monkeypatch):
    look_up = socket.getaddrinfo

    def guarded(host, *arguments, **options):
        if host not in ("127.0.0.1", "localhost", "::1", None):
            raise socket.gaierror(f"tests stay on loopback, and {host} was asked for")
        return look_up(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)


@pytest.fixture
def hub(monkeypatch):
    """The stand-in, with a token that may write to it."""
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    HUB.repositories.clear()
    HUB.drops_commits = False
    return HUB


@pytest.fixture(scope="session")
def data():
    if not os.environ.get("DICOH_DATA"):
        pytest.skip("set DICOH_DATA to test on the real corpora")
    return Path(os.environ["DICOH_DATA"])


@pytest.fixture(scope="session")
def scorer():
    from modeling_dicoh import Scorer

    return Scorer.from_pretrained(device="cpu")


@pytest.fixture(scope="session")
def load_shipped():
    """Loads a shipped checkpoint. The pretrained models that it stands on come from the user's own cache."""
    from modeling_dicoh import Scorer
    from modeling_dicoh.storage.locating import locate

    def load(name):
        config = json.loads((locate(name) / "config.json").read_text())
        for encoder in filter(None, [config.get("sentence_encoder"), (config.get("language_model") or {}).get("name")]):
            folder = f"models--{encoder.replace('/', '--')}"
            if not any(USER_CACHE.glob(f"{folder}/snapshots/*/model.safetensors")):
                (pytest.fail if os.environ.get("CI") else pytest.skip)(f"use --model {name} once, to fetch {encoder}")
            if not (link := Path(HOME, "hub", folder)).exists():
                link.parent.mkdir(exist_ok=True)
                link.symlink_to(USER_CACHE / folder)
        return Scorer.from_pretrained(name, device="cpu")

    return load


@pytest.fixture(scope="session")
def paper():
    from modeling_dicoh import Scorer

    return Scorer.from_pretrained("paper", device="cpu")


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def records(self):
        assert self.status == 0, self.err
        return chats.read_lines(self.out)

    @property
    def error(self):
        """The one line that a failed command leaves, besides saying what it had read."""
        assert self.status == 1
        lines = [line for line in self.err.splitlines(keepends=True) if not line.startswith("Read ")]
        assert len(lines) == 1, self.err
        return lines[0]


@pytest.fixture
def dicoh(capsys):
    """Runs the command in this process."""
    from modeling_dicoh.cli import main

    def run(*arguments):
        capsys.readouterr()
        return Outcome(main([str(argument) for argument in arguments]), *capsys.readouterr())

    return run


class Workshop(NamedTuple):
    dialogues: Path
    vectors: Path
    turn: Path
    paper: Path


@pytest.fixture(scope="session")
def workshop(tmp_path_factory):
    """Dialogues, word vectors and recipes for a run of a second or two."""
    folder = tmp_path_factory.mktemp("workshop")
    text = " ".join(utterance for order in chats.orders() for utterance in order["utterances"]).lower()
    rng = Random(0)
    lines = [
        " ".join([word, *(f"{rng.gauss(0, 1):.3f}" for _ in range(10))])
        for word in dict.fromkeys(re.findall(r"\w+|\S", text))
    ]
    (folder / "vectors.txt").write_text("\n".join(lines))
    for name, base in (("turn", "turn"), ("paper", "m-dicoh")):
        (folder / f"{name}.yaml").write_text(yaml.safe_dump({"base": base} | chats.TINY_RECIPE))
    dialogues = chats.write_lines(folder / "orders.jsonl", chats.orders())
    return Workshop(dialogues, folder / "vectors.txt", folder / "turn.yaml", folder / "paper.yaml")


@pytest.fixture(scope="session")
def trained(workshop, tmp_path_factory):
    from modeling_dicoh import train

    folder = tmp_path_factory.mktemp("trained") / "orders-model"
    train(workshop.dialogues, folder, recipe=workshop.turn, vectors=workshop.vectors, device="cpu")
    return folder


@pytest.fixture(scope="session")
def sentence_encoder(workshop, tmp_path_factory):
    """The folder of a tiny, untrained BERT."""
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    folder = tmp_path_factory.mktemp("sentence-encoder")
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "the"]
    words += [line.split()[0] for line in workshop.vectors.read_text().splitlines()]
    BertTokenizer({word: index for index, word in enumerate(words)}, do_lower_case=True).save_pretrained(folder)
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
    BertModel(BertConfig(vocab_size=len(words), max_position_embeddings=128, **sizes)).save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def trained_on_encoder(workshop, sentence_encoder, tmp_path_factory):
    from modeling_dicoh import train

    folder = tmp_path_factory.mktemp("trained-on-encoder")
    train(workshop.dialogues, folder / "head", recipe=chats.encoder_recipe(folder, sentence_encoder), device="cpu")
    return folder / "head"


@pytest.fixture(scope="session")
def byte_model(tmp_path_factory):
    from language_models import save_language_model

    return save_language_model(tmp_path_factory.mktemp("language-model"))


@pytest.fixture(scope="session")
def trained_with_reader(trained_on_encoder, byte_model, tmp_path_factory):
    from modeling_dicoh import train

    from language_models import reader_recipe

    folder = tmp_path_factory.mktemp("trained-with-reader")
    recipe = reader_recipe(folder, byte_model)
    train(chats.rate_shouting(), folder / "large", recipe=recipe, model=trained_on_encoder, epochs=10, device="cpu")
    return folder / "large"


@pytest.fixture(scope="session")
def browser():
    require("playwright")
    from playwright.sync_api import sync_playwright

    path = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not path:
        if os.environ.get("CI"):
            pytest.fail("CI must install Chromium")
        pytest.skip("install Chromium to test the pages in a browser")
    with sync_playwright() as playwright:
        flags = ["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        yield playwright.chromium.launch(executable_path=path, args=flags)


@pytest.fixture(scope="session")
def language_model(tmp_path_factory):
    """The folder of a tiny, untrained GPT-2 without dropout, whose tokens are words and marks."""
    import torch
    from tokenizers import Tokenizer, models, pre_tokenizers
    from transformers import GPT2Config, GPT2LMHeadModel, PreTrainedTokenizerFast

    text = " ".join([*chats.HOTEL, *chats.BROKEN, "user assistant system : ", *chats.orders()[0]["utterances"]])
    words = dict.fromkeys(["<unk>", "<end>", *re.findall(r"\w+|[^\w\s]+", text)])
    backend = Tokenizer(models.WordLevel({word: index for index, word in enumerate(words)}, "<unk>"))
    backend.pre_tokenizer = pre_tokenizers.Whitespace()
    folder = tmp_path_factory.mktemp("language-model")
    PreTrainedTokenizerFast(tokenizer_object=backend, eos_token="<end>", unk_token="<unk>").save_pretrained(folder)
    torch.manual_seed(0)
    sizes = {"vocab_size": len(words), "n_embd": 8, "n_layer": 1, "n_head": 1, "bos_token_id": 1, "eos_token_id": 1}
    GPT2LMHeadModel(GPT2Config(**sizes, resid_pdrop=0.0, embd_pdrop=0.0, attn_pdrop=0.0)).save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def spacy_model():
    require("spacy")
    if not find_spec("en_core_web_sm"):
        if os.environ.get("CI"):
            pytest.fail("CI must install spaCy's English model")
        pytest.skip("run `python -m spacy download en_core_web_sm` to test entity tags")
