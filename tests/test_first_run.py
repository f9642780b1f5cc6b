"""A first run says what it compiles, and other processes compile ahead of it.

Run this file after a kernel's arguments have changed. It writes `ahead.jsonl` again.
"""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from numba import types
from numba.np.numpy_support import as_dtype

import firth
from firth.runtime import compiling
from firth.runtime.compiling import ahead
from firth.runtime.compiling.cache import KernelCache
from samples import topic_documents, zipf_lines

LISTED = Path(ahead.__file__).with_name("ahead.jsonl")


def described(kind):
    if isinstance(kind, types.Array):
        return {"array": described(kind.dtype), "ndim": kind.ndim, "writable": kind.mutable}
    if isinstance(kind, types.Record):
        return {"record": as_dtype(kind).descr}
    if isinstance(kind, types.BaseTuple):
        named = getattr(kind, "instance_class", None)
        name = named and f"{named.__module__}:{named.__name__}"
        return {"tuple": name, "of": [described(part) for part in kind.types]}
    return str(kind)


def kernels_in_use():
    """Needs a fresh process, where each kernel is looked for in the cache on its first call."""
    lines, load = [], KernelCache.load_overload

    def recording(cache, signature, context):
        function = cache._function
        name = f"{function.__module__}:{function.__qualname__.partition('.')[0]}"
        widths = [cell.cell_contents for cell in function.__closure__ or ()]
        lines.append(json.dumps([job, name, widths, list(map(described, signature))]) + "\n")
        return load(cache, signature, context)

    KernelCache.load_overload = recording
    texts = zipf_lines(900, 30)
    tagged = [{"text": text, "tags": [f"tag{at % 20}"]} for at, text in enumerate(texts)]
    job = "tagging"
    firth.Tagger.train(tagged + topic_documents(), threads=1)
    job = "counting"
    firth.Counts.build(texts, threads=1)
    job = "vectors"
    firth.Vectors.train(texts, epochs=1, threads=1)
    return "".join(lines)


def test_the_list_has_the_kernels_that_the_jobs_call():
    found = subprocess.check_output([sys.executable, __file__, "--print"], text=True)
    assert sorted(found.splitlines()) == sorted(LISTED.read_text().splitlines())


def test_the_listed_kernels_have_the_same_fingerprints_in_every_process():
    """If not, the cache would never find them."""
    program = (
        "from firth.runtime.compiling import ahead, cache\n"
        "for kernel, signature in ahead.last_first(['tagging', 'counting', 'vectors']):\n"
        "    print(kernel.__name__, cache.fingerprint(kernel.py_func, signature))"
    )
    first, second = (subprocess.check_output([sys.executable, "-c", program]) for _ in range(2))
    assert first.splitlines() == second.splitlines()


def test_the_listed_types_are_read_back_as_they_were():
    listed = [json.loads(line) for line in LISTED.read_text().splitlines()]
    wanted = [arguments for job, _, _, arguments in reversed(listed) if job == "vectors"]
    found = [[described(kind) for kind in kinds] for _, kinds in ahead.last_first(["vectors"])]
    assert json.loads(json.dumps(found)) == wanted


def test_a_process_compiles_its_share_into_the_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    names = [kernel.__name__ for kernel, _ in ahead.last_first(["counting"])]
    share = str(names.index("tally"))
    subprocess.run(
        [sys.executable, "-m", "firth.runtime.compiling.ahead", share, "99", "counting"], check=True
    )
    assert [file.name.split(".")[1] for file in tmp_path.rglob("*.kernel")] == ["tally"]


@pytest.fixture
def program(monkeypatch):
    """What a command tells, and the processes that it starts, with eight cores and much memory."""
    told, started = [], []
    for name, value in {"_tell": told.append, "_told": set(), "_expected": None}.items():
        monkeypatch.setattr(compiling, name, value)
    monkeypatch.setattr(compiling, "usable_cores", lambda: 8)
    monkeypatch.setattr(compiling, "free_memory", lambda: 10**11)
    monkeypatch.setattr(subprocess, "Popen", lambda command, **_: started.append(command[4:]))
    monkeypatch.setattr("atexit.register", lambda *_: None)
    return told, started


def test_each_purpose_is_told_once_and_help_is_called_once(program):
    told, started = program
    compiling.expect("tagging", threads=3)
    for module in ("text.scanning", "tagging.product_kernels", "tagging.reranking.kernels"):
        compiling.before_compiling(f"firth.{module}", can_keep=True)
    assert [line.partition(".")[0] for line in told] == [
        "Compiling the kernels for splitting words",
        "Compiling the kernels for learning and ranking tags",
    ]
    assert started == [["0", "2", "tagging"], ["1", "2", "tagging"]]


def test_no_process_starts_for_one_thread_little_memory_or_a_library(program, monkeypatch):
    _, started = program
    compiling.expect("tagging", threads=1)
    compiling.before_compiling("firth.text.scanning", can_keep=True)
    compiling.expect("tagging", threads=None)
    with monkeypatch.context() as patch:
        patch.setattr(compiling, "free_memory", lambda: 500_000_000)
        compiling.before_compiling("firth.features.kernels", can_keep=True)
    compiling.expect("tagging", threads=None)
    monkeypatch.setattr(compiling, "_tell", None)
    compiling.before_compiling("firth.counts.tokens.chunks", can_keep=True)
    assert started == []


def test_with_nowhere_to_keep_kernels_it_says_so_and_starts_nothing(program, tmp_path, monkeypatch):
    told, started = program
    (tmp_path / "a file").touch()
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path / "a file"))
    compiling.expect("counting", threads=None)
    kernel, signature = next(ahead.last_first(["counting"]))
    assert KernelCache(kernel.py_func).load_overload(signature, kernel.targetctx) is None
    assert "set NUMBA_CACHE_DIR" in told[0]
    assert started == []


if __name__ == "__main__":
    (sys.stdout.write if sys.argv[1:] else LISTED.write_text)(kernels_in_use())
