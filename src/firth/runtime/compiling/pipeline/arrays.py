"""The LLVM instructions for a cell, a slice and the length of a C-contiguous array of numbers."""

from collections.abc import Sequence
from typing import Any

from numba import types

_ITEMS, _DATA, _SHAPE = 2, 4, 5  # places in Numba's record of an array


def is_plain(kind: Any) -> bool:
    if type(kind) is not types.Array or not isinstance(kind.dtype, types.Number | types.Boolean):
        return False
    return bool(kind.layout == "C" and kind.aligned and kind.ndim)


def length(builder: Any, array: Any, axis: int = 0) -> Any:
    return builder.extract_value(array, [_SHAPE, axis])


def cell(builder: Any, array: Any, places: Sequence[tuple[Any, bool]]) -> Any:
    """Its address. Each axis has a place, and whether that may be negative."""
    offset = None
    for axis, (place, is_signed) in enumerate(places):
        size = length(builder, array, axis)
        along = _from_end(builder, place, size) if is_signed else place
        offset = builder.add(builder.mul(offset, size), along) if axis else along
    return builder.gep(builder.extract_value(array, _DATA), [offset])


def part(builder: Any, array: Any, bounds: Any) -> Any:
    """array[start:stop], in one dimension."""
    size = length(builder, array)

    def end(which: int, least: Any) -> Any:
        place = _from_end(builder, builder.extract_value(bounds, which), size)
        place = builder.select(builder.icmp_signed("<", place, least), least, place)
        return builder.select(builder.icmp_signed(">", place, size), size, place)

    start = end(0, size.type(0))
    items = builder.sub(end(1, start), start)
    data = builder.gep(builder.extract_value(array, _DATA), [start])
    for place, value in (_ITEMS, items), (_DATA, data), ([_SHAPE, 0], items):
        array = builder.insert_value(array, value, place)
    return array


def _from_end(builder: Any, place: Any, size: Any) -> Any:
    is_negative = builder.icmp_signed("<", place, place.type(0))
    return builder.select(is_negative, builder.add(place, size), place)
