import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

HERE = Path(__file__).parent
needs_extra = pytest.mark.skipif(not find_spec("numba_cuda"), reason="needs numba-cuda")


def python(*arguments, **variables):
    environment = {**os.environ, "NUMBA_ENABLE_CUDASIM": "0", **variables}
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=900)


def passes(checks, **variables):
    finished = python("-m", "pytest", "-q", "-p", "no:cacheprovider", HERE / checks, **variables)
    assert finished.returncode == 0, finished.stdout + finished.stderr


def training(folder):
    """The input is empty, which would be the complaint if it were read first."""
    (folder / "empty.txt").touch()
    return "vectors", "train", folder / "empty.txt", "-o", folder / "out", "--device"


@needs_extra
def test_in_the_simulator():
    passes("device_checks.py", NUMBA_ENABLE_CUDASIM="1")


@needs_extra
@pytest.mark.skipif(not Path("/dev/nvidiactl").exists(), reason="needs an NVIDIA GPU")
def test_on_a_gpu():
    passes("device_checks.py")


@needs_extra
@pytest.mark.skipif(not hasattr(np, "row_stack"), reason="the cuda extra needs NumPy below 2.5")
def test_compiled_to_ptx():
    passes("ptx_checks.py")


@needs_extra
def test_without_a_gpu(tmp_path):
    finished = python("-m", "firth", *training(tmp_path), "cuda", CUDA_VISIBLE_DEVICES="")
    assert finished.returncode == 2
    assert "no NVIDIA GPU" in finished.stderr and "--device cpu" in finished.stderr
    assert "Traceback" not in finished.stderr


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["cuda"], 'pip install ".[cuda]"'),
        (["cuda", "--method", "svd"], "svd has none"),
        (["gpu"], "one of cpu, cuda"),
    ],
)
def test_refused_before_the_data_is_read(run, tmp_path, monkeypatch, flags, message):
    monkeypatch.setitem(sys.modules, "numba_cuda", None)
    finished = run(*training(tmp_path), *flags)
    assert finished.code == 2 and message in finished.err


@needs_extra
def test_the_benchmark_runs_without_polars(tmp_path):
    for absent in ("polars", "psutil"):
        (tmp_path / f"{absent}.py").write_text("raise ImportError")
    script = HERE.parents[1] / "benchmarks" / "gpu.py"
    options = "--tokens", 300, "--dim", 8, "--epochs", 2
    path = os.pathsep.join([str(tmp_path), str(HERE.parents[1] / "src")])
    finished = python(script, *options, NUMBA_ENABLE_CUDASIM="1", PYTHONPATH=path)
    assert finished.returncode == 0, finished.stderr
    row = next(line for line in finished.stdout.splitlines() if "firth, simulator" in line)
    assert abs(float(row.split("|")[-2].strip(" %"))) < 5


def test_a_gpu_that_cannot_be_opened(run, tmp_path, monkeypatch):
    def refuse():
        raise RuntimeError("CUDA_ERROR_OUT_OF_MEMORY")

    busy = SimpleNamespace(is_available=lambda: True, current_context=refuse)
    monkeypatch.setattr("firth.vectors.training.glove.cuda.device.find_spec", lambda name: True)
    monkeypatch.setattr("numba.cuda", busy, raising=False)
    finished = run(*training(tmp_path), "cuda")
    assert finished.code == 2 and "can't open the GPU (CUDA_ERROR_OUT_OF_MEMORY)" in finished.err
