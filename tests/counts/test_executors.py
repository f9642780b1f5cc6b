"""Calls that start other calls, and what travels between a cluster's processes."""

import pickle
import subprocess
import sys
from concurrent.futures import CancelledError
from itertools import count
from threading import Event

import numpy as np
import pytest
from threadpoolctl import ThreadpoolController

from firth.features.kernels import copy_rows
from firth.runtime.blas import one_blas_thread
from firth.runtime.parallel import Pool
from firth.runtime.parcels import SharedFolder


def test_a_call_can_use_its_own_pool_even_with_one_thread():
    with Pool(1) as pool:
        total = pool.start(lambda: sum(pool.map_brief(abs, range(-4, 0))))
        assert pool.run(lambda n: pool.run(abs, [-n]), [1, 2]) == [[1], [2]]
        assert total() == total() == 10


def test_a_long_call_ends_with_its_pool():
    started = Event()
    with Pool(1) as pool:
        endless = pool.start(lambda: any(pool.map(lambda _: started.set(), count())))
        started.wait()
    with pytest.raises(CancelledError):
        endless()


@pytest.mark.parametrize("size", [0, 5, 100_000], ids=["empty", "in a message", "in a file"])
def test_a_parcel_gives_arrays_like_the_senders(tmp_path, size):
    arrays = np.arange(size + 1, dtype=np.uint8), np.arange(size, dtype=np.float64)
    with Pool(2) as pool:
        parcel = SharedFolder(tmp_path).parcel(lambda: (arrays, pool))
    assert len(list(tmp_path.iterdir())) == (size > 5)
    for found, executor in (parcel()(), parcel.opened()()):
        assert executor.run(abs, [-1]) == [1]
        for array, sent in zip(found, arrays, strict=True):
            assert np.array_equal(array, sent) and array.dtype is sent.dtype
            assert array.flags.writeable and array.flags.aligned


def test_a_file_stays_until_its_owner_drops_the_last_handle(tmp_path):
    handle = SharedFolder(tmp_path).share(np.zeros(0))
    returned = pickle.loads(pickle.dumps(handle))
    del handle
    assert returned().shape == (0,)
    parcel = SharedFolder(tmp_path).parcel(returned)
    del returned
    assert parcel.opened()().shape == (0,)
    del parcel
    assert not list(tmp_path.iterdir())
    SharedFolder(tmp_path, "another process").share(np.zeros(1))
    assert len(list(tmp_path.iterdir())) == 1


def test_a_kernel_that_a_closure_names_is_the_workers_own_with_its_cache(tmp_path):
    program = (
        "import pickle, sys; from firth.features.kernels import copy_rows\n"
        "assert pickle.load(sys.stdin.buffer)()() is copy_rows"
    )
    parcel = SharedFolder(tmp_path).parcel(lambda: copy_rows)
    assert not subprocess.run(
        [sys.executable, "-c", program], input=pickle.dumps(parcel)
    ).returncode


def test_blas_gets_its_threads_back_when_the_last_of_overlapping_steps_ends():
    blas = ThreadpoolController().select(user_api="blas")
    first, second = one_blas_thread(), one_blas_thread()
    with blas.limit(limits=2):
        before = blas.info()
        first.__enter__()
        with second:
            first.__exit__(None, None, None)
            assert all(each["num_threads"] == 1 for each in blas.info())
        assert blas.info() == before
