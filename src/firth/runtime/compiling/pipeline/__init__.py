"""Numba's compiler, less the work that firth's kernels don't gain from. It takes half the time.

A kernel means what it does in Numba, but may hold no inner function, comprehension or `with`.
Nothing here changes how other code is compiled.
"""

import copy
from typing import Any

from numba.core import compiler, typed_passes, untyped_passes

from firth.runtime.compiling.pipeline.calls import TypingContext
from firth.runtime.compiling.pipeline.library import Library, TargetContext
from firth.runtime.compiling.pipeline.lowering import Lowering

_LEFT_OUT = {
    untyped_passes.WithLifting,
    untyped_passes.InlineClosureLikes,
    untyped_passes.MakeFunctionToJitFunction,
    typed_passes.NopythonRewrites,  # joins sums of whole arrays, where kernels have loops
}


class Pipeline(compiler.CompilerBase):  # type: ignore[misc]
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        state = self.state
        state.typingctx = TypingContext(state.typingctx)
        state.targetctx = copy.copy(state.targetctx)
        state.targetctx.__class__ = TargetContext
        state.targetctx.typing_context = state.typingctx

    def define_pipelines(self) -> list[Any]:
        state = self.state
        name, is_part = state.func_id.func_qualname, state.flags.no_cpython_wrapper
        state.library = Library(state.targetctx.codegen(), name, is_part)
        steps = compiler.DefaultPassBuilder.define_nopython_pipeline(state)
        steps.passes = [
            (Lowering if step is typed_passes.NativeLowering else step, purpose)
            for step, purpose in steps.passes
            if step not in _LEFT_OUT
        ]
        steps.finalize()
        return [steps]
