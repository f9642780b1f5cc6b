import pytest

import firth
from corpus.writers import as_post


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
        return [as_post(document) for document in firth.read(write(name, content), **options)]

    return load
