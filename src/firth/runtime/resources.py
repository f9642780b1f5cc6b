"""The threads, memory, folder and cluster that a run may use. None of them changes a result."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from firth.options import ClusterOptions
from firth.runtime.cluster import connected
from firth.runtime.parallel import Executor, Pool
from firth.runtime.workspace import Workspace


@dataclass(frozen=True)
class Resources:
    pool: Pool
    """This process's threads."""
    workspace: Workspace
    executor: Executor
    """The cluster if one was asked for, and otherwise the pool."""

    @classmethod
    @contextmanager
    def of(cls, options: ClusterOptions) -> Iterator["Resources"]:
        workspace = Workspace.for_run(options)
        with Pool(options.threads) as pool:
            if options.cluster is None:
                yield cls(pool, workspace, pool)
                return
            with connected(options.cluster, pool.threads, workspace.folder) as cluster:
                yield cls(pool, workspace, cluster)
