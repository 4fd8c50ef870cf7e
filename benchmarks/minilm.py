"""Runs the yardstick, all-MiniLM-L6-v2, as Sentence Transformers does: in batches sorted by length."""

from collections.abc import Callable, Sequence

import onnxruntime
import torch
from huggingface_hub import hf_hub_download
from transformers import AutoModel, AutoTokenizer, BatchEncoding

NAME = "sentence-transformers/all-MiniLM-L6-v2"
ONNX_NAME = "Xenova/all-MiniLM-L6-v2"
BATCH_SIZE = 32
MAX_TOKENS = 254  # The model's limit, without its two marks. A longer turn is read in pieces, so that no token is lost.
Encoder = Callable[[Sequence[str]], torch.Tensor]


def _make_encoder(compute_states: Callable[[BatchEncoding], torch.Tensor], name: str = NAME) -> Encoder:
    """Put tokenizing, batching and pooling around a function that returns the state of each token."""
    tokenizer = AutoTokenizer.from_pretrained(name)

    @torch.inference_mode()
    def encode(utterances: Sequence[str]) -> torch.Tensor:
        # Sorting by tokens and encoding each distinct utterance once is more than its usual wrapper does for it.
        rows = []
        for opening, *ids, closing in tokenizer(list(dict.fromkeys(utterances)), verbose=False)["input_ids"]:
            rows += [[opening, *ids[start : start + MAX_TOKENS], closing] for start in range(0, len(ids), MAX_TOKENS)]
        rows.sort(key=len)
        vectors = []
        for start in range(0, len(rows), BATCH_SIZE):
            batch = tokenizer.pad({"input_ids": rows[start : start + BATCH_SIZE]}, return_tensors="pt")
            batch["token_type_ids"] = torch.zeros_like(batch["input_ids"])
            states = compute_states(batch) * batch["attention_mask"][..., None]  # (utterances, tokens, hidden)
            vectors.append(states.sum(dim=1))
        return torch.nn.functional.normalize(torch.cat(vectors))

    return encode


def load_torch_encoder(name: str = NAME) -> Encoder:
    """Load a sentence encoder from the Hub, to run on PyTorch."""
    model = AutoModel.from_pretrained(name)
    return _make_encoder(lambda batch: model(**batch).last_hidden_state, name)


def _open_session(model: str) -> onnxruntime.InferenceSession:
    """Open an ONNX model on as many threads as PyTorch uses."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def load_onnx_encoder() -> Encoder:
    """Load MiniLM from the Hub, to run on ONNX Runtime."""
    session = _open_session(hf_hub_download(ONNX_NAME, "onnx/model.onnx"))

    def compute_states(batch: BatchEncoding) -> torch.Tensor:
        inputs = {name: tensor.numpy() for name, tensor in batch.items()}
        return torch.from_numpy(session.run(None, inputs)[0])

    return _make_encoder(compute_states)
