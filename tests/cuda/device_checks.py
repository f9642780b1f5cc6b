"""Checks that need a device. test_devices.py runs them in the simulator, and on a GPU if it can.

They have a process of their own because Numba chooses between the two when it is imported.
"""

import sys
import threading

import numpy as np
import pytest
from numba import cuda

from firth import Counts, FirthError, FirthWarning, Vectors
from firth.runtime.simd import aligned_zeros, padded
from firth.runtime.workspace import SpilledArray, Workspace
from firth.vectors.training import tiles
from firth.vectors.training.glove import kernel
from firth.vectors.training.glove.cuda import kernel as cuda_kernel
from firth.vectors.training.glove.cuda import model as cuda_model
from firth.vectors.training.glove.cuda import pairs as cuda_pairs
from firth.vectors.training.glove.cuda.device import find_gpu
from firth.vectors.training.glove.cuda.feed import Feed
from firth.vectors.training.glove.cuda.warp import LANES, real_warp, simulated_warp
from firth.vectors.training.glove.kernel import BIASES, NORMS, STATE, SUMS
from samples import topic_lines, write_lines

GPU = find_gpu()
RUNS = [(3, 3), (3, 0), (3, 1), (2, 0), (2, 1), (1, 1), (1, 0)]


@pytest.fixture(autouse=True)
def one_warp(monkeypatch):
    """So that results repeat on a GPU too. The simulator polls its threads, so switch often."""
    monkeypatch.setattr(cuda_model, "most_warps", lambda tiles: 1)
    usual = sys.getswitchinterval()
    sys.setswitchinterval(1e-4)
    yield
    sys.setswitchinterval(usual)


@pytest.fixture(scope="module")
def counts():
    return Counts.build(topic_lines(), window=5)


def train(counts, **options):
    return Vectors.train(counts, **{"method": "glove", "dim": 8, "device": "cuda", **options})


def whole_warp(pack):
    """In the simulator, 32 threads that trade values at a barrier."""
    if GPU.capability:
        return real_warp(GPU.capability if pack == 4 else (7, 5))
    barrier, offered = threading.Barrier(LANES, timeout=60), [[0] * LANES, [0] * LANES]
    turns = [0] * LANES

    def exchange(value, mask):
        lane = threading.current_thread().thread_id
        values, turns[lane] = offered[turns[lane]], 1 - turns[lane]
        values[lane] = value
        barrier.wait()
        return values[lane ^ mask]

    return simulated_warp(pack)._replace(lanes=LANES, exchange=exchange, sync=barrier.wait)


@pytest.mark.filterwarnings("ignore:(?s).*Grid size")
@pytest.mark.parametrize(("dim", "pack"), [(300, 4), (100, 1)])
def test_a_warp_agrees_with_the_cpu_kernel(dim, pack):
    random, width = np.random.default_rng(0), padded(dim)
    vectors, state = aligned_zeros(4, 2, width), aligned_zeros(4, STATE)
    vectors[..., :dim] = random.normal(0, 0.2, (4, 2, dim))
    state[:, SUMS], state[:, BIASES] = random.uniform(1, 3, (4, 4)), random.normal(0, 0.3, (4, 2))
    state[:, NORMS] = np.square(vectors).sum(2)
    pairs = [(i, j, random.normal(1, 2), random.random()) for i, j in RUNS]
    rates = 0.25, 0.1, 0.3, 2.0

    starts, losses = np.array([0, 5, len(pairs)]), np.zeros(1)
    given = np.array(pairs, cuda_pairs.PAIR), starts, vectors.ravel(), state.ravel()
    *arrays, taken, loss = map(cuda.to_device, (*given, np.zeros(1, np.int32), losses))
    launch = cuda_kernel.trainer(width, whole_warp(pack))[1, LANES]
    launch(*arrays, tuple(map(np.float32, rates)), taken, loss)

    # The GPU takes one pair a step, as the CPU does in runs of one.
    table, tile = aligned_zeros(4, kernel.row_width(dim)), np.array(pairs, tiles.PAIR)
    model = kernel.Parameters.of(table, dim)
    model.vectors[:], model.state[:] = vectors[..., :dim], state
    train = kernel.trainer(table.shape[1])
    losses[0] = train(tiles.Tile(tile, 0, 0), table, kernel.Rates(*rates), 1)
    vectors[..., :dim], state[:] = model
    assert loss.copy_to_host() == pytest.approx(losses, rel=1e-4)
    np.testing.assert_allclose(arrays[2].copy_to_host(), vectors.ravel(), atol=1e-5)
    found = arrays[3].copy_to_host().reshape(state.shape)
    for part in (SUMS, BIASES):
        np.testing.assert_allclose(found[:, part], state[:, part], rtol=1e-4, atol=1e-5)


def test_the_command_trains_as_the_cpu_does(run, tmp_path):
    text, out = write_lines(tmp_path / "text.txt", topic_lines()), tmp_path / "vectors.firth"
    command = "vectors", "train", text, "-o", out, "--method", "glove", "--dim", 8, "--epochs", 4
    # With long steps on so few pairs, their order alone would part the two runs.
    command += "--learning-rate", 0.005
    expected = run(*command, "--schedule", "cyclic", "--json").json
    on_cpu = Vectors.load(out).matrix.copy()
    found = run(*command, "--schedule", "cyclic", "--json", "--device", "cuda").json
    assert found["settings"] == {**expected["settings"], "device": "cuda"}
    assert found["loss"] != expected["loss"]
    assert found["loss"] == pytest.approx(expected["loss"], rel=0.03)
    assert np.corrcoef(on_cpu.ravel(), Vectors.load(out).matrix.ravel())[0, 1] > 0.99


def test_streamed_pairs_give_what_resident_ones_do(counts, monkeypatch):
    resident, streamed = train(counts, epochs=2), []
    read_into = SpilledArray.read_into

    def cramped(batches, sizes, room, spill_file):
        """A GPU with room for a third of the pairs, and a host that must keep the rest on disk."""
        room = Feed.least_room(sizes) + 16 * sum(sizes) // 3
        return Feed(batches, sizes, room, Workspace.of().spill_file(0))

    def counted(kept, array):
        streamed.append(len(array))
        read_into(kept, array)

    cramped.least_room = Feed.least_room
    monkeypatch.setattr(cuda_model, "Feed", cramped)
    monkeypatch.setattr(SpilledArray, "read_into", counted)
    assert train(counts, epochs=2).matrix.tobytes() == resident.matrix.tobytes()
    assert counts.pairs / 2 < sum(streamed) < counts.pairs * 0.9


def test_a_checkpoint_goes_on_with_its_snapshots(counts, tmp_path):
    seen, saved = [], {"watch": ["tea"], "checkpoint": tmp_path / "checkpoint"}
    whole = train(counts, epochs=2, watch=["tea"], callback=lambda e: seen.append(e.vectors()))
    first = train(counts, epochs=1, **saved)
    with pytest.warns(FirthWarning, match="from epoch 1"):
        resumed = train(counts, epochs=2, **saved)
    assert resumed.loss == whole.loss
    assert resumed.matrix.tobytes() == whole.matrix.tobytes() != first.matrix.tobytes()
    np.testing.assert_array_equal(seen[0].matrix, first.matrix)
    np.testing.assert_array_equal(resumed.snapshots.matrices[:, 0], [first["tea"], whole["tea"]])
    with pytest.warns(FirthWarning, match="from epoch 2"):
        assert train(counts, epochs=3, device="cpu", **saved).loss[2] < whole.loss[1]


def test_pretrained_vectors_are_held_as_on_the_cpu(counts):
    options = {"init": train(counts, epochs=5, device="cpu", seed=1), "hold": 0.5, "epochs": 3}
    found, expected = train(counts, **options), train(counts, **options, device="cpu")
    moved = np.linalg.norm(expected.matrix - options["init"].matrix)
    assert np.linalg.norm(found.matrix - expected.matrix) < 0.2 * moved


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_divergence_is_refused(counts):
    with pytest.raises(FirthError, match="diverged in epoch 1"):
        train(counts, epochs=2, learning_rate=1e6)


@pytest.mark.filterwarnings("ignore:(?s).*Grid size")
@pytest.mark.parametrize(("value", "expected"), [(3e38, 0), (np.inf, 1), (np.nan, 1)])
def test_the_last_value_is_checked_for_overflow(value, expected):
    values, found = np.append(np.zeros(20), value).astype(np.float32), np.zeros(1, np.int32)
    values, found = cuda.to_device(values), cuda.to_device(found)
    cuda_kernel.find_overflow[2, 2](values, found)
    assert found.copy_to_host()[0] == expected


def test_a_model_that_does_not_fit_is_refused_with_both_figures(counts, monkeypatch):
    monkeypatch.setattr(cuda_model, "find_gpu", lambda: GPU._replace(free_bytes=2000))
    with pytest.raises(FirthError, match=r"at least \d.* kB of the GPU's memory, and 2.0 kB is"):
        train(counts)


def test_a_kernel_that_cannot_be_compiled_is_reported_before_the_data_is_read(monkeypatch):
    def fail(*_):
        raise AttributeError("module 'numpy' has no attribute 'row_stack'")

    monkeypatch.setattr(cuda_model, "trainer", fail)
    with pytest.raises(FirthError, match=r"can't compile its kernel.*row_stack.*\[cuda\]"):
        train([])
