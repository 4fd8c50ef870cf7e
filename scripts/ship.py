"""Bring the generated files up to date: the copies of code, the shipped checkpoints' cards and `model_card.md`.

python scripts/ship.py                  # after a change to the model's code, the card or recorded results
python scripts/ship.py NAME FOLDER      # also ship a trained folder under that name
"""

import argparse
import shutil
from pathlib import Path

from modeling_dicoh.storage.shipped import CHECKPOINTS, FOLDERS

ROOT = Path(__file__).parents[1]
# The pipeline can import only its siblings, so it gets copies of these.
SHARED_MODULES = (
    "dataset_scripts/messages.py",
    "dataset_scripts/speaker_labels.py",
    "modeling_dicoh/scoring/result.py",
)


def render_copies() -> dict[Path, str]:
    """Return the text that each copy of a shared module must have."""
    copies = {}
    for source in SHARED_MODULES:
        header = f"# Generated from {source} by scripts/ship.py. Do not edit.\n"
        code = (ROOT / source).read_text("utf-8").replace("from dataset_scripts.messages ", "from .messages ")
        copies[ROOT / "modeling_dicoh/model" / Path(source).name] = header + code
    return copies


def ship(name: str, source: str) -> None:
    """Write a checkpoint into the package, less the files that it borrows from the default one or from its encoder."""
    # Imported only now, since the model's code includes the copies.
    from modeling_dicoh.model import folder
    from modeling_dicoh.model.tokenizer_files import CHAT_TEMPLATE, TOKENIZER_FILES
    from modeling_dicoh.storage.loading import load_checkpoint
    from modeling_dicoh.storage.record import find_record
    from modeling_dicoh.storage.saving import collect_checkpoint

    model, tokenizer = load_checkpoint(source)
    tokenizer.chat_template = CHAT_TEMPLATE
    record = find_record(model)
    if record and not model.encoder.has_word_vectors:  # These heads ship in float16, to keep the package small.
        model.load_state_dict({name: tensor.half() for name, tensor in model.state_dict().items()})
        record |= folder.identify_weights(model.state_dict())
    files = collect_checkpoint(model, tokenizer, record)
    if name != "default":
        borrowed = [*model.code_files, folder.REQUIREMENTS_FILE, "model.safetensors.index.json"]
        if not model.encoder.has_word_vectors:
            borrowed += TOKENIZER_FILES
        elif files.pop(folder.WORD_VECTORS_FILE) != (CHECKPOINTS / "default" / folder.WORD_VECTORS_FILE).read_bytes():
            raise SystemExit(f"{name}: its word vectors are not those of the default checkpoint.")
        files = {file_name: content for file_name, content in files.items() if file_name not in borrowed}

    folder.write_folder(CHECKPOINTS / name, files)
    for path in (CHECKPOINTS / name).iterdir():
        if path.is_file() and path.name not in files:
            path.unlink()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("name", nargs="?", choices=FOLDERS)
    parser.add_argument("folder", nargs="?")
    arguments = parser.parse_args()
    for path, text in render_copies().items():
        path.write_text(text, "utf-8")
    if arguments.folder:
        ship(arguments.name, arguments.folder)
    for name in FOLDERS:
        if (CHECKPOINTS / name).exists():
            ship(name, str(CHECKPOINTS / name))
    shutil.copyfile(CHECKPOINTS / "default/README.md", ROOT / "model_card.md")


if __name__ == "__main__":
    main()
