from dataclasses import astuple

import pytest

import firth


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def load(write):
    """Write a file and read it back as tuples of id, title, text and tags."""

    def load(name, content, **options):
        return [astuple(document) for document in firth.read(write(name, content), **options)]

    return load


@pytest.fixture
def tiny_batches(monkeypatch):
    """Call it to have files come in chunks of `size` bytes, each a batch."""

    def shrink(size):
        monkeypatch.setattr("firth.corpus.packed.CHUNK_BYTES", size)
        monkeypatch.setattr("firth.corpus.lines.BATCH_BYTES", size)
        monkeypatch.setattr("firth.corpus.memory.BATCH_BYTES", size)

    return shrink
