import pytest

from dataset_scripts import ReadOptions, read_dialogues


@pytest.fixture
def read(tmp_path):
    """Writes a file and reads its dialogues."""

    def run(name, content, **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return list(read_dialogues(tmp_path / name, ReadOptions(**options)))

    return run


@pytest.fixture
def said(read):
    """The same, giving only what is said."""
    return lambda *arguments, **options: [[t.text for t in own.utterances] for own in read(*arguments, **options)]
