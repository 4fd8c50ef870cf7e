"""The yardstick: all-MiniLM-L6-v2, encoding utterances as Sentence Transformers does, in batches sorted by length."""

from collections.abc import Callable, Sequence

import onnxruntime
import torch
from huggingface_hub import hf_hub_download
from transformers import AutoModel, AutoTokenizer, BatchEncoding

NAME = "sentence-transformers/all-MiniLM-L6-v2"
ONNX_NAME = "Xenova/all-MiniLM-L6-v2"
BATCH_SIZE = 32
MAX_TOKENS = 256  # Its own limit: it drops the rest of a long turn, which DiCoh reads.
Encoder = Callable[[Sequence[str]], torch.Tensor]


def _encoder(states_of: Callable[[BatchEncoding], torch.Tensor], name: str = NAME) -> Encoder:
    tokenizer = AutoTokenizer.from_pretrained(name)

    @torch.inference_mode()
    def encode(utterances: Sequence[str]) -> torch.Tensor:
        # By tokens, and each distinct utterance once: more than its usual wrapper does for it.
        rows = tokenizer(list(dict.fromkeys(utterances)), truncation=True, max_length=MAX_TOKENS)["input_ids"]
        rows.sort(key=len)
        vectors = []
        for start in range(0, len(rows), BATCH_SIZE):
            batch = tokenizer.pad({"input_ids": rows[start : start + BATCH_SIZE]}, return_tensors="pt")
            batch["token_type_ids"] = torch.zeros_like(batch["input_ids"])
            vectors.append((states_of(batch) * batch["attention_mask"][..., None]).sum(dim=1))
        return torch.nn.functional.normalize(torch.cat(vectors))

    return encode


def torch_encoder(name: str = NAME) -> Encoder:
    model = AutoModel.from_pretrained(name)
    return _encoder(lambda batch: model(**batch).last_hidden_state, name)


def onnx_session(model: str | bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def onnx_encoder() -> Encoder:
    session = onnx_session(hf_hub_download(ONNX_NAME, "onnx/model.onnx"))
    return _encoder(
        lambda batch: torch.from_numpy(session.run(None, {key: own.numpy() for key, own in batch.items()})[0])
    )
