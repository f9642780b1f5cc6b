"""Counting on a cluster, and what happens when parts of it are lost."""

import logging
import os
import signal
import socket
import sys
import time
from contextlib import suppress
from functools import partial

import numpy as np
import pytest

from firth import Counts, FirthError, Vectors, read
from firth.options import ClusterOptions
from firth.runtime import cluster
from firth.runtime.parcels import SharedFolder
from firth.runtime.resources import Resources
from samples import contents, rare_words, write_lines, zipf_lines
from workers import exit_codes, kill_a_worker_once


@pytest.fixture
def files(tmp_path):
    """Enough for three tasks of tokenising and, with WIDE, for several shards."""
    texts = [zipf_lines(150, 900, seed=n) for n in range(17)] + [rare_words(12_000)]
    return [write_lines(tmp_path / f"{n}.txt", lines) for n, lines in enumerate(texts)]


WIDE = {"window": 1000, "min_count": 1}


def test_threads_and_workers_give_the_same_results_from_shared_arrays(tmp_path, running):
    def row_sum(matrix, row):
        return int(matrix()[row].sum())

    (shared := tmp_path / "shared").mkdir()
    kill_a_worker_once(running[0], shared, "parcel-*")
    matrix = np.arange(60_000).reshape(60, -1)  # too large for a message
    for address in (None, running[0]):
        with Resources.of(ClusterOptions(cluster=address, tmp=shared)) as resources:
            task = partial(row_sum, resources.executor.share(matrix))
            assert list(resources.executor.map(task, range(60))) == matrix.sum(1).tolist()
    assert exit_codes(running[1]) == {9, None} and not list(shared.iterdir())


@pytest.mark.usefixtures("tiny_allowances")
def test_workers_count_the_same_bytes_in_one_segment_or_many(tmp_path, running, files, monkeypatch):
    # The workers read their own parts of all but the first file.
    files.insert(0, write_lines(tmp_path / "short.txt", ["w1 w2"]))
    monkeypatch.setattr("firth.corpus.parts.spans.FEWEST_BYTES", 15_000)
    monkeypatch.setattr("firth.counts.tokens.shared._MOST_BYTES", 40_000)
    for number, changes in enumerate([{}, {"min_count": 30}, {"subsample": 1e-2}]):
        options = WIDE | changes
        Counts.build(read(*files), output=tmp_path / "alone", **options)
        options |= {"cluster": running[0], "tmp": tmp_path}
        for memory in ("4GB", "1MB"):
            output = tmp_path / f"shared-{number}-{memory}"
            Counts.build(read(*files), output=output, memory=memory, **options)
            assert contents(output) == contents(tmp_path / "alone")

    # Past what this process reads to tell the format, a worker meets a fault.
    late = tmp_path / "late.txt"
    late.write_bytes("é a\n".encode() + (b"a" * 999 + b"\n") * 5000 + b"\xff\n")
    monkeypatch.setattr("firth.counts.tokens.shared._MOST_BYTES", 2**21)
    with pytest.raises(FirthError, match="line 5002"):
        Counts.build(read(late), cluster=running[0], tmp=tmp_path)


@pytest.mark.usefixtures("tiny_allowances")
def test_workers_count_the_same_bytes_even_if_one_is_killed(tmp_path, running, files, monkeypatch):
    address, workers = running
    (shared := tmp_path / "shared").mkdir()
    options = {"subsample": 1e-2, "phrases": True, **WIDE}
    Counts.build(read(*files), output=tmp_path / "alone", **options)
    options |= {"cluster": address, "tmp": shared}
    Counts.build(read(*files), output=tmp_path / "two", **options)
    assert contents(tmp_path / "two") == contents(tmp_path / "alone")

    kill_a_worker_once(address, shared, "pieces-*")  # only a count in many segments makes these
    Counts.build(read(*files), memory="1MB", **options).save(tmp_path / "killed")
    assert exit_codes(workers) == {9, None}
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


def test_an_address_with_no_scheduler(run, tmp_path, files):
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        result = run("counts", "build", *files, "-o", tmp_path / "counts", "--cluster", address)
    assert result.code == 2 and "No Dask scheduler answers" in result.err


@pytest.mark.parametrize("running", ["import sys; sys.modules['firth'] = None"], indirect=True)
def test_a_scheduler_without_firth(run, tmp_path, running, files):
    result = run("counts", "build", *files, "-o", tmp_path / "counts", "--cluster", running[0])
    (line,) = result.err.splitlines()
    assert result.code == 2 and f"The scheduler {running[0]} lacks firth" in line


@pytest.mark.parametrize("certificate", [None, "absent.pem"])
def test_tls_with_no_certificates(run, tmp_path, files, certificate):
    import dask

    with socket.socket() as ours, dask.config.set({"distributed.comm.tls.ca-file": certificate}):
        ours.bind(("127.0.0.1", 0))
        address = f"tls://127.0.0.1:{ours.getsockname()[1]}"
        result = run("counts", "build", *files, "-o", tmp_path / "counts", "--cluster", address)
    (line,) = result.err.splitlines()
    assert result.code == 2 and "needs TLS certificates" in line


def test_the_missing_extra_is_named(files, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(FirthError, match=r"pip install .*\[cluster\]"):
        Counts.build(read(*files), cluster="local")


def test_local_workers_leave_ctrl_c_the_environment_and_fixed_ports_alone(tmp_path, monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    with cluster.connected("local", 1, tmp_path) as local:
        assert list(local.client.run(os.getenv, "OMP_NUM_THREADS").values()) == ["1"]
        assert "OMP_NUM_THREADS" not in os.environ
        assert list(local.client.run(signal.getsignal, signal.SIGINT).values()) == [signal.SIG_IGN]
        assert local.client.cluster.scheduler.http_server.port != 8787
        assert local.folder.stat().st_mode & 0o077 == 0
    assert "OMP_NUM_THREADS" not in os.environ


def test_a_worker_that_writes_while_the_folder_is_removed_leaves_nothing(tmp_path, monkeypatch):
    def after_a_late_write(*arguments, remove=os.rmdir, **named):
        with suppress(FirthError):
            SharedFolder(folder, "another process").share(np.zeros(1))
        remove(*arguments, **named)

    (folder := tmp_path / "firth-shared").mkdir()
    monkeypatch.setattr(os, "rmdir", after_a_late_write)
    cluster._remove(folder)
    assert not list(tmp_path.iterdir())


def test_a_shared_array_is_removed_with_its_handle(tmp_path):
    handle = cluster.Cluster(None, tmp_path).share(np.arange(60_000))
    assert handle()[-1] == 59_999 and list(tmp_path.iterdir())
    del handle
    assert not list(tmp_path.iterdir())


def test_a_blank_address_is_refused_before_dask_sees_it(files, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(FirthError, match="cluster is ''"):
        Counts.build(read(*files), cluster="")


@pytest.mark.parametrize("noticed", [False, True])
def test_a_lost_scheduler_is_one_message(tmp_path, running, monkeypatch, noticed):
    logged = []
    monkeypatch.setattr(logging.getLogger("distributed.client"), "handle", logged.append)
    with (
        pytest.raises(FirthError, match="scheduler was lost"),
        cluster.connected(running[0], 1, tmp_path, timeout=3) as workers,
    ):
        os.kill(workers.client.run_on_scheduler(os.getpid), signal.SIGKILL)
        while noticed and workers.client.status != "closed":
            time.sleep(0.05)
        list(workers.map(abs, [1, 2]))
    assert not logged
