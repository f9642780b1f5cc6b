"""The threads, memory, folder and cluster that a run may use. None of them changes a result."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass

from firth.options import ClusterOptions, WorkerOptions
from firth.runtime.cluster import connected
from firth.runtime.parallel import Executor, Pool, thread_count
from firth.runtime.workspace import Workspace


@dataclass(frozen=True)
class Resources:
    pool: Pool
    """This process's threads."""
    workspace: Workspace
    executor: Executor
    """The cluster if one was asked for, and otherwise the pool."""

    @classmethod
    def of(cls, options: ClusterOptions) -> AbstractContextManager["Resources"]:
        workspace, threads = Workspace.for_run(options), thread_count(options.threads)
        return cls.opened(workspace, threads, options.cluster, threads)

    @classmethod
    @contextmanager
    def opened(
        cls, workspace: Workspace, threads: int, cluster: str | None, local_workers: int
    ) -> Iterator["Resources"]:
        with Pool(threads) as pool:
            if cluster is None:
                yield cls(pool, workspace, pool)
                return
            with connected(cluster, local_workers, workspace.folder) as workers:
                yield cls(pool, workspace, workers)


def executor_of(options: WorkerOptions) -> AbstractContextManager[Executor]:
    """The cluster if one was asked for, and otherwise threads."""
    if options.cluster is None:
        return Pool(options.threads)
    folder = Workspace.of(tmp=options.tmp).folder
    return connected(options.cluster, thread_count(options.threads), folder)
