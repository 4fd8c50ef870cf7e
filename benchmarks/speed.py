"""Time scoring and training against their yardsticks. Run it on an idle machine.

python benchmarks/speed.py --data DIR
"""

import gc
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, pairwise
from pathlib import Path
from statistics import median

import torch
from torch import nn

from modeling_dicoh import Scorer
from modeling_dicoh.model import DiCohForCoherence
from modeling_dicoh.model.layers import Dense
from modeling_dicoh.model.packing import PackedDialogues, pack
from modeling_dicoh.storage.shipped import FOLDERS
from modeling_dicoh.tokenization.lexicon import Lexicon

import minilm
import training_speed
from workload import Texts, make_parser, read_workload, time_best, time_call

EXAMPLES = Path(__file__).parents[1] / "examples/conversations.jsonl"
REPEATS = 3


def time_scoring(scorer: Scorer, dialogues: Sequence[Sequence[str]]) -> float:
    """Return the seconds that the model takes to score dialogues, with no memory of the words it has tokenized."""
    fresh = Scorer(scorer.model, scorer.tokenizer)
    return time_call(fresh.score, dialogues)


def time_encoder(encode: minilm.Encoder, dialogues: Sequence[Texts]) -> float:
    """Return the seconds that a sentence encoder takes over the utterances, once it is warm."""
    utterances = list(chain.from_iterable(dialogues))
    encode(utterances[:200])
    return time_call(encode, utterances)


def run_dicoh(*arguments: object) -> None:
    subprocess.run([sys.executable, "-m", "modeling_dicoh", *map(str, arguments)], check=True, capture_output=True)


def compare_with_minilm(scorer: Scorer, dialogues: Sequence[Texts]) -> Iterator[str]:
    """Time scoring against MiniLM's encoding of the same utterances, on PyTorch and on ONNX Runtime."""
    chosen = dialogues[:1500]
    ours = median(time_scoring(scorer, chosen) for _ in range(REPEATS))
    yield f"Scorer.score: {len(chosen) / ours:,.0f} dialogues/s on {len(chosen):,} dialogues"
    for name, encode in (("PyTorch", minilm.load_torch_encoder()), ("ONNX", minilm.load_onnx_encoder())):
        theirs = time_encoder(encode, chosen)
        yield f"MiniLM, {name}: {len(chosen) / theirs:,.1f} dialogues/s; DiCoh is {theirs / ours:.1f}x as fast"


def time_checkpoints(_: Scorer, dialogues: Sequence[Texts]) -> Iterator[str]:
    """Time each shipped checkpoint. One that has a sentence encoder is also compared with that encoder alone."""
    for name in FOLDERS:
        scorer = Scorer.from_pretrained(name, device="cpu")
        has_word_vectors = scorer.model.encoder.has_word_vectors
        count = 5000 if has_word_vectors else 30 if scorer.model.reader else 300
        chosen = dialogues[:count]
        scorer.score(dialogues[-len(chosen) // 5 :])  # Warm up on other dialogues.
        ours = time_scoring(scorer, chosen)
        yield f"{name}: {len(chosen) / ours:,.0f} dialogues/s on {len(chosen):,} dialogues"
        if not (has_word_vectors or scorer.model.reader):
            encoder = scorer.model.config.sentence_encoder
            alone = time_encoder(minilm.load_torch_encoder(encoder), chosen)
            yield f"{name}: {alone / ours:.0%} of the speed of {encoder} alone"


def compare_with_peak(scorer: Scorer, dialogues: Sequence[Texts]) -> Iterator[str]:
    """Compare the model's rate of arithmetic with that of one large matrix product."""
    lexicon = Lexicon(scorer.tokenizer)
    batches = [pack(dialogues[start : start + 600], lexicon.encode) for start in range(0, 6000, 600)]
    rate = _measure_flops(scorer.model, batches)

    left, right = torch.randn(2, 2048, 2048)
    blocked = left.to_mkldnn()
    for name, multiply in (
        ("torch.matmul", lambda: left @ right),
        ("oneDNN", lambda: nn.functional.linear(blocked, right)),
    ):
        peak = 2 * 2048**3 / time_best(5, multiply)
        yield f"arithmetic: {rate / 1e9:.0f} GFLOP/s, {rate / peak:.0%} of the {peak / 1e9:.0f} of {name} in float32"


def _measure_flops(model: DiCohForCoherence, batches: Sequence[PackedDialogues]) -> float:
    """Return the operations a second. Only useful matrix products count: no padding, and nothing element-wise."""
    multiplications = []
    for batch in batches:
        multiplications.append(_count_lstm_weights(model.encoder) * len(batch.words))
        multiplications.append(_count_lstm_weights(model.head) * len(batch.turns))

    def count_dense(layer: Dense, inputs: tuple[torch.Tensor, ...], _: torch.Tensor) -> None:
        multiplications.append(len(inputs[0]) * layer.weight.numel())

    def run_batches() -> None:
        for batch in batches:
            model.forward_packed(batch)

    hooks = [layer.register_forward_hook(count_dense) for layer in model.modules() if isinstance(layer, Dense)]
    with torch.inference_mode():
        elapsed = time_call(run_batches)
    for hook in hooks:
        hook.remove()
    return 2 * sum(multiplications) / elapsed


def _count_lstm_weights(module: nn.Module) -> int:
    return sum(parameter.numel() for name, parameter in module.named_parameters() if "weight_" in name)


def time_file_to_file(scorer: Scorer, dialogues: Sequence[Texts]) -> Iterator[str]:
    """Compare ``dicoh score`` on a large file with scoring the same dialogues in memory."""
    chosen = dialogues[:100_000]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "in.jsonl")
        path.write_text("".join(json.dumps({"utterances": utterances}) + "\n" for utterances in chosen))
        command = time_call(run_dicoh, "score", path, "-o", Path(folder, "out.jsonl"))
    in_memory = time_scoring(scorer, chosen)
    for name, elapsed in (("in memory", in_memory), ("from file to file", command)):
        yield f"{len(chosen):,} dialogues {name}: {len(chosen) / elapsed:,.0f}/s"
    yield f"file to file, start-up included: {in_memory / command:.0%} of the speed in memory"
    tenth = median(time_scoring(scorer, chosen[start : start + 10_000]) for start in (0, 10_000, 20_000))
    yield f"ten times the dialogues: {in_memory / tenth:.1f}x the time"


def time_scaling(scorer: Scorer, dialogues: Sequence[Texts]) -> Iterator[str]:
    """Show how the time grows with the turns in a dialogue, and with the words in a turn."""
    utterances = list(dict.fromkeys(chain.from_iterable(dialogues)))
    words = " ".join(utterances[:60_000]).split()

    def make_long_dialogues(turn_count: int) -> list[Sequence[str]]:
        return _cut(utterances, turn_count, count=40)

    def make_long_turns(word_count: int) -> list[Sequence[str]]:
        turns = [" ".join(piece) for piece in _cut(words, word_count, count=100)]
        return _cut(turns, 4, count=25)

    for name, make_dialogues, sizes in (
        ("turns", make_long_dialogues, (10, 100, 1000)),
        ("words in a turn", make_long_turns, (50, 500, 5000)),
    ):
        seconds = {}
        for size in sizes:
            seconds[size] = min(time_scoring(scorer, make_dialogues(size)) for _ in range(2))
        for small, large in pairwise(sizes):
            yield f"{name}, {small} to {large}: {seconds[large] / seconds[small]:.1f}x the time"


def _cut(texts: Sequence[str], size: int, count: int) -> list[Sequence[str]]:
    """Return the first ``count`` runs of ``size`` texts."""
    return [texts[start : start + size] for start in range(0, count * size, size)]


def time_start_up(*_: object) -> Iterator[str]:
    """Time the shortest commands, beside the imports that scoring cannot avoid."""
    imports = [sys.executable, "-c", "import os; from transformers import PreTrainedModel; os._exit(0)"]
    yield f"importing torch and transformers alone: {time_best(REPEATS, subprocess.run, imports):.2f} s"
    for arguments in (["--help"], ["score", str(EXAMPLES)]):
        yield f"dicoh {arguments[0]}: {time_best(REPEATS, run_dicoh, *arguments):.2f} s"


# Each part takes the default checkpoint and the workload, and yields the lines to print.
PARTS: dict[str, Callable[[Scorer, Sequence[Texts]], Iterator[str]]] = {
    "minilm": compare_with_minilm,
    "checkpoints": time_checkpoints,
    "arithmetic": compare_with_peak,
    "file": time_file_to_file,
    "scaling": time_scaling,
    "training": training_speed.compare_training,
    "start": time_start_up,
}


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    arguments = parser.parse_args()
    dialogues = read_workload(arguments.data)
    gc.freeze()  # The garbage collector should spend neither side's time on the workload.
    scorer = Scorer.from_pretrained(device="cpu")
    scorer.score(dialogues[-2000:])
    print(f"{torch.get_num_threads()} threads")
    for part in arguments.parts:
        for line in PARTS[part](scorer, dialogues):
            print(line, flush=True)


if __name__ == "__main__":
    main()
