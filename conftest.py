"""The examples in `src/`'s docstrings run as tests."""

import pytest


def pytest_ignore_collect(collection_path):
    """Import only modules with examples: some of the others need CUDA, or are scripts."""
    if collection_path.suffix == ".py" and not collection_path.name.startswith("test_"):
        return b">>> " not in collection_path.read_bytes() or None
    return None


@pytest.fixture(autouse=True)
def examples_run_in_a_temporary_folder(request):
    if isinstance(request.node, pytest.DoctestItem):
        request.getfixturevalue("monkeypatch").chdir(request.getfixturevalue("tmp_path"))
