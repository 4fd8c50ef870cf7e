"""Time scoring and training against their yardsticks. Run it on an idle machine.

python benchmarks/speed.py --data DIR
"""

import gc
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median

import torch
from torch import nn

from modeling_dicoh import Scorer
from modeling_dicoh.model.layers import Dense
from modeling_dicoh.model.packing import pack
from modeling_dicoh.storage.shipped import NAMES
from modeling_dicoh.tokenization.lexicon import Lexicon

import minilm
import training_speed
from workload import Texts, parser_for, real_dialogues, seconds

EXAMPLES = Path(__file__).parents[1] / "examples/conversations.jsonl"
REPEATS = 3


def fresh(scorer: Scorer) -> Scorer:
    """The same model, with no memory of the words that it has tokenized."""
    return Scorer(scorer.model, scorer.tokenizer)


def against_minilm(scorer: Scorer, dialogues: Sequence[Texts]) -> Iterator[str]:
    chosen = dialogues[:1500]
    utterances = [text for own in chosen for text in own]
    ours = median(seconds(fresh(scorer).score, chosen) for _ in range(REPEATS))
    yield f"Scorer.score: {len(chosen) / ours:,.0f} dialogues/s on {len(chosen):,} dialogues"
    for name, encode in (("PyTorch", minilm.torch_encoder()), ("ONNX", minilm.onnx_encoder())):
        encode(utterances[:200])
        theirs = seconds(encode, utterances)
        yield f"MiniLM, {name}: {len(chosen) / theirs:,.1f} dialogues/s; DiCoh is {theirs / ours:.1f}x as fast"


def checkpoints(_: Scorer, dialogues: Sequence[Texts]) -> Iterator[str]:
    """Each shipped checkpoint; one with a sentence encoder, beside that encoder alone."""
    for name in NAMES:
        scorer = Scorer.from_pretrained(name, device="cpu")
        encoder = scorer.model.config.sentence_encoder
        chosen = dialogues[: 300 if encoder else 5000]
        scorer.score(dialogues[-len(chosen) // 5 :])
        ours = seconds(fresh(scorer).score, chosen)
        yield f"{name}: {len(chosen) / ours:,.0f} dialogues/s on {len(chosen):,} dialogues"
        if encoder:
            encode, utterances = minilm.torch_encoder(encoder), [text for own in chosen for text in own]
            encode(utterances[:200])
            yield f"{name}: {seconds(encode, utterances) / ours:.0%} of the speed of {encoder} alone"


def arithmetic(scorer: Scorer, dialogues: Sequence[Texts]) -> Iterator[str]:
    """Only useful matrix products count: no padding, and nothing element-wise."""
    lexicon, model = Lexicon(scorer.tokenizer), scorer.model
    batches = [pack(dialogues[start : start + 600], lexicon.encode) for start in range(0, 6000, 600)]

    def weights(module: nn.Module) -> int:
        return sum(own.numel() for name, own in module.named_parameters() if "weight_" in name)

    products = sum(weights(model.encoder) * len(own.words) + weights(model.head) * len(own.turns) for own in batches)
    dense: list[int] = []
    layers = [module for module in model.modules() if isinstance(module, Dense)]
    hooks = [
        own.register_forward_hook(lambda layer, rows, _: dense.append(len(rows[0]) * layer.weight.numel()))
        for own in layers
    ]
    with torch.inference_mode():
        elapsed = seconds(lambda: [model.forward_packed(batch).score for batch in batches])
    for hook in hooks:
        hook.remove()
    rate = 2 * (products + sum(dense)) / elapsed

    left, right = torch.randn(2, 2048, 2048)
    blocked = left.to_mkldnn()
    for name, multiply in (
        ("torch.matmul", lambda: left @ right),
        ("oneDNN", lambda: nn.functional.linear(blocked, right)),
    ):
        peak = 2 * 2048**3 / min(seconds(multiply) for _ in range(5))
        yield f"arithmetic: {rate / 1e9:.0f} GFLOP/s, {rate / peak:.0%} of the {peak / 1e9:.0f} of {name} in float32"


def file_to_file(scorer: Scorer, dialogues: Sequence[Texts]) -> Iterator[str]:
    chosen = dialogues[:100_000]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "in.jsonl")
        path.write_text("".join(json.dumps({"utterances": own}) + "\n" for own in chosen))
        command = seconds(dicoh, "score", path, "-o", Path(folder, "out.jsonl"))
    in_memory = seconds(fresh(scorer).score, chosen)
    for name, elapsed in (("in memory", in_memory), ("from file to file", command)):
        yield f"{len(chosen):,} dialogues {name}: {len(chosen) / elapsed:,.0f}/s"
    yield f"file to file, start-up included: {in_memory / command:.0%} of the speed in memory"
    tenth = median(seconds(fresh(scorer).score, chosen[start : start + 10_000]) for start in (0, 10_000, 20_000))
    yield f"ten times the dialogues: {in_memory / tenth:.1f}x the time"


def scaling(scorer: Scorer, dialogues: Sequence[Texts]) -> Iterator[str]:
    utterances = list(dict.fromkeys(text for own in dialogues for text in own))
    words = " ".join(utterances[:60_000]).split()

    def with_turns(count: int) -> list[Sequence[str]]:
        return [utterances[start * count : (start + 1) * count] for start in range(40)]

    def with_words(count: int) -> list[Sequence[str]]:
        turns = [" ".join(words[start * count : (start + 1) * count]) for start in range(100)]
        return [turns[start : start + 4] for start in range(0, 100, 4)]

    for name, make, sizes in (("turns", with_turns, (10, 100, 1000)), ("words in a turn", with_words, (50, 500, 5000))):
        times = [min(seconds(fresh(scorer).score, make(size)) for _ in range(2)) for size in sizes]
        for index in (1, 2):
            yield f"{name}, {sizes[index - 1]} to {sizes[index]}: {times[index] / times[index - 1]:.1f}x the time"


def start_up(*_: object) -> Iterator[str]:
    imports = [sys.executable, "-c", "import os; from transformers import PreTrainedModel; os._exit(0)"]
    floor = min(seconds(subprocess.run, imports) for _ in range(REPEATS))
    yield f"importing torch and transformers alone: {floor:.2f} s"
    for arguments in (["--help"], ["score", EXAMPLES]):
        yield f"dicoh {arguments[0]}: {min(seconds(dicoh, *arguments) for _ in range(REPEATS)):.2f} s"


def dicoh(*arguments: object) -> None:
    subprocess.run([sys.executable, "-m", "modeling_dicoh", *map(str, arguments)], check=True, capture_output=True)


PARTS = {
    "minilm": against_minilm,
    "checkpoints": checkpoints,
    "arithmetic": arithmetic,
    "file": file_to_file,
    "scaling": scaling,
    "training": training_speed.compare,
    "start": start_up,
}


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    arguments = parser.parse_args()
    dialogues = real_dialogues(arguments.data)
    gc.freeze()  # The workload is the benchmark's own, and should cost neither side any time.
    scorer = Scorer.from_pretrained(device="cpu")
    scorer.score(dialogues[-2000:])
    print(f"{torch.get_num_threads()} threads")
    for part in arguments.parts:
        for line in PARTS[part](scorer, dialogues):
            print(line, flush=True)


if __name__ == "__main__":
    main()
