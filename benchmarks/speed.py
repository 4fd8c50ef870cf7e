"""Time scoring and training against their yardsticks. Run it on an idle machine.

python benchmarks/speed.py --data DIR
"""

import gc
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice, pairwise
from pathlib import Path
from random import Random
from statistics import median

import numpy as np
import torch

from modeling_dicoh import Scorer
from modeling_dicoh.storage.shipped import FOLDERS, PRECISIONS

import minilm
import training_speed
from workload import Texts, Workload, describe, make_parser, read_long_chats, read_workload, time_best, time_call

EXAMPLES = Path(__file__).parents[1] / "examples/conversations.jsonl"
REPEATS = 5
ROUNDS = 3  # The two sides of a ratio take turns this often, so that both meet the same noise.


def time_scoring(scorer: Scorer, dialogues: Sequence[Sequence[str]]) -> float:
    """Return the seconds that the model takes to score dialogues, with no memory of the words it has tokenized."""
    fresh = Scorer(scorer.model, scorer.tokenizer, precision=scorer.precision)
    return time_call(fresh.score, dialogues)


def time_encoder(encode: minilm.Encoder, dialogues: Sequence[Texts]) -> float:
    """Return the seconds that a sentence encoder takes over the utterances, once it is warm."""
    utterances = list(chain.from_iterable(dialogues))
    encode(utterances[:200])
    return time_call(encode, utterances)


def summarize(figures: Sequence[float]) -> str:
    return f"{median(figures):,.2f} (from {min(figures):,.2f} to {max(figures):,.2f})"


def run_dicoh(*arguments: object) -> None:
    subprocess.run([sys.executable, "-m", "modeling_dicoh", *map(str, arguments)], check=True, capture_output=True)


def compare_with_minilm(scorer: Scorer, workload: Workload) -> Iterator[str]:
    """Time scoring against MiniLM's encoding of the same utterances, on ONNX Runtime and on PyTorch."""
    encoders = {"ONNX Runtime": minilm.load_onnx_encoder(), "PyTorch": minilm.load_torch_encoder()}
    for chosen in (workload.short[:1500], workload.long):
        ratios: dict[str, list[float]] = {name: [] for name in encoders}
        for _ in range(ROUNDS):
            for name, encode in encoders.items():
                ours = median(time_scoring(scorer, chosen) for _ in range(REPEATS))
                ratios[name].append(time_encoder(encode, chosen) / ours)
        for name in encoders:
            yield f"times as fast as MiniLM on {name}: {summarize(ratios[name])}, on {describe(chosen)}"


def time_checkpoints(_: Scorer, workload: Workload) -> Iterator[str]:
    """Time each shipped checkpoint in both precisions, and measure how far bf16 moves its scores."""
    for name in FOLDERS:
        loaded = Scorer.from_pretrained(name, device="cpu")
        scorers = [Scorer(loaded.model, loaded.tokenizer, precision=precision) for precision in PRECISIONS]
        count = 1500 if loaded.model.encoder.has_word_vectors else 20 if loaded.model.reader else 200
        for chosen in (workload.short[:count], Random(0).sample(workload.long, len(workload.long))[: count // 4]):
            exact, narrow = (_list_scores(scorer, chosen) for scorer in scorers)  # This warms them up too.
            rates: dict[str, list[float]] = {precision: [] for precision in PRECISIONS}
            for scorer in scorers * ROUNDS:
                rates[scorer.precision].append(len(chosen) / time_scoring(scorer, chosen))
            yield f"{name}, {describe(chosen)}:"
            for precision in PRECISIONS:
                yield f"  dialogues/s in {precision}: {summarize(rates[precision])}"
            errors, threshold = abs(exact - narrow), loaded.model.config.threshold
            crossed = np.mean((exact < threshold) != (narrow < threshold))
            yield f"  bf16's error: mean {errors.mean():.4f}, most {errors.max():.3f}; {crossed:.2%} of flags change"


def _list_scores(scorer: Scorer, dialogues: Sequence[Texts]) -> np.ndarray:
    return np.array([score for result in scorer.score(dialogues) for score in result.turn_scores or [result.score]])


def time_file_to_file(_: Scorer, workload: Workload) -> Iterator[str]:
    """Time ``dicoh score`` on a large file, on one core and on all, with its start-up."""
    chosen, cores = workload.short[:100_000], torch.get_num_threads()
    rates: dict[int, list[float]] = {1: [], cores: []}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "in.jsonl")
        path.write_text("".join(json.dumps({"utterances": utterances}) + "\n" for utterances in chosen))
        for count in list(rates) * ROUNDS:
            seconds = time_call(run_dicoh, "score", path, "-o", Path(folder, "out.jsonl"), "--threads", count)
            rates[count].append(len(chosen) / seconds)
    for count, found in rates.items():
        yield f"dialogues/s from file to file, --threads {count}: {summarize(found)}, on {describe(chosen)}"
    yield f"{cores} cores over one: {summarize(np.divide(rates[cores], rates[1]).tolist())}"


def time_live_chats(scorer: Scorer, workload: Workload) -> Iterator[str]:
    """Time one more utterance in chats of 20 and of 400 turns. They take turns, so that both meet the same noise."""
    utterances = chain.from_iterable(workload.short)
    seconds: dict[int, list[float]] = {20: [], 400: []}
    for _ in range(5):
        chats = {length: scorer.live() for length in seconds}
        for length, chat in chats.items():
            for text in islice(utterances, length - 10):
                chat.add(text)
        for text in islice(utterances, 20):
            for length, chat in chats.items():
                seconds[length].append(time_call(chat.add, text))
    early, late = map(median, seconds.values())
    yield f"a live chat: {early * 1000:.1f} ms at turn 20, {late * 1000:.1f} ms at turn 400: {late / early:.2f}x"


def time_scaling(scorer: Scorer, workload: Workload) -> Iterator[str]:
    """Show how the time grows with the turns in a dialogue, and with the words in a turn."""
    utterances = list(dict.fromkeys(chain.from_iterable(workload.short)))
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
PARTS: dict[str, Callable[[Scorer, Workload], Iterator[str]]] = {
    "minilm": compare_with_minilm,
    "checkpoints": time_checkpoints,
    "file": time_file_to_file,
    "live": time_live_chats,
    "scaling": time_scaling,
    "training": training_speed.compare_training,
    "start": time_start_up,
}


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    arguments = parser.parse_args()
    workload = Workload(read_workload(arguments.data), read_long_chats(arguments.data))
    gc.freeze()  # The garbage collector should spend neither side's time on the workload.
    scorer = Scorer.from_pretrained(device="cpu")
    scorer.score(workload.short[-2000:])
    print(f"{torch.get_num_threads()} threads")
    for part in arguments.parts:
        for line in PARTS[part](scorer, workload):
            print(line, flush=True)


if __name__ == "__main__":
    main()
