"""What a process must do to run kernels that an earlier one compiled."""

import json
import subprocess
import sys

PROGRAM = """
import json, sys
import numpy as np
from firth.simd import constant, kernel

made = []

@constant
def squares():
    made.append(True)
    return np.arange(5) ** 2

@kernel
def times_squares(values):
    return values * squares()[: len(values)]

found = times_squares(np.full(4, 2, sys.argv[1])).tolist()
loaded = sum(times_squares.stats.cache_hits.values())
compiler = "numba.np.linalg" in sys.modules
later = times_squares(np.full(3, 2, sys.argv[2])).tolist()
print(json.dumps([found, later, loaded, compiler, bool(made)]))
"""


def test_a_kept_kernel_runs_without_the_compiler_and_others_still_compile(tmp_path):
    (program := tmp_path / "program.py").write_text(PROGRAM)

    def run(*types):
        output = subprocess.check_output([sys.executable, program, *types])
        found, later, *rest = json.loads(output)
        assert (found, later) == ([0, 2, 8, 18], [0, 2, 8])
        return dict(zip(["loaded", "compiler", "constant made"], rest, strict=True))

    assert run("int64", "int64") == {"loaded": 0, "compiler": True, "constant made": True}
    assert run("int64", "int64") == {"loaded": 1, "compiler": False, "constant made": False}
    assert run("int64", "float64") == {"loaded": 1, "compiler": False, "constant made": True}
