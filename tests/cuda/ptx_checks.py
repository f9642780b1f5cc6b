"""Compile the kernels as a launch would, with no GPU. test_devices.py runs this in a process."""

import re
from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest
from numba import cuda
from numba.cuda.typing.typeof import typeof

from firth.vectors.training.glove.cuda.kernel import find_overflow, trainer
from firth.vectors.training.glove.cuda.pairs import PAIR
from firth.vectors.training.glove.cuda.warp import real_warp


@pytest.fixture
def instructions(monkeypatch):
    def instructions(kernel, capability, *arguments):
        # Compiling a device function would ask the driver for this.
        device = SimpleNamespace(compute_capability=capability)
        monkeypatch.setattr("numba.cuda.dispatcher.get_current_device", lambda: device)
        fast = kernel.targetoptions["fastmath"]
        signature = tuple(map(typeof, arguments))
        ptx, _ = cuda.compile_ptx(kernel.py_func, signature, cc=capability, fastmath=fast)
        return Counter(re.findall(r"[\s;]([a-z]+(?:\.\w+)+)\s", ptx))

    return instructions


@pytest.mark.parametrize(
    ("width", "capability", "kind", "per_row"),
    [(256, (9, 0), "v4.f32", 2 * 2 + 2), (304, (8, 0), "f32", 2 * 10 + 8)],
)
def test_the_training_kernel(instructions, width, capability, kind, per_row):
    arrays = [np.zeros(1, dtype) for dtype in (PAIR, np.int64, np.float32, np.float32)]
    rest = (np.float32(0),) * 4, np.zeros(1, np.int32), np.zeros(1)
    found = instructions(trainer(width, real_warp(capability)), capability, *arrays, *rest)

    def matching(pattern):
        return {name: count for name, count in found.items() if re.search(pattern, name)}

    # Each of the two rows is read once, past the incoherent cache, and changed only by adding.
    assert matching(r"^ld\.relaxed") == {f"ld.relaxed.gpu.global.{kind}": 2 * per_row}
    assert matching(r"^red") == {f"red.relaxed.gpu.global.add.{kind}": 2 * per_row}
    assert matching(r"^st\.") == {"st.global.f64": 1}
    # Rows stay in registers, and are summed by shuffles: six sums and the chunk's number.
    assert not matching(r"local|shared|^call")
    assert 7 * 5 <= found["shfl.sync.bfly.b32"] <= 8 * 5
    # Double precision is for adding up a chunk's loss alone.
    assert matching(r"^(add|sub|mul|fma|div|sqrt).*f64") == {"add.f64": 1}


def test_the_overflow_check_is_not_optimised_away(instructions):
    found = instructions(find_overflow, (8, 0), np.zeros(1, np.float32), np.zeros(1, np.int32))
    assert found["ld.global.f32"] and found["st.global.u32"]
