"""GloVe's AdaGrad step on a GPU: a warp trains a pair and its mirror. See `kernel.plain_run`.

Pairs come in runs that share their rarer word, i, whose row stays in registers for the run. The
commoner word's row, j, is read for each pair, and is likely to be in the L2 cache.

Several warps hold the same common row at any moment. Storing it would drop all their steps but
one, so every change, to the sums and biases too, is added atomically. A step can then only be
late, and `pairs.most_warps` bounds how late.
"""

import math
from functools import cache
from typing import Any

import numpy as np
from numba import cuda

from firth.vectors.training.glove.cuda.warp import Warp
from firth.vectors.training.glove.kernel import BIASES, NORMS, STATE

_BIAS_SUMS, _NORMS, _BIASES = 2, NORMS.start, BIASES.start


@cache
def trainer(width: int, warp: Warp) -> Any:
    """The kernel for rows of `width` values. Launch it with one warp to a block.

    With the width a constant, the loops are unrolled and the local arrays become registers.
    """
    lanes, pack, load, add, exchange, sync = warp
    held = -(-width // (lanes * pack)) * pack
    both = 2 * held
    halvings = lanes.bit_length() - 1
    device = cuda.jit(device=True, fastmath=True)

    def total(value: Any) -> Any:
        for level in range(halvings):
            value += exchange(value, 1 << level)
        return value

    def read(vectors: Any, state: Any, row: int, values: Any, scalars: Any) -> None:
        for slot in range(0, held, pack):
            column = slot * lanes + cuda.laneid * pack
            if (slot + pack) * lanes <= width or column < width:
                load(vectors, row * 2 * width + column, values, slot)
                load(vectors, row * 2 * width + width + column, values, held + slot)
            else:
                for k in range(pack):
                    values[slot + k] = values[held + slot + k] = 0
        for slot in range(0, STATE, pack):
            load(state, row * STATE + slot, scalars, slot)

    def write(vectors: Any, state: Any, row: int, values: Any, scalars: Any) -> None:
        """Add changes to a row."""
        for slot in range(0, held, pack):
            column = slot * lanes + cuda.laneid * pack
            if (slot + pack) * lanes <= width or column < width:
                add(vectors, row * 2 * width + column, values, slot)
                add(vectors, row * 2 * width + width + column, values, held + slot)
        if cuda.laneid == 0:
            for slot in range(0, STATE, pack):
                add(state, row * STATE + slot, scalars, slot)
        sync()

    total, read, write = map(device, (total, read, write))

    def step(
        own: Any, own_state: Any, other: Any, other_state: Any, cell: Any, side: int, rates: Any
    ) -> Any:
        """Train one half of `own` against the opposite half of `other`, which becomes its change.

        Returns the cell's loss.
        """
        rate, vector_growth, bias_growth, most_cut = rates
        facing = 1 - side
        dot = own_norm = other_norm = np.float32(0)
        for k in range(held):
            a, b = own[side * held + k], other[facing * held + k]
            dot += a * b
            own_norm += a * a
            other_norm += b * b
        biases = own_state[_BIASES + side] + other_state[_BIASES + facing]
        error = total(dot) + biases - cell[0]
        g = cell[1] * error
        own_norm, other_norm, one = total(own_norm), total(other_norm), np.float32(1)
        reach = other_norm / math.sqrt(own_state[side]) + own_norm / math.sqrt(other_state[facing])
        reach += one / math.sqrt(own_state[_BIAS_SUMS + side])
        reach += one / math.sqrt(other_state[_BIAS_SUMS + facing])
        down, square = -rate * g / min(max(cell[1] * rate * reach, one), most_cut), g * g

        own_step = down / math.sqrt(own_state[side])
        other_step = down / math.sqrt(other_state[facing])
        for k in range(held):
            a = own[side * held + k]
            own[side * held + k] = a + own_step * other[facing * held + k]
            other[facing * held + k] = other_step * a
        own_state[_BIASES + side] += down / math.sqrt(own_state[_BIAS_SUMS + side])
        own_state[_BIAS_SUMS + side] += square * bias_growth
        own_state[side] += square * vector_growth * other_norm
        other_state[_BIASES + facing] = down / math.sqrt(other_state[_BIAS_SUMS + facing])
        other_state[_BIAS_SUMS + facing] = square * bias_growth
        other_state[facing] = square * vector_growth * own_norm
        other_state[_NORMS + facing] = 0
        return g * error

    step = device(step)

    def train(
        pairs: Any, starts: Any, vectors: Any, state: Any, rates: Any, taken: Any, losses: Any
    ) -> None:
        """Chunk c is `pairs[starts[c] : starts[c + 1]]`, and `taken[0]` counts those handed out.

        `vectors` and `state` are flat. Each warp adds its loss to its own place in `losses`.
        """
        own, before = cuda.local.array(both, np.float32), cuda.local.array(both, np.float32)
        other, other_state = cuda.local.array(both, np.float32), cuda.local.array(STATE, np.float32)
        own_state = cuda.local.array(STATE, np.float32)
        state_before = cuda.local.array(STATE, np.float32)
        while True:
            ticket = cuda.atomic.add(taken, 0, 1) if cuda.laneid == 0 else np.int32(0)
            chunk = total(ticket)
            if chunk >= len(starts) - 1:
                return
            place, stop = np.int64(starts[chunk]), starts[chunk + 1]
            i, j, cell = _pair_at(pairs, place)
            loss = np.float32(0)
            while place < stop:
                row = i
                read(vectors, state, row, before, state_before)
                for k in range(both):
                    own[k] = before[k]
                for k in range(STATE):
                    own_state[k] = state_before[k]
                while place < stop and i == row:
                    read(vectors, state, j, other, other_state)
                    # The next pair is on its way while this one is trained.
                    place += 1
                    coming = _pair_at(pairs, min(place, stop - 1))
                    loss += step(own, own_state, other, other_state, cell, 0, rates)
                    mirror = step(own, own_state, other, other_state, cell, 1, rates)
                    # A word paired with itself is its own mirror, and `own` has its whole step.
                    # That pair is the first of its run, so `other` was read equal to `own`.
                    if j != row:
                        loss += mirror
                        write(vectors, state, j, other, other_state)
                    i, j, cell = coming
                for k in range(both):
                    own[k] -= before[k]
                for k in range(STATE):
                    own_state[k] -= state_before[k]
                write(vectors, state, row, own, own_state)
            if cuda.laneid == 0:
                losses[cuda.blockIdx.x] += loss

    return cuda.jit(fastmath=True)(train)


@cuda.jit(device=True)  # type: ignore[untyped-decorator]
def _pair_at(pairs: Any, place: int) -> Any:
    pair = pairs[place]
    return np.int64(pair["i"]), np.int64(pair["j"]), (pair["log"], pair["weight"])


@cuda.jit  # type: ignore[untyped-decorator]
def find_overflow(values: Any, found: Any) -> None:
    """Set `found[0]` if a value is not finite. Fast maths would assume that all are."""
    for place in range(cuda.grid(1), len(values), cuda.gridsize(1)):
        if not math.isfinite(values[place]):
            found[0] = 1
