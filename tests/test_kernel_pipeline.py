"""firth's shorter way to compile gives what Python and Numba's own way give."""

import itertools
import weakref

import numba
import numpy as np
import pytest
from numba.core.caching import NullCache

from firth.arrays.ragged import Ragged
from firth.runtime.compiling.decorators import helper, inlined, kernel, subroutine


def compiled(function):
    made = kernel(function)
    made._cache = NullCache()
    return made


def test_cells_count_from_the_end_as_in_python():
    @compiled
    def moved(table, line, i, j):
        table[i, j] = line[j] + line[np.uint8(1)] + table[0, -1] + len(table)

    line = np.array([1.5, 20, 300])
    for i, j in itertools.product(range(-2, 2), range(-3, 3)):
        found, wanted = np.arange(6).reshape(2, 3), np.arange(6).reshape(2, 3)
        moved(found, line, i, np.int32(j))
        moved.py_func(wanted, line, i, j)
        assert found.tolist() == wanted.tolist()


def test_slices_are_clipped_as_in_python():
    @compiled
    def parts(line, start, stop):
        return line[start:stop], line[start:], line[:stop], line[start:stop].size

    line = np.arange(4)
    for ends in itertools.product(range(-6, 7), repeat=2):
        np.testing.assert_equal(parts(line, *ends), parts.py_func(line, *ends))


def test_loops_take_the_values_that_python_does():
    @compiled
    def digits(start, stop, step):
        plain = stepped = last = 0
        for last in range(start, stop):
            plain = 10 * plain + last + 4
        for at in range(start, stop, step):
            stepped = 10 * stepped + at + 4
        return plain, stepped, last

    for bounds in itertools.product(range(-3, 4), range(-3, 4), (-2, -1, 1, 3)):
        assert digits(*bounds) == digits.py_func(*bounds)


def test_extremes_and_new_arrays_have_numbas_types():
    def mixed(small, large, real):
        extremes = min(small, 3), max(small, large), max(real, 2, small), min(real, np.nan)
        return extremes, np.zeros(2), np.zeros((1, 2), dtype=np.uint8), np.empty(0, np.int16)

    values = np.uint8(7), np.uint64(9), np.float32(0.5)
    own, usual = compiled(mixed), numba.njit(mixed)
    np.testing.assert_equal(own(*values), usual(*values))
    assert own.nopython_signatures == usual.nopython_signatures


def test_an_array_of_negative_size_is_refused():
    with pytest.raises(ValueError, match="negative dimensions"):
        compiled(lambda size: np.zeros(size))(-1)


@subroutine
def _tail(line):
    return line[1:]


@helper
def _first(line):
    return line[0]


@pytest.mark.parametrize("mark", [inlined, subroutine, helper])
def test_python_is_refused_a_part_of_a_kernel_and_does_not_crash(mark):
    with pytest.raises(TypeError, match="Only a kernel can call"):
        mark(lambda value: value)(1)


def test_other_code_keeps_what_firths_kernels_do_without():
    def squares(size):
        return np.array([max(each, 1) ** 2 for each in range(size)]) + np.zeros(size)

    assert compiled(lambda size: np.zeros(max(size, 1)))(2).tolist() == [0, 0]
    assert numba.njit(squares)(3).tolist() == [1, 1, 4]


def test_an_argument_lives_as_long_as_a_part_of_it_that_was_returned():
    @compiled
    def longest(rows):
        best = np.zeros(0, np.int64)
        for row, start in enumerate(rows.starts[:-1]):
            own = rows.values[start : rows.starts[row + 1]]
            if len(own) > len(best) and _first(own):
                best = own
        return _tail(best), rows.values[:1]

    rows = Ragged(np.array([0, 1, 4, 6]), np.arange(1, 7))
    starts, values = map(weakref.ref, rows)
    tail, head = longest(rows)
    del rows
    assert (tail.tolist(), head.tolist(), starts()) == ([3, 4], [1], None)
    del tail
    assert values() is not None
    del head
    assert values() is None
