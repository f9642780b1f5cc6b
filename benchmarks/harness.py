"""Time whole processes and take their peak memory. Needs Linux or macOS."""

import lzma
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from itertools import chain
from pathlib import Path
from threading import Timer
from typing import NamedTuple

_PEAK_UNITS_PER_MB = 1e6 if sys.platform == "darwin" else 1e6 / 1024


class Run(NamedTuple):
    seconds: float
    peak_mb: float
    output: str
    """Standard output, unless it went to a file."""
    errors: str
    processor_seconds: float


def measure(command, stdin=None, stdout=None, timeout=None) -> Run:
    """Run `command`; `stdin` and `stdout` are paths. Raises if it fails or passes `timeout`.

    A child's peak starts at its parent's size, so keep the calling process small.
    """
    command = [str(part) for part in command]
    with ExitStack() as files:
        source = files.enter_context(Path(stdin or os.devnull).open("rb"))
        if stdout:
            sink = files.enter_context(Path(stdout).open("wb"))
        else:
            sink = files.enter_context(tempfile.TemporaryFile())
        errors = files.enter_context(tempfile.TemporaryFile())
        os.sync()  # or this run would wait for what the last one wrote
        start = time.perf_counter()
        process = subprocess.Popen(command, stdin=source, stdout=sink, stderr=errors)
        watchdog = Timer(timeout or 1e6, _kill_with_children, [process.pid])
        watchdog.daemon = True
        watchdog.start()
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        watchdog.cancel()
        process.returncode = os.waitstatus_to_exitcode(status)
        output, messages = "" if stdout else _contents(sink), _contents(errors)
    if timeout and seconds >= timeout:
        raise subprocess.TimeoutExpired(command, timeout)
    if process.returncode:
        print(messages[-2000:], file=sys.stderr)
        raise subprocess.CalledProcessError(process.returncode, command, output, messages)
    peak_mb = usage.ru_maxrss / _PEAK_UNITS_PER_MB
    return Run(seconds, peak_mb, output, messages, usage.ru_utime + usage.ru_stime)


def _kill_with_children(pid) -> None:
    """A peer's workers would otherwise run on, and slow the next measurement."""
    import psutil  # here, since the GPU benchmark must run with NumPy and Numba alone

    parent = psutil.Process(pid)
    for process in (*parent.children(recursive=True), parent):
        with suppress(psutil.NoSuchProcess):
            process.kill()


def _contents(file) -> str:
    file.seek(0)
    return file.read().decode(errors="replace")


def firth(*arguments) -> list:
    return [sys.executable, "-m", "firth", *arguments]


def unpacked(data_folder, relative, scratch) -> Path:
    """A plain copy of `relative` + ".xz", so that nobody's time includes unpacking."""
    source = Path(data_folder, str(relative).removesuffix(".xz"))
    if source.exists():
        return source
    target = Path(scratch, source.name)
    if not target.exists():
        with lzma.open(f"{source}.xz") as packed, target.open("wb") as plain:
            shutil.copyfileobj(packed, plain)
    return target


def table(headers, rows) -> None:
    """Print a Markdown table."""
    for row in chain([headers, ["---"] * len(headers)], rows):
        print("|", " | ".join(str(cell) for cell in row), "|", flush=True)
    print(flush=True)


def warm_up(text, scratch, *options) -> None:
    """Train vectors on the start of `text`, so that no timing includes compiling the kernels."""
    start = Path(scratch, "start.txt")
    with Path(text).open("rb") as file:
        start.write_bytes(b"".join(file.readlines(1_000_000)))
    measure(firth("vectors", "train", start, "-o", Path(scratch, "start.firth"), *options))
