"""What the lanes of a warp do together, on a GPU and in Numba's simulator."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from llvmlite import ir
from numba import cuda

LANES = 32
_EVERY_LANE = 0xFFFFFFFF
_FLOAT = ir.FloatType()
_FIRST_WITH_WIDE_ADDS = (9, 0)


class Warp(NamedTuple):
    """A lane moves `pack` neighbouring float32 values at a time, from a multiple of `pack`."""

    lanes: int
    pack: int
    load: Callable[..., None]
    """load(array, position, registers, slot): the values as all multiprocessors see them."""
    add: Callable[..., None]
    """add(array, position, registers, slot): atomic for each value, and does not wait."""
    exchange: Callable[..., Any]
    """exchange(value, mask): the value of lane `lane ^ mask`."""
    sync: Callable[[], None]
    """After this, each lane reads what the others wrote before it."""


@cache
def real_warp(capability: tuple[int, int]) -> Warp:
    """Older GPUs add one value at a time, which is coalesced only if lanes load one at a time."""
    pack = 4 if capability >= _FIRST_WITH_WIDE_ADDS else 1

    def exchange(value: Any, mask: int) -> Any:
        return cuda.shfl_xor_sync(_EVERY_LANE, value, mask)

    def sync() -> None:
        cuda.syncwarp(_EVERY_LANE)

    device = cuda.jit(device=True)
    return Warp(
        LANES, pack, _moving(pack, _load), _moving(pack, _add), *map(device, (exchange, sync))
    )


@cache
def simulated_warp(pack: int = 4) -> Warp:
    """The simulator has no shuffles and no inline PTX. A warp of one lane needs neither."""

    def load(array: Any, position: int, registers: Any, slot: int) -> None:
        for k in range(pack):
            registers[slot + k] = array[position + k]

    def add(array: Any, position: int, registers: Any, slot: int) -> None:
        for k in range(pack):
            cuda.atomic.add(array, position + k, registers[slot + k])

    device = cuda.jit(device=True)
    return Warp(1, pack, device(load), device(add), lambda value, _: value, lambda: None)


def _moving(pack: int, emit: Callable[[Any, Any, list[Any]], None]) -> Any:
    """A device function that hands `emit` one address in an array and `pack` in the registers."""
    from numba.cuda.extending import intrinsic

    def move(_: Any, array: Any, position: Any, registers: Any, slot: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
            def address(argument: int) -> Any:
                view = context.make_array(signature.args[argument])
                data = view(context, builder, args[argument]).data
                return builder.gep(data, [args[argument + 1]])

            slots = [builder.gep(address(2), [ir.IntType(32)(k)]) for k in range(pack)]
            emit(builder, address(0), slots)

        return cuda.types.void(array, cuda.types.int64, registers, cuda.types.int64), build

    return intrinsic(move)


def _load(builder: Any, address: Any, slots: list[Any]) -> None:
    # A plain load could come from the multiprocessor's own cache, which others' adds never reach.
    pack = len(slots)
    suffix, values = _operand(0, pack)
    result = ir.LiteralStructType([_FLOAT] * pack) if pack > 1 else _FLOAT
    loaded = builder.asm(
        ir.FunctionType(result, [address.type]),
        _at_address(pack, f"ld.relaxed.gpu.global{suffix} {values}, [at];"),
        "=f," * pack + "l",
        [address],
        side_effect=True,
    )
    for k, slot in enumerate(slots):
        builder.store(builder.extract_value(loaded, k) if pack > 1 else loaded, slot)


def _add(builder: Any, address: Any, slots: list[Any]) -> None:
    pack = len(slots)
    suffix, values = _operand(1, pack)
    builder.asm(
        ir.FunctionType(ir.VoidType(), [address.type, *[_FLOAT] * pack]),
        _at_address(0, f"red.relaxed.gpu.global.add{suffix} [at], {values};"),
        "l" + ",f" * pack,
        [address, *map(builder.load, slots)],
        side_effect=True,
    )


def _operand(first: int, pack: int) -> tuple[str, str]:
    """An instruction's type, and its operand of `pack` values, numbered from `first`."""
    names = ", ".join(f"${first + k}" for k in range(pack))
    return (f".v{pack}.f32", f"{{{names}}}") if pack > 1 else (".f32", names)


def _at_address(operand: int, instruction: str) -> str:
    return f"{{ .reg .u64 at; cvta.to.global.u64 at, ${operand}; {instruction} }}"
