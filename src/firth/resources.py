"""The threads, memory, folder and cluster that a run may use. None of them changes a result."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from firth.cluster import connected
from firth.options import ClusterOptions
from firth.parallel import Executor, Pool, thread_count
from firth.storage.workspace import Workspace


@dataclass(frozen=True)
class Resources:
    threads: int
    """How many this process may use, with a cluster too."""
    workspace: Workspace
    executor: Executor
    """The cluster if one was asked for, and otherwise a pool of the threads."""

    @classmethod
    @contextmanager
    def of(cls, options: ClusterOptions) -> Iterator["Resources"]:
        threads = thread_count(options.threads)
        workspace = Workspace.of(options.memory, options.tmp)
        address = options.cluster
        with (
            Pool(threads) if address is None else connected(address, threads, workspace.folder)
        ) as executor:
            yield cls(threads, workspace, executor)
