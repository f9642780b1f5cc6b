"""Optimise a kernel once, with its parts in it.

Numba optimises each part alone and makes machine code of it, and does both again in every caller.
It also gives the wrapper that Python calls as much care as the loops.
"""

from typing import Any

from llvmlite import binding as llvm
from numba import _dynfunc
from numba.core import codegen, cpu


class Library(codegen.JITCodeLibrary):  # type: ignore[misc]
    """The code of a kernel, or of a part that only kernels call."""

    def __init__(self, generator: Any, name: str, is_part: bool) -> None:
        super().__init__(generator, name)
        self.is_part = is_part
        self.enable_object_caching()

    def _optimize_functions(self, module: Any) -> None:
        """Only enough to drop the counting of references that cancels out."""
        module.data_layout = self._codegen._data_layout
        steps = llvm.create_new_module_pass_manager()
        steps.add_sroa_pass()
        steps.add_instruction_combine_pass()
        steps.add_simplify_cfg_pass()
        steps.add_refprune_pass()
        steps.run(module, self._codegen._pass_builder())
        if module.name == "wrapper":
            for function in module.functions:
                if not function.is_declaration:
                    function.add_function_attribute("noinline")
                    function.add_function_attribute("optnone")

    def _optimize_final_module(self) -> None:
        if not self.is_part:
            steps, builder = self._codegen._module_pass_manager()
            steps.run(self._final_module, builder)

    def _finalize_final_module(self) -> None:
        if self.is_part:
            self._finalized = True
        else:
            super()._finalize_final_module()


class TargetContext(cpu.CPUContext):  # type: ignore[misc]
    def get_function(self, function: Any, signature: Any, _firstcall: bool = True) -> Any:
        # Numba looks through all its registries again after a miss, which for these is usual.
        return super().get_function(
            function, signature, _firstcall and not isinstance(function, str)
        )

    def compile_internal(self, builder: Any, function: Any, *rest: Any, **named: Any) -> Any:
        if function.__name__ == "_call_allocator":  # three functions, which come down to this
            return self.nrt.meminfo_alloc_aligned(builder, *rest[1][1:])
        return super().compile_internal(builder, function, *rest, **named)

    def get_executable(self, library: Any, described: Any, environment: Any) -> Any:
        if not getattr(library, "is_part", False):
            return super().get_executable(library, described, environment)
        # Numba knows a part by this object, and never calls it.
        module, name = described.lookup_module(), described.qualname
        return _dynfunc.make_function(module, name, "", 0, environment, (library,))
