"""Other ways to run the word-level LSTM, which is half of the cost of scoring.

    python benchmarks/lstm_variants.py --data DIR

For each: its speed against the one in use, its largest error in a state, and how far batch mates move a state.
"""

import io
import tempfile
import warnings
from collections.abc import Callable
from copy import deepcopy
from pathlib import Path

import torch
from onnxruntime.quantization import quantize_dynamic
from torch import Tensor, nn

from modeling_dicoh import Scorer
from modeling_dicoh.model.layers import MAX_GROUP_STEPS
from modeling_dicoh.tokenization.lexicon import Lexicon

from minilm import onnx_session
from workload import parser_for, real_dialogues, seconds

STEPS = 12  # Near the mean length of an utterance.
Kernel = Callable[[Tensor], Tensor]  # From token ids (steps, utterances) to states.


def precomputed(lstm: nn.LSTM, table: Tensor) -> Kernel:
    """Each word's share of the gates is looked up, which the fused kernel cannot do."""
    gates = nn.functional.linear(table, lstm.weight_ih_l0, lstm.bias_ih_l0 + lstm.bias_hh_l0)

    def run(ids: Tensor) -> Tensor:
        state = cell = torch.zeros(ids.shape[1], lstm.hidden_size)
        states = []
        for words in ids:
            recurrent = nn.functional.linear(state.to_mkldnn(), lstm.weight_hh_l0).to_dense()
            enter, forget, new, out = recurrent.add_(gates.index_select(0, words)).chunk(4, dim=1)
            cell = torch.addcmul(forget.sigmoid() * cell, enter.sigmoid(), new.tanh())
            states.append(state := out.sigmoid() * cell.tanh())
        return torch.stack(states)

    return run


def on_onnx(lstm: nn.LSTM, table: Tensor, *, int8: bool) -> Kernel:
    exported = io.BytesIO()
    example = (table[:STEPS, None],)
    torch.onnx.export(lstm, example, exported, input_names=["x"], dynamic_axes={"x": [0, 1]}, dynamo=False)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "lstm.onnx")
        path.write_bytes(exported.getvalue())
        if int8:
            quantize_dynamic(path, path)
        session = onnx_session(path.read_bytes())
    return lambda ids: torch.from_numpy(session.run(None, {"x": table[ids].numpy()})[0])


@torch.no_grad()
def main() -> None:
    warnings.simplefilter("ignore")  # Both of PyTorch's routes to int8 and ONNX announce their successors.
    data = parser_for(__doc__).parse_args().data
    scorer = Scorer.from_pretrained(device="cpu")
    encoder = scorer.model.encoder
    lstm, table = encoder.bilstm.forward_lstm, encoder.projection(encoder.word_vectors.weight)
    rows = Lexicon(scorer.tokenizer).encode(text for own in real_dialogues(data)[:5000] for text in own)
    groups = torch.tensor([row[:STEPS] for row in rows if len(row) >= STEPS]).T.split(MAX_GROUP_STEPS // STEPS, dim=1)[
        :-1
    ]

    narrow, narrow_table = deepcopy(lstm).bfloat16(), table.bfloat16()
    quantized = torch.ao.quantization.quantize_dynamic(nn.Sequential(deepcopy(lstm)), {nn.LSTM})
    kernels: dict[str, Kernel] = {
        "fused float32 (in use)": lambda ids: lstm(table[ids])[0],
        "precomputed input projection": precomputed(lstm, table),
        "dynamic int8": lambda ids: quantized(table[ids])[0],
        "ONNX Runtime": on_onnx(lstm, table, int8=False),
        "ONNX Runtime, int8": on_onnx(lstm, table, int8=True),
    }
    if torch.cpu.get_capabilities().get("avx512_bf16"):
        kernels["fused bfloat16"] = lambda ids: narrow(narrow_table[ids])[0].float()
    exact, base = lstm(table[groups[0]])[0], None
    for name, kernel in kernels.items():
        elapsed = min(seconds(lambda run: [run(group).shape for group in groups], kernel) for _ in range(3))
        base = base or elapsed
        states = kernel(groups[0])
        error, moved = (states - exact).abs().max(), (states[:, :4] - kernel(groups[0][:, :4])).abs().max()
        print(f"{name}: {base / elapsed:.2f}x, error {error:.0e}, moved by batch mates {moved:.0e}", flush=True)


if __name__ == "__main__":
    main()
