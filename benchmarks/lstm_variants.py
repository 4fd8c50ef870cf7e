"""Try other ways to run the word-level LSTM, which is half of the cost of scoring.

    python benchmarks/lstm_variants.py --data DIR

It prints each one's speed against the one in use, its largest error in a state, and how far batch mates move a state.
"""

import io
import tempfile
import warnings
from collections.abc import Callable
from copy import deepcopy
from itertools import chain
from pathlib import Path

import torch
from onnxruntime.quantization import quantize_dynamic
from torch import Tensor, nn

from modeling_dicoh import Scorer
from modeling_dicoh.model.layers import MAX_GROUP_STEPS
from modeling_dicoh.tokenization.lexicon import Lexicon

from minilm import open_onnx_session
from workload import make_parser, read_workload, time_best

STEPS = 12  # Near the mean length of an utterance.
Kernel = Callable[[Tensor], Tensor]  # From token ids (steps, utterances) to states.


def make_precomputed_kernel(lstm: nn.LSTM, table: Tensor) -> Kernel:
    """Return a kernel that looks up each word's share of the gates, which the fused kernel cannot do."""
    weights = dict(lstm.named_parameters())
    word_gates = nn.functional.linear(table, weights["weight_ih_l0"], weights["bias_ih_l0"] + weights["bias_hh_l0"])

    def run(ids: Tensor) -> Tensor:
        state = cell = torch.zeros(ids.shape[1], lstm.hidden_size)
        states = []
        for words in ids:
            gates = nn.functional.linear(state.to_mkldnn(), weights["weight_hh_l0"]).to_dense()
            gates += word_gates.index_select(0, words)
            enter, forget, new, out = gates.chunk(4, dim=1)
            cell = torch.addcmul(forget.sigmoid() * cell, enter.sigmoid(), new.tanh())
            state = out.sigmoid() * cell.tanh()
            states.append(state)
        return torch.stack(states)

    return run


def make_onnx_kernel(lstm: nn.LSTM, table: Tensor, *, int8: bool) -> Kernel:
    """Export the LSTM, and return a kernel that runs it on ONNX Runtime."""
    exported = io.BytesIO()
    example = (table[:STEPS, None],)
    torch.onnx.export(lstm, example, exported, input_names=["x"], dynamic_axes={"x": [0, 1]}, dynamo=False)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "lstm.onnx")
        path.write_bytes(exported.getvalue())
        if int8:
            quantize_dynamic(path, path)
        session = open_onnx_session(path.read_bytes())
    return lambda ids: torch.from_numpy(session.run(None, {"x": table[ids].numpy()})[0])


def make_kernels(lstm: nn.LSTM, table: Tensor) -> dict[str, Kernel]:
    """Return each variant by its name, with the one in use first.

    Args:
        lstm: One direction of the word-level LSTM.
        table: Its input for each token id.
    """
    quantized = torch.ao.quantization.quantize_dynamic(nn.Sequential(deepcopy(lstm)), {nn.LSTM})
    kernels: dict[str, Kernel] = {
        "fused float32 (in use)": lambda ids: lstm(table[ids])[0],
        "precomputed input projection": make_precomputed_kernel(lstm, table),
        "dynamic int8": lambda ids: quantized(table[ids])[0],
        "ONNX Runtime": make_onnx_kernel(lstm, table, int8=False),
        "ONNX Runtime, int8": make_onnx_kernel(lstm, table, int8=True),
    }
    if torch.cpu.get_capabilities().get("avx512_bf16"):
        narrow_lstm = deepcopy(lstm).bfloat16()
        narrow_table = table.bfloat16()
        kernels["fused bfloat16"] = lambda ids: narrow_lstm(narrow_table[ids])[0].float()
    return kernels


def read_groups(data: Path, lexicon: Lexicon) -> tuple[Tensor, ...]:
    """Return the first tokens of real utterances, in full groups of the size that the model runs at once."""
    encoded = lexicon.encode(chain.from_iterable(read_workload(data)[:5000]))
    openings = [tokens[:STEPS] for tokens in encoded if len(tokens) >= STEPS]
    ids = torch.tensor(openings).T  # (steps, utterances)
    return ids.split(MAX_GROUP_STEPS // STEPS, dim=1)[:-1]


def run_groups(kernel: Kernel, groups: tuple[Tensor, ...]) -> None:
    for group in groups:
        kernel(group)


@torch.no_grad()
def main() -> None:
    warnings.simplefilter("ignore")  # Both of PyTorch's routes to int8 and ONNX announce their successors.
    data = make_parser(__doc__).parse_args().data
    scorer = Scorer.from_pretrained(device="cpu")
    encoder = scorer.model.encoder
    lstm = encoder.bilstm.forward_lstm
    table = encoder.projection(encoder.word_vectors.weight)
    groups = read_groups(data, Lexicon(scorer.tokenizer))

    exact = lstm(table[groups[0]])[0]
    in_use = None
    for name, kernel in make_kernels(lstm, table).items():
        elapsed = time_best(3, run_groups, kernel, groups)
        if in_use is None:
            in_use = elapsed
        states = kernel(groups[0])
        error = (states - exact).abs().max()
        moved = (states[:, :4] - kernel(groups[0][:, :4])).abs().max()
        print(f"{name}: {in_use / elapsed:.2f}x, error {error:.0e}, moved by batch mates {moved:.0e}", flush=True)


if __name__ == "__main__":
    main()
