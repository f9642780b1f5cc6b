"""A first run says what it compiles, others compile ahead of it, and `warmup` leaves nothing."""

import ast
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace
from typing import get_args

import pytest

import firth
import rehearsal
from firth.runtime import compiling
from firth.runtime.compiling import ahead
from firth.runtime.compiling.cache import KernelCache
from firth.runtime.compiling.crew import Crew
from samples import zipf_lines

EVERY = list(ahead.entries(get_args(compiling.Job)))
SOURCE = Path(firth.__file__).parent


def test_the_list_has_the_kernels_that_the_rehearsal_calls():
    found = subprocess.check_output([sys.executable, rehearsal.__file__, "--print"], text=True)
    listed = ahead.LIST.read_text()
    assert sorted(found.splitlines()) == sorted(listed.splitlines()), "Run tests/rehearsal.py."


def test_the_rehearsal_calls_every_kernel_of_the_source_but_a_gpus():
    found = set()
    for file in SOURCE.rglob("*.py"):
        module = ".".join(file.relative_to(SOURCE.parent).with_suffix("").parts)
        text = file.read_text("utf-8")
        if "compiling.decorators import" in text and "cuda" not in file.parent.name:
            for function in ast.parse(text).body:
                if any(getattr(node, "id", "") == "kernel" for node in ast.walk(function)):
                    found.add(f"{module.removesuffix('.__init__')}:{function.name}")
    assert found == {entry.name for entry in EVERY}, "Add the missing to tests/rehearsal.py."


def test_warmup_keeps_every_kernel_and_those_for_further_dimensions(run):
    folder = Path(run("warmup", "--dim", 20, "--threads", 1, "--json").json["folder"])
    assert all(entry.compile().is_relative_to(folder) for entry in EVERY)
    heard = []
    with rehearsal.watching(heard.append):
        for method in ("blend", "glove", "svd"):
            firth.Vectors.train(zipf_lines(200, 60), method=method, dim=20)
    assert heard == []


def test_warmup_fails_if_it_can_keep_nothing(run, tmp_path, monkeypatch):
    (tmp_path / "a file").touch()
    EVERY[0].compile()
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path / "a file"))
    result = run("warmup", "--threads", 1)
    assert result.code == 2 and "Set NUMBA_CACHE_DIR" in result.err


def test_the_listed_kernels_have_the_same_fingerprints_in_every_process():
    """If not, the cache would never find them."""
    program = (
        "from firth.runtime.compiling import ahead, cache\n"
        f"for entry in ahead.entries({get_args(compiling.Job)}):\n"
        "    kernel, signature = entry.resolved()\n"
        "    print(kernel.__name__, cache.fingerprint(kernel.py_func, signature))"
    )
    first, second = (subprocess.check_output([sys.executable, "-c", program]) for _ in range(2))
    assert first.splitlines() == second.splitlines()


def test_the_listed_types_are_read_back_as_they_were():
    for entry in EVERY:
        assert list(map(rehearsal.described, entry.resolved()[1])) == entry.arguments


@pytest.fixture
def tally(tmp_path, monkeypatch):
    """A small kernel's entry, its function and its signature, with an empty cache for a crew."""
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    entry = next(each for each in EVERY if each.name.endswith(":tally"))
    kernel, signature = entry.resolved()
    return entry, kernel.py_func, signature


def until_taken(crew):
    while crew._waiting:
        time.sleep(0.01)


def test_a_kernel_that_the_crew_has_taken_is_waited_for(tally, tmp_path):
    entry, function, signature = tally
    until_taken(crew := Crew([entry], 1))
    assert not crew.wait_for(function, signature[:-1])
    assert crew.wait_for(function, signature)
    assert [file.name.split(".")[1] for file in tmp_path.rglob("*.kernel")] == ["tally"]
    crew.stop()


def test_a_kernel_that_is_needed_before_it_is_taken_is_left_to_the_command(tally):
    entry, function, signature = tally
    crew = Crew([entry], 0)
    assert not crew.wait_for(function, signature)
    assert crew._take() is None


def test_a_process_that_dies_is_not_waited_for(tally):
    entry, function, signature = tally
    until_taken(crew := Crew([entry], 1))
    crew.stop()
    assert crew.wait_for(function, signature)


@pytest.fixture
def program(monkeypatch, tmp_path):
    """What a command tells, and the sizes of its crews, with eight cores and much memory."""
    told, started = [], []
    state = {"_tell": told.append, "_told": set(), "_expected": None, "_crew": None}
    for name, value in (state | {"_is_alone": False}).items():
        monkeypatch.setattr(compiling, name, value)
    monkeypatch.setattr(compiling, "usable_cores", lambda: 8)
    monkeypatch.setattr(compiling, "free_memory", lambda: 10**11)
    monkeypatch.setattr(compiling, "Crew", lambda _, size: started.append(size) or Crew([], 0))
    (tmp_path / "one.kernel").touch()
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    return told, started


def miss(module):
    compiling.on_miss(SimpleNamespace(__module__=f"firth.{module}"), (), can_keep=True)


def test_each_purpose_is_told_once_and_help_is_called_once(program):
    told, started = program
    compiling.expect("tagging", threads=3)
    for module in ("text.scanning", "tagging.product_kernels", "tagging.reranking.kernels"):
        miss(module)
    assert [line.partition(".")[0] for line in told] == [
        "Compiling the kernels for splitting words",
        "Compiling the kernels for learning and ranking tags",
    ]
    assert started == [2]


def test_help_starts_at_once_only_if_the_cache_is_empty(program, tmp_path):
    _, started = program
    compiling.expect("tagging", threads=2)
    assert started == []
    (tmp_path / "one.kernel").unlink()
    compiling.expect("tagging", threads=2)
    assert started == [1]


def test_no_process_starts_for_one_thread_little_memory_or_a_library(program, monkeypatch):
    _, started = program
    compiling.expect("tagging", threads=1)
    miss("text.scanning")
    for name, value in {"free_memory": lambda: 5 * 10**8, "_is_alone": True, "_tell": None}.items():
        compiling.expect("tagging", threads=None)
        with monkeypatch.context() as patch:
            patch.setattr(compiling, name, value)
            miss("features.kernels")
    assert not any(started)


def test_with_nowhere_to_keep_kernels_it_says_so_and_starts_nothing(program, tmp_path, monkeypatch):
    told, started = program
    (tmp_path / "a file").touch()
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path / "a file"))
    compiling.expect("counting", threads=None)
    kernel, signature = next(ahead.entries(["counting"])).resolved()
    assert KernelCache(kernel.py_func).load_overload(signature, kernel.targetctx) is None
    assert "set NUMBA_CACHE_DIR" in told[0]
    assert started == []
