"""Run functions on Dask workers that share a folder with this process."""

import logging
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, partial
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from uuid import uuid4

from firth.errors import FirthError, missing_extra
from firth.runtime.parallel import Executor, Item, Kept, Result, Share, Submit, Value
from firth.runtime.parcels import KeptFile, Parcel, SharedFolder, writing_in

_WORKER_SECONDS = 60  # how long to wait for the first worker
# A terminal sends Ctrl-C to the workers too, and each would print a traceback.
_IGNORE_CTRL_C = "import signal; signal.signal(signal.SIGINT, signal.SIG_IGN)"


class Cluster(Executor):
    """Dask workers. Each sees `folder` at the same path, and it is removed with the cluster."""

    _calls_per_thread = _brief_per_call = 4

    def __init__(self, client: Any, folder: Path) -> None:
        self.client, self.folder, self._shared = client, folder, SharedFolder(folder)
        self._copies: dict[tuple[Path, int, int], Path] = {}

    @property
    def threads(self) -> int:  # type: ignore[override]
        """Asked each time, since workers come and go."""
        return max(1, int(self.client.scheduler_info().get("total_threads", 0)))

    def start(self, function: Callable[[], Result]) -> Callable[[], Result]:
        return cache(self._submitter(_beside_others)(function))

    def call(self, function: Callable[[], Result]) -> Result:
        return self.start(function)()

    def sharing(self, otherwise: Share) -> Share:
        return self._shared.share

    def joined(self, lists: Iterable[Sequence[Callable[[], Any]]]) -> list[Callable[[], Any]]:
        """For each list of shared flat arrays, one that has them end to end."""
        return self.run(self._shared.joined, lists)

    def share(self, value: Value) -> Callable[[], Value]:
        return self._shared.parcel(value)

    def share_file(self, path: Path) -> Path:
        """A copy in the shared folder, unless every worker sees the file itself."""
        path = path.absolute()
        found = self.client.run(_size_and_time, path, on_error="return")
        if all(each == _size_and_time(path) for each in found.values()):
            return path
        if (key := (path, *_size_and_time(path))) not in self._copies:
            with writing_in(self.folder):
                self._copies[key] = shutil.copyfile(path, self.folder / f"input-{uuid4().hex}")
        return self._copies[key]

    @property
    def keep(self) -> Callable[[Value], Kept[Value]]:
        return partial(KeptFile, self._shared)

    def _submitter(self, function: Callable[[Item], Result]) -> Submit[Item, Result]:
        sent = self._shared.parcel(function)

        def submit(item: Item) -> Callable[[], Result]:
            # Dask would search plain arguments for tasks of its own, which is slow and unwanted.
            task = partial(_run, self._shared, sent, self._shared.parcel(item))
            future = self.client.submit(task, key=f"firth-{uuid4().hex}")
            return partial(_result, future, needed=task)

        return submit


def _run(
    folder: SharedFolder, function: Parcel[Callable[[Item], Result]], item: Parcel[Item]
) -> Parcel[Result]:
    call = partial(function(), item.opened())
    _limit_blas(len(sys.modules))
    return folder.parcel(call())


@cache
def _limit_blas(modules: int) -> None:
    """To one thread for good, as Dask's nanny does, so that no result depends on the worker.

    It is done again after any import, since SciPy brings a BLAS of its own.
    """
    from threadpoolctl import threadpool_limits

    threadpool_limits(1)


def _beside_others(function: Callable[[], Result]) -> Result:
    """Dask gives a worker its next task early, and that one must not wait for this."""
    from distributed import secede

    secede()
    return function()


def _size_and_time(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def _result(future: Any, needed: object) -> Any:
    """The files of what is `needed` must stay until then."""
    from distributed import KilledWorker

    try:
        return future.result().opened()
    except KilledWorker as error:
        raise FirthError(
            "One task outlived several workers, which most likely ran out of memory. "
            "Give each worker more, or in training and counting, lower --memory."
        ) from error


@contextmanager
def connected(address: str, workers: int, tmp: Path, timeout: float = 10) -> Iterator[Cluster]:
    """The cluster at `address`; "local" starts `workers` processes."""
    if not isinstance(address, str) or not address.strip():
        raise FirthError(f"cluster is {address!r}; it must be a scheduler's address, or local.")
    if find_spec("distributed") is None:
        raise missing_extra("cluster", "--cluster")
    from distributed import Client
    from distributed.client import ClosedClientError
    from distributed.comm import CommClosedError

    with ExitStack() as stack:
        # The client would log a lost scheduler as a chain of tracebacks.
        logger = logging.getLogger("distributed.client")
        stack.callback(logger.setLevel, logger.level)
        logger.setLevel(logging.CRITICAL)
        folder = Path(tempfile.mkdtemp(prefix="firth-", dir=tmp)).absolute()
        stack.callback(_remove, folder)
        scheduler = stack.enter_context(_local(workers, folder)) if address == "local" else address
        try:
            client = stack.enter_context(Client(scheduler, timeout=timeout, set_as_default=False))
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            if address.startswith("tls://") and not _has_certificates():
                raise FirthError(
                    f"{address} needs TLS certificates, and none can be read. Name them in Dask's "
                    "settings, under distributed.comm.tls, or use a tcp:// address."
                ) from error
            raise FirthError(
                f"No Dask scheduler answers at {address!r}. Give the address that "
                "`dask scheduler` prints, such as tcp://127.0.0.1:8786, or --cluster local."
            ) from error
        try:
            _check_scheduler(client, address)
            _check_workers(client, address, folder)
            yield Cluster(client, folder)
        except (CancelledError, ClosedClientError, CommClosedError) as error:
            raise FirthError(
                "The connection to the Dask scheduler was lost. Start it and run this again."
            ) from error


def _remove(folder: Path) -> None:
    """After an error, workers may still be adding files. Under a new name, they can't."""
    with suppress(OSError):
        folder = folder.rename(f"{folder}-ended")
    shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _local(workers: int, folder: Path) -> Iterator[Any]:
    import dask
    from distributed import LocalCluster

    # Each time it starts a worker, Dask sets that one's variables in this process's environment.
    names = {*dask.config.get("distributed.nanny.pre-spawn-environ"), "PYTHONHASHSEED"}
    added = names - set(os.environ)

    def unset() -> None:
        for name in added:
            os.environ.pop(name, None)

    try:
        with LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            # Even with no dashboard, the scheduler would claim port 8787.
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            preload=[_IGNORE_CTRL_C],
            memory_limit=0,
            local_directory=folder,
            silence_logs=logging.CRITICAL,
        ) as cluster:
            unset()  # or a BLAS that is loaded from now on would have one thread for good
            yield cluster
    finally:
        unset()


def _has_certificates() -> bool:
    from distributed import Security

    try:
        return Security().get_connection_args("client")["ssl_context"] is not None
    except (OSError, ValueError):
        return False


def _check_scheduler(client: Any, address: str) -> None:
    """It unpickles every task on its way to a worker."""
    with suppress(ImportError):
        if client.run_on_scheduler(_inspect, Path())[0] == version("firth"):
            return
    raise FirthError(f"The scheduler {address} lacks firth {version('firth')}. Install it there.")


def _check_workers(client: Any, address: str, folder: Path) -> None:
    try:
        client.wait_for_workers(1, timeout=_WORKER_SECONDS)
    except TimeoutError as error:
        raise FirthError(f"The cluster has no workers. Start one: dask worker {address}") from error
    for worker, found in client.run(_inspect, folder, on_error="return").items():
        if isinstance(found, OSError):
            continue  # It has just died, and will get no work.
        if isinstance(found, Exception) or found[0] != version("firth"):
            raise FirthError(
                f"The worker {worker} lacks firth {version('firth')}. Install it there."
            )
        if not found[1]:
            raise FirthError(
                f"The worker {worker} can't see {folder.parent}. Give --tmp a folder that every "
                "machine has at the same path."
            )


def _inspect(folder: Path) -> tuple[str, bool]:
    return version("firth"), folder.is_dir()
