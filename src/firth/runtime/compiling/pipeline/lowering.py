"""Write the commonest steps of a kernel in few LLVM instructions.

Numba's own way serves any array and any range, and takes several times as many, which LLVM must
then remove. Every other step is left to it.
"""

from typing import Any

from numba import types
from numba.core import cgutils, compiler_machinery, ir, ir_utils, lowering, typed_passes

from firth.runtime.compiling.pipeline import arrays
from firth.runtime.compiling.pipeline.borrowing import owners


class _Lower(lowering.Lower):  # type: ignore[misc]
    def init(self) -> None:
        super().init()
        self._counts = self.context.enable_nrt
        self._owners = owners(self.func_ir, self.fndesc.typemap, self.context.data_model_manager)
        self.context.nrt  # noqa: B018  It is made on first use, which must find the true setting.

    def lower_inst(self, step: Any) -> None:
        if isinstance(step, ir.Assign) and self._owners.get(step.target.name) is False:
            self.context.enable_nrt = False
        super().lower_inst(step)
        self.context.enable_nrt = self._counts

    def delvar(self, name: str) -> None:
        if self._counts and self._owners.get(name):
            super().delvar(name)

    def alloca_lltype(self, name: str, lltype: Any, datamodel: Any = None) -> Any:
        """Numba would also have LLVM measure each variable, for a debugger."""
        return cgutils.alloca_once(self.builder, lltype, name=name)

    def lower_getitem(self, result: Any, step: Any, array: Any, index: Any, signature: Any) -> Any:
        kind = self.typeof(array.name)
        if self._is_cell(kind, index):
            value = self.context.unpack_value(self.builder, kind.dtype, self._cell(array, index))
            return self._cast(value, kind.dtype, result)
        if arrays.is_plain(kind) and (kind.ndim, self.typeof(index.name)) == (1, types.slice2_type):
            value = arrays.part(self.builder, self.loadvar(array.name), self.loadvar(index.name))
            self.incref(kind, value)
            return self._cast(value, kind, result)
        return super().lower_getitem(result, step, array, index, signature)

    def lower_setitem(self, array: Any, index: Any, value: Any, signature: Any) -> Any:
        kind = self.typeof(array.name)
        if not self._is_cell(kind, index):
            return super().lower_setitem(array, index, value, signature)
        given = self._cast(self.loadvar(value.name), self.typeof(value.name), signature.args[2])
        given = self._cast(given, signature.args[2], kind.dtype)
        return self.context.pack_value(self.builder, kind.dtype, given, self._cell(array, index))

    def lower_expr(self, result: Any, step: Any) -> Any:
        if self._calls(step, len) and arrays.is_plain(self.typeof(name := step.args[0].name)):
            return self._cast(arrays.length(self.builder, self.loadvar(name)), types.intp, result)
        if step.op == "getiter":
            made = ir_utils.guard(self.func_ir.get_definition, step.value)
            if self._calls(made, range) and len(made.args) < 3:
                return self._counter(self.loadvar(step.value.name))
        if step.op == "iternext" and type(self.typeof(step.value.name)) is types.RangeIteratorType:
            return self._next(self.loadvar(step.value.name))
        return super().lower_expr(result, step)

    def _calls(self, step: Any, function: Any) -> bool:
        is_call = isinstance(step, ir.Expr) and step.op == "call" and not step.vararg
        return is_call and getattr(self.typeof(step.func.name), "typing_key", None) is function

    def _cast(self, value: Any, kind: Any, wanted: Any) -> Any:
        return self.context.cast(self.builder, value, kind, wanted)

    def _is_cell(self, kind: Any, index: Any) -> bool:
        """NUMBA_BOUNDSCHECK needs Numba's own way."""
        places = _parts(self.typeof(index.name))
        if not arrays.is_plain(kind) or self.context.enable_boundscheck:
            return False
        return len(places) == kind.ndim and all(isinstance(each, types.Integer) for each in places)

    def _cell(self, array: Any, index: Any) -> Any:
        kind, given = self.typeof(index.name), self.loadvar(index.name)
        is_tuple = isinstance(kind, types.BaseTuple)
        values = cgutils.unpack_tuple(self.builder, given) if is_tuple else [given]
        places = [
            (self._cast(value, own, types.intp if own.signed else types.uintp), own.signed)
            for value, own in zip(values, _parts(kind), strict=True)
        ]
        return arrays.cell(self.builder, self.loadvar(array.name), places)

    def _counter(self, bounds: Any) -> Any:
        """Numba's record of a loop, for a range that goes up by 1."""
        builder = self.builder
        start, stop, step = cgutils.unpack_tuple(builder, bounds, 3)
        at, left = (cgutils.alloca_once(builder, start.type) for _ in range(2))
        builder.store(start, at)
        builder.store(builder.sub(stop, start), left)
        return cgutils.make_anonymous_struct(builder, [at, stop, step, left])

    def _next(self, counter: Any) -> Any:
        """The loop's next value, and whether there is one."""
        builder = self.builder
        at, step, left = (builder.extract_value(counter, place) for place in (0, 2, 3))
        value, count = builder.load(at), builder.load(left)
        builder.store(builder.add(value, step), at)
        builder.store(builder.sub(count, count.type(1), flags=["nsw"]), left)
        goes_on = builder.icmp_signed(">", count, count.type(0))
        return cgutils.make_anonymous_struct(builder, [value, goes_on])


def _parts(kind: Any) -> Any:
    return kind.types if isinstance(kind, types.BaseTuple) else (kind,)


@compiler_machinery.register_pass(mutates_CFG=True, analysis_only=False)
class Lowering(typed_passes.BaseNativeLowering):  # type: ignore[misc]
    _name = "firth_lowering"
    lowering_class = _Lower
