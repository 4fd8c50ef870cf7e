import pytest

from dataset_scripts import ReadOptions, read_dialogues
from dataset_scripts.dialogue import texts


@pytest.fixture
def read(tmp_path):
    """Return a function that writes a file and reads its dialogues."""

    def run(name, content, **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return list(read_dialogues(tmp_path / name, ReadOptions(**options)))

    return run


@pytest.fixture
def remarks(read):
    """Return a function that writes a file and returns all that reading it says, as one text."""

    def run(name, content, **options):
        lines = []
        read(name, content, on_note=lines.append, on_read=lines.append, **options)
        return "\n".join(lines)

    return run


@pytest.fixture
def said(read):
    """Return a function that writes a file and reads what is said in each of its dialogues."""

    def run(name, content, **options):
        return [list(texts(dialogue.utterances)) for dialogue in read(name, content, **options)]

    return run
