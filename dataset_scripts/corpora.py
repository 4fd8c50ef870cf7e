"""Groups input into corpora. An utterance is only ever replaced from its own corpus, so style gives nothing away."""

from collections.abc import Container, Iterable, Mapping
from pathlib import Path

from .dialogue import Dialogue, texts
from .inputs import Input, read_dialogues, resolve_inputs, split_of_file, strip_form_suffix
from .options import ReadOptions
from .splits import text_digest

Corpora = dict[str, list[Dialogue]]


def read_corpora(inputs: Iterable[Input], options: ReadOptions | None = None) -> Corpora:
    """Read each input as one corpus, named after it. Files named after splits are one, with their folder's name."""
    corpora: Corpora = {}
    names: dict[Path, str] = {}
    with resolve_inputs(inputs) as sources:
        for source in sources:
            path = Path(source.label).absolute()
            if split_of_file(source):
                path = path.parent
            path = path.resolve()
            if path not in names:
                name = path.name if path.is_dir() else strip_form_suffix(path.name)
                names[path] = make_unique(name or "corpus", corpora)
            corpora.setdefault(names[path], []).extend(read_dialogues(source, options))
    return corpora


def make_unique(name: str, taken: Container[str]) -> str:
    """Tell corpora of one name apart, as ``chats`` and ``chats.2``."""
    unique, number = name, 1
    while unique in taken:
        number += 1
        unique = f"{name}.{number}"
    return unique


def shorten_name(name: str) -> str:
    """Cut a corpus's name at its first dot. Runs and checkpoints of format version 1 know it by that name."""
    return name.split(".")[0] or "corpus"


def merge_by_short_name(corpora: Mapping[str, list[Dialogue]], only: Container[str] | None = None) -> Corpora:
    """Group corpora as format version 1 did: all of them, or ``only`` those with certain short names."""
    merged: Corpora = {}
    for name, dialogues in corpora.items():
        if only is None or shorten_name(name) in only:
            name = shorten_name(name)
        merged.setdefault(name, []).extend(dialogues)
    return merged


def fingerprint_corpus(dialogues: Iterable[Dialogue]) -> str:
    """Identify a corpus by its text, whatever its name, form and order, and with or without its held-out splits."""
    digests = {text_digest(texts(dialogue.utterances)) for dialogue in dialogues if dialogue.split in (None, "train")}
    return f"sha256:{text_digest(sorted(digests))[:16]}"
