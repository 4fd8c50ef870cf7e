"""Tiny, untrained causal models that read bytes, and a recipe that names one."""

import torch
import yaml
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedTokenizerFast

WINDOW_TOKENS = 48


def save_language_model(folder, kind="gpt2", seed=0):
    vocabulary = {token: index for index, token in enumerate(["<s>", *sorted(pre_tokenizers.ByteLevel.alphabet())])}
    backend = Tokenizer(models.BPE(vocabulary, []))
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    PreTrainedTokenizerFast(tokenizer_object=backend, bos_token="<s>").save_pretrained(folder)
    sizes = {
        "hidden_size": 8,
        "num_hidden_layers": 3,
        "num_attention_heads": 2,
        "max_position_embeddings": WINDOW_TOKENS,
    }
    if kind != "gpt2":
        sizes |= {"intermediate_size": 8, "num_key_value_heads": 1}
    config = AutoConfig.for_model(
        kind, vocab_size=len(vocabulary), bos_token_id=0, eos_token_id=0, initializer_range=0.3, **sizes
    )
    torch.manual_seed(seed)
    AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    return folder


def reader_recipe(folder, language_model):
    model = {"language_model": str(language_model), "reader_share": 0.9}
    (folder / "reader.yaml").write_text(yaml.safe_dump({"base": "large", "model": model, "learning_rate": 0.03}))
    return folder / "reader.yaml"
