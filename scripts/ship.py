"""Bring the shipped checkpoints up to date: their copies of the model's code, their cards and `model_card.md`.

python scripts/ship.py                  # after a change to the model's code, the card or recorded results
python scripts/ship.py NAME FOLDER      # also ship a trained folder under that name
"""

import argparse
import shutil
import tempfile
from pathlib import Path

from modeling_dicoh import Scorer
from modeling_dicoh.model.modeling_coherence import CODE_FILES
from modeling_dicoh.model.saving import CARD_FILE, TOKENIZER_FILES, WORD_VECTORS_FILE
from modeling_dicoh.storage.record import find_record
from modeling_dicoh.storage.saving import save_complete_folder
from modeling_dicoh.storage.shipped import CHECKPOINTS, NAMES

ROOT = Path(__file__).parents[1]
ONLY_IN_DEFAULT = ("model.safetensors.index.json", *CODE_FILES)


def borrowed_files(name: str, scorer: Scorer, folder: Path) -> tuple[str, ...]:
    """What a shipped checkpoint takes from the default one or from its encoder, and so leaves out."""
    if name == "default":
        return ()
    if scorer.model.config.sentence_encoder:
        return (*TOKENIZER_FILES, *ONLY_IN_DEFAULT)
    if (folder / WORD_VECTORS_FILE).read_bytes() != (CHECKPOINTS / "default" / WORD_VECTORS_FILE).read_bytes():
        raise SystemExit(f"{name}: its word vectors are not those of the default checkpoint.")
    return (WORD_VECTORS_FILE, *ONLY_IN_DEFAULT)


def ship(name: str, source: str) -> None:
    scorer = Scorer.from_pretrained(source, device="cpu")
    with tempfile.TemporaryDirectory() as stage:
        save_complete_folder(scorer.model, scorer.tokenizer, stage, find_record(scorer.model))
        for borrowed in borrowed_files(name, scorer, Path(stage)):
            Path(stage, borrowed).unlink()
        shutil.rmtree(CHECKPOINTS / name, ignore_errors=True)
        shutil.copytree(stage, CHECKPOINTS / name)
        (CHECKPOINTS / name).chmod(0o755)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("name", nargs="?", choices=NAMES)
    parser.add_argument("folder", nargs="?")
    arguments = parser.parse_args()
    if arguments.folder:
        ship(arguments.name, arguments.folder)
    for name in NAMES:
        if (CHECKPOINTS / name).exists():
            ship(name, name)
    shutil.copyfile(CHECKPOINTS / "default" / CARD_FILE, ROOT / "model_card.md")


if __name__ == "__main__":
    main()
