"""A real scheduler and two worker processes, on loopback."""

import json
import logging
import os
import signal
import socket
import subprocess
import sys
import time

import pytest

from firth import Counts, FirthError, Vectors, cluster, read
from samples import contents, write_lines, zipf_lines


def dask(*arguments):
    command = [sys.executable, "-m", "dask", *map(str, arguments), "--host", "127.0.0.1"]
    return subprocess.Popen([*command, "--no-dashboard"], stderr=subprocess.DEVNULL)


@pytest.fixture
def running(tmp_path):
    from distributed import Client

    file = tmp_path / "scheduler.json"
    loopback = "--dashboard-address", "127.0.0.1:0"
    processes = [dask("scheduler", "--port", 0, "--scheduler-file", file, *loopback)]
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


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.setattr("firth.counts.shard._CELLS_PER_SHARD", 40_000)
    monkeypatch.setattr("firth.counts.shared_stream._BATCHES_PER_TASK", 1)
    return [write_lines(tmp_path / f"{n}.txt", zipf_lines(300, 900, seed=n)) for n in range(8)]


def test_workers_count_the_same_bytes_in_one_segment_or_many(tmp_path, running, files, monkeypatch):
    for number, options in enumerate([{}, {"min_count": 30}, {"subsample": 1e-2}]):
        Counts.build(read(*files), output=tmp_path / "alone", **options)
        for longest in (10**9, 9000):
            monkeypatch.setattr("firth.counts.remote._LONGEST_SEGMENT", longest)
            output = tmp_path / f"shared-{number}-{longest}"
            Counts.build(read(*files), output=output, cluster=running[0], tmp=tmp_path, **options)
            assert contents(output) == contents(tmp_path / "alone")


def test_workers_count_the_same_bytes_even_if_one_is_killed(tmp_path, running, files, monkeypatch):
    address, workers = running
    (shared := tmp_path / "shared").mkdir()
    options = {"subsample": 1e-2, "phrases": True}
    Counts.build(read(*files), output=tmp_path / "alone", **options)
    options |= {"cluster": address, "tmp": shared}
    Counts.build(read(*files), output=tmp_path / "two", **options)
    assert contents(tmp_path / "two") == contents(tmp_path / "alone")

    monkeypatch.setattr("firth.counts.remote._LONGEST_SEGMENT", 9000)
    result, results = cluster._result, []

    def kill_once_counting_has_begun(future):
        results.append(result(future))
        if len(results) == len(files) + 1:
            workers[0].kill()
        return results[-1]

    monkeypatch.setattr(cluster, "_result", kill_once_counting_has_begun)
    Counts.build(read(*files), **options).save(tmp_path / "killed")
    assert workers[0].wait(5) != 0 and len(results) > len(files) + 4
    assert contents(tmp_path / "killed") == contents(tmp_path / "alone")
    assert not list(shared.iterdir())

    monkeypatch.setattr("pathlib.Path.absolute", lambda path: path / "elsewhere")
    with pytest.raises(FirthError, match="can't see"):
        Counts.build(read(*files), **options)


def test_a_local_cluster_trains_the_same_vectors(run, tmp_path, files):
    options = "--dim", 8, "--epochs", 2, "--threads", 2
    assert (
        run("vectors", "train", *files, "-o", tmp_path / "v", "--cluster", "local", *options).code
        == 0
    )
    alone = Vectors.train(read(*files), dim=8, epochs=2)
    assert (Vectors.load(tmp_path / "v").matrix == alone.matrix).all()


def test_an_address_with_no_scheduler(run, tmp_path, files, monkeypatch):
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        result = run("counts", "build", *files, "-o", tmp_path / "counts", "--cluster", address)
    assert result.code == 2 and "No Dask scheduler answers" in result.err


def test_the_missing_extra_is_named(files, monkeypatch):
    monkeypatch.setattr(cluster, "find_spec", lambda name: None)
    with pytest.raises(FirthError, match=r"pip install .*\[cluster\]"):
        Counts.build(read(*files), cluster="local")


def test_local_workers_leave_ctrl_c_to_firth_and_claim_no_fixed_port(tmp_path):
    with cluster.connected("local", 1, tmp_path) as local:
        assert list(local.client.run(signal.getsignal, signal.SIGINT).values()) == [signal.SIG_IGN]
        assert local.client.cluster.scheduler.http_server.port != 8787


def test_a_blank_address_is_refused_before_dask_sees_it(files, monkeypatch):
    monkeypatch.setattr(cluster, "find_spec", lambda name: None)
    with pytest.raises(FirthError, match="cluster is ''"):
        Counts.build(read(*files), cluster="")


@pytest.mark.parametrize("noticed", [False, True])
def test_a_lost_scheduler_is_one_message(tmp_path, running, monkeypatch, noticed):
    logged = []
    monkeypatch.setattr(logging.getLogger("distributed.client"), "handle", logged.append)
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 3)
    with (
        pytest.raises(FirthError, match="scheduler was lost"),
        cluster.connected(running[0], 1, tmp_path) as workers,
    ):
        os.kill(workers.client.run_on_scheduler(os.getpid), signal.SIGKILL)
        while noticed and workers.client.status != "closed":
            time.sleep(0.05)
        list(workers.map(abs, [1, 2]))
    assert not logged
