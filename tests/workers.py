"""A real Dask scheduler and two worker processes, on loopback; and a forked worker."""

import json
import multiprocessing
import os
import subprocess
import sys
import time

import polars as pl
import pytest


def dask(*arguments):
    command = [sys.executable, "-m", "dask", *map(str, arguments), "--host", "127.0.0.1"]
    return subprocess.Popen([*command, "--no-dashboard"], stderr=subprocess.DEVNULL)


@pytest.fixture
def running(tmp_path, request):
    """A test's parameter, if it gives one, is code for the scheduler to run first."""
    from distributed import Client

    file = tmp_path / "scheduler.json"
    loopback = "--dashboard-address", "127.0.0.1:0"
    preload = ("--preload", request.param) if hasattr(request, "param") else ()
    processes = [dask("scheduler", "--port", 0, "--scheduler-file", file, *loopback, *preload)]
    try:
        while not (file.exists() and file.read_text().endswith("}")):
            assert processes[0].poll() is None
            time.sleep(0.05)
        address = json.loads(file.read_text())["address"]
        options = "--no-nanny", "--nthreads", 1, "--local-directory", tmp_path / "dask", *loopback
        processes += [dask("worker", address, *options) for _ in range(2)]
        with Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=60)
        yield address, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def kill_a_worker_once(address, folder, pattern):
    """The first worker to start a call while `folder` holds such a file dies on the spot."""
    from distributed import Client, WorkerPlugin

    marker = folder.parent / "a-worker-died"

    class Killer(WorkerPlugin):
        def transition(self, key, start, finish, **_):
            if finish == "executing" and any(folder.rglob(pattern)):
                try:
                    marker.mkdir()
                except FileExistsError:
                    return
                os._exit(9)

    with Client(address, set_as_default=False) as client:
        client.register_plugin(Killer())


def exit_codes(workers):
    deadline = time.monotonic() + 10
    while all(worker.poll() is None for worker in workers) and time.monotonic() < deadline:
        time.sleep(0.05)
    return {worker.poll() for worker in workers}


def forked(call):
    """What `call` returns or raises in a forked process, whose parent has used Polars."""

    def work():
        try:
            theirs.send(call())
        except Exception as error:
            theirs.send(error)

    pl.Series(["a b"]).str.extract_all("a")
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe()
    (child := context.Process(target=work)).start()
    try:
        assert ours.poll(120), "it hangs"
        return ours.recv()
    finally:
        child.kill()
        child.join()
