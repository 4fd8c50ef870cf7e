"""Average the weights of runs that started from one checkpoint and read the same corpora.

    python training_data/average.py OUT RUN RUN...

The result has no threshold of its own yet. A last, gentle `dicoh train` fits one.
"""

import sys
from pathlib import Path

import torch

from modeling_dicoh.model.folder import WORD_VECTORS
from modeling_dicoh.storage.loading import load_checkpoint
from modeling_dicoh.storage.record import read_record
from modeling_dicoh.storage.saving import save_complete_folder
from modeling_dicoh.storage.seen import read_seen


def main(output: Path, runs: list[Path]) -> None:
    records = [read_record(run) for run in runs]
    origins = {(record["settings"]["starting weights"], *record["corpora"].items()) for record in records if record}
    if len(origins) != 1 or not all(records):
        raise SystemExit("Name finished runs that started from one checkpoint and read the same corpora.")
    if output.exists():
        raise SystemExit(f"{output} exists. Name a new folder.")

    model, tokenizer = load_checkpoint(runs[0])
    weights = [model.state_dict(), *(load_checkpoint(run)[0].state_dict() for run in runs[1:])]
    trained = [name for name in weights[0] if name != WORD_VECTORS]
    means = {name: torch.stack([run[name] for run in weights]).mean(dim=0) for name in trained}
    model.load_state_dict(weights[0] | means)
    save_complete_folder(model, tokenizer, output, seen=read_seen(model))


if __name__ == "__main__":
    main(Path(sys.argv[1]), [Path(run) for run in sys.argv[2:]])
