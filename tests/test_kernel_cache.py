"""The cache of compiled kernels saves time, and no state of it changes a result."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from types import ModuleType

import numba
import pytest

import firth
from firth.runtime.compiling.cache import fingerprint

PROGRAM = """
import json, sys
import numpy as np
from firth.constants import STEM_LETTERS
{before}
from firth.runtime.compiling.decorators import constant, kernel

made = []

@constant
def squares():
    made.append(True)
    return np.arange(5) ** 2

@kernel
def times_squares(values):
    return values * squares()[: len(values)] + STEM_LETTERS - 5

found = times_squares(np.full(4, 2, sys.argv[1])).tolist()
loaded = sum(times_squares.stats.cache_hits.values())
compiler = "numba.np.linalg" in sys.modules
later = times_squares(np.full(3, 2, sys.argv[2])).tolist()
assert later == found[:3]
print(json.dumps(dict(found=found, loaded=loaded, compiler=compiler, constant_made=bool(made))))
"""
WIDTHS = """
import sys
from firth.runtime.compiling.decorators import kernel

def adder(width):
    def add(value):
        return value + width
    return kernel(add)

kernels = [adder(int(width)) for width in sys.argv[1:]]
print([each(0) for each in kernels])
"""
PARTS = """
import enum, functools, re, typing
import numpy as np
from firth.runtime.compiling.decorators import constant, helper, inlined

STEP, UNUSED = 1, 10
TABLE = np.arange(5000)
starts_well = re.compile("x" * 300 + "a").match

class Kind(enum.IntEnum):
    WORD = 2

class Argument(typing.NamedTuple):
    left: int
    right: int

    def method(self):
        return 11

class Result(typing.NamedTuple):
    total: int

@functools.cache
def is_good(word):
    return starts_well(word) and word in {"one", "two"}

@constant
def flags():
    return np.array([is_good(word) for word in "ab"])

@helper
def inner(value, more=3):
    return value + STEP + more  # a comment

@inlined
def outer(value):
    return inner(value) * 4 + TABLE[0] + Kind.WORD + flags()[0]
"""
RIGHT, UPGRADED = [0, 2, 8, 18], [1, 3, 9, 19]
COMPILED = {"found": RIGHT, "loaded": 0, "compiler": True, "constant_made": True}
LOADED = {"found": RIGHT, "loaded": 1, "compiler": False, "constant_made": False}


class Install:
    """A copy of firth, and a program beside it that has a kernel."""

    def __init__(self, folder):
        self.folder, self.home = folder, folder / "home"
        ignore = shutil.ignore_patterns("__pycache__")
        shutil.copytree(Path(firth.__file__).parent, folder / "firth", ignore=ignore)
        self.constants = folder / "firth/constants.py"
        self.constants.write_text("STEM_LETTERS = 5\n")

    def run(self, *arguments, program=PROGRAM, before="", **variables):
        (file := self.folder / "program.py").write_text(program.replace("{before}", before))
        home = {"HOME": str(self.home), "XDG_CACHE_HOME": str(self.home), "NUMBA_CACHE_DIR": ""}
        command = [sys.executable, file, *(arguments or ("int64", "int64"))]
        return json.loads(subprocess.check_output(command, env=os.environ | home | variables))

    def kept(self):
        (file,) = self.folder.rglob("*.kernel")
        return file


@pytest.fixture
def install(tmp_path):
    return Install(tmp_path)


def test_a_kept_kernel_runs_without_the_compiler_and_others_still_compile(install):
    assert install.run() == COMPILED
    assert install.run() == LOADED
    assert install.run("int64", "float64") == LOADED | {"constant_made": True}


def test_with_numbas_compiler_turned_off_only_kept_kernels_run(install, capfd):
    with pytest.raises(subprocess.CalledProcessError):
        install.run(NUMBA_DISABLE_JIT="1")
    assert "FirthError: NUMBA_DISABLE_JIT is set" in capfd.readouterr().err
    install.run()
    assert install.run(NUMBA_DISABLE_JIT="1") == LOADED


def test_a_damaged_file_is_compiled_again_and_replaced(install):
    install.run()
    whole = install.kept().read_bytes()
    for damaged in (b"", whole[: len(whole) // 2], whole[:2000] + bytes(500) + whole[2500:]):
        install.kept().write_bytes(damaged)
        assert install.run() == COMPILED
    assert install.run() == LOADED


def test_a_read_only_install_with_and_without_a_home(install):
    """A file stands in each folder's way, since root may write in any folder."""
    (install.folder / "__pycache__").touch()
    install.home.touch()
    assert install.run() == COMPILED
    install.home.unlink()
    assert install.run() == COMPILED
    assert install.kept().is_relative_to(install.home) and install.run() == LOADED


def test_a_disk_that_fills_while_the_kernel_is_written(install):
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))"
    assert install.run(before=full, PYTHONDONTWRITEBYTECODE="1") == COMPILED
    assert not list(install.folder.rglob("program.times_squares.*"))
    assert install.run() == COMPILED


def test_numbas_variable_chooses_the_folder(install):
    install.run(NUMBA_CACHE_DIR=str(install.folder / "chosen"))
    assert install.kept().is_relative_to(install.folder / "chosen")


def test_a_change_in_another_file_reaches_the_kernel(install):
    install.run()
    with install.constants.open("a") as file:
        file.write("STEM_LETTERS = 6\n")
    assert install.run() == COMPILED | {"found": UPGRADED}
    assert install.run() == LOADED | {"found": UPGRADED}


def test_a_change_that_is_not_compiled_in_compiles_nothing(install):
    install.run()
    for name in ("constants.py", "errors.py", "corpus/corpus.py"):
        with (install.folder / "firth" / name).open("a") as file:
            file.write("UNUSED = 1\n")
    assert install.run() == LOADED


def test_a_change_in_the_additions_to_numba_compiles_again(install):
    install.run()
    with (install.folder / "firth/runtime/simd/octets.py").open("a") as file:
        file.write("UNUSED = 1\n")
    assert install.run() == COMPILED


def test_a_process_that_outlives_an_upgrade_leaves_no_stale_kernel(install):
    upgrade = f"with open({str(install.constants)!r}, 'a') as f: f.write('STEM_LETTERS = 6')"
    assert install.run(before=upgrade) == COMPILED
    assert install.run()["found"] == UPGRADED


def test_kernels_for_two_widths_from_two_processes_load_side_by_side(install):
    for widths in (["16"], ["32"], ["16", "32"]):
        assert install.run(*widths, program=WIDTHS) == list(map(int, widths))


def fingerprint_with(source):
    """Of a kernel that reaches `source` as another module of firth."""
    parts = ModuleType("firth.parts")
    exec(source, vars(parts))
    namespace = {"__name__": "firth.user", "parts": parts}
    exec("def run(pair): return parts.Result(parts.outer(pair.left))", namespace)
    return fingerprint(namespace["run"], (numba.typeof(parts.Argument(1, 2)),))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("= 1, 10", "= 2, 10"),
        ("np.arange(5000)", "np.arange(5000); TABLE[2500] = 0"),
        ('"a").match', '"b").match'),
        ("WORD = 2", "WORD = 3"),
        ("left: int\n    right: int", "right: int\n    left: int"),
        ("total: int", "sum: int"),
        ('"two"', '"three"'),
        ("more=3", "more=4"),
        ("more", "extra"),
        ("value + STEP", "value - STEP"),
        ("@helper", "@inlined"),
    ],
)
def test_whatever_is_compiled_in_changes_the_fingerprint(old, new):
    assert fingerprint_with(PARTS.replace(old, new)) != fingerprint_with(PARTS)


@pytest.mark.parametrize(
    ("old", "new"), [("= 1, 10", "= 1, 20"), ("return 11", "return 12"), ("a comment", "\n\n")]
)
def test_nothing_else_changes_it(old, new):
    assert old in PARTS
    assert fingerprint_with(PARTS.replace(old, new)) == fingerprint_with(PARTS)
