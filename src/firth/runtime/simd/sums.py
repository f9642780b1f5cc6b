"""A tile: `TILE` sums of int64 as one Numba value, which a kernel keeps in vector registers."""

from typing import Any

from llvmlite import ir
from numba.core import types
from numba.extending import models, register_model

from firth.runtime.simd import address_of, on_values, operation, spread

TILE = 64
_SUMS = ir.VectorType(ir.IntType(64), TILE)


class _TileType(types.Type):
    pass


register_model(_TileType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _SUMS))
_tile = _TileType("tile")


@on_values(_tile, types.int32)
def tile_of(builder: Any, value: Any) -> Any:
    """The value in every place."""
    return spread(builder, builder.sext(value, _SUMS.element), TILE)


@operation
def plus_products(_: Any, cells: Any, position: Any, factors: Any, sums: Any) -> Any:
    """plus_products(cells, position, factors, sums): sums + factors * the signed cells there."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        narrow = ir.VectorType(context.get_value_type(cells.dtype), TILE)
        loaded = builder.load(address_of(context, builder, signature, args, narrow), align=1)
        return builder.add(args[3], builder.mul(builder.sext(loaded, _SUMS), args[2]))

    is_signed = cells.dtype in types.signed_domain
    return (_tile(cells, types.intp, _tile, _tile), build) if is_signed else None


@operation
def store_tile(_: Any, array: Any, position: Any, sums: Any) -> Any:
    """store_tile(array, position, sums), into an array of int64."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], address_of(context, builder, signature, args, _SUMS), align=8)

    return types.void(array, types.intp, _tile), build
