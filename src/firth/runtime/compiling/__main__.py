"""A process of the `Crew`: it compiles each kernel that a line of its input names."""

import gc
import json
import sys

from numba.core.registry import cpu_target

from firth.runtime.compiling.ahead import Entry

gc.set_threshold(400_000)  # The compiler makes millions of objects, and few are garbage.
# Numba would spend a third of a second on importing this, which no kernel uses.
sys.modules["scipy.linalg.cython_blas"] = None  # type: ignore[assignment]
cpu_target.target_context.refresh()
print(flush=True)
for line in sys.stdin:
    Entry(*json.loads(line)).compile()
    print(flush=True)
