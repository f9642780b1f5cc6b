"""Open the threads and the cluster of a training, and the store for its texts."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from firth.runtime.resources import Resources
from firth.tagging.kept_texts import TextStore
from firth.tagging.method import Setup

_BYTES_PER_THREAD = 60_000_000  # while it reads


@contextmanager
def opened(setup: Setup) -> Iterator[Setup]:
    """A setup that is open already stays as it is."""
    if setup.resources:
        yield setup
        return
    workspace = setup.workspace
    threads = workspace.threads(setup.threads, _BYTES_PER_THREAD)
    with Resources.opened(workspace, threads, setup.cluster, setup.threads) as resources:
        yield replace(setup, resources=resources, texts=TextStore(workspace, resources.executor))
