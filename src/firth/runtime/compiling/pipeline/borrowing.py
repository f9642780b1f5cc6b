"""Find which variables need their references counted.

One that only ever holds the function's arguments, or parts of them, doesn't: the caller keeps those
alive.
"""

from typing import Any

from numba import types
from numba.core import ir

_TAKING_APART = {"getattr", "getitem", "static_getitem", "getiter", "iternext", "pair_first"}
_REPACKING = {"build_tuple", "exhaust_iter", "null"}
_WRAPPERS = types.BaseTuple | types.Pair | types.ArrayIterator


def owners(function: Any, kinds: Any, models: Any) -> dict[str, bool]:
    """For each variable that holds memory, whether that may have been made in this function."""
    sources: dict[str, set[str]] = {}
    owning = set()
    for block in function.blocks.values():
        for step in block.find_insts(ir.Assign):
            if models[kinds[name := step.target.name]].contains_nrt_meminfo():
                sources.setdefault(name, set()).update(each.name for each in step.list_vars())
                if not _makes_nothing(step.value, kinds):
                    owning.add(name)
    while more := {name for name, read in sources.items() if read & owning} - owning:
        owning |= more
    return {name: name in owning for name in sources}


def _makes_nothing(value: Any, kinds: Any) -> bool:
    if not isinstance(value, ir.Expr):
        return isinstance(value, ir.Arg | ir.Var)
    if value.op == "call":
        return getattr(kinds[value.func.name], "typing_key", None) is enumerate and all(
            isinstance(kinds[each.name], types.Array | types.Integer) for each in value.args
        )
    if value.op not in _TAKING_APART:
        return value.op in _REPACKING
    whole = kinds[value.value.name]
    if isinstance(whole, types.EnumerateType):
        return isinstance(whole.source_type, types.ArrayIterator)
    if not isinstance(whole, types.Array):
        return isinstance(whole, _WRAPPERS)
    if value.op in ("getitem", "static_getitem"):  # an array as an index would make a copy
        index = value.index if value.op == "getitem" else value.index_var
        return bool(index) and isinstance(kinds[index.name], types.Integer | types.SliceType)
    return bool(value.op == "getiter")
