"""Find the GPU, or say what is missing. This module imports without the `cuda` extra."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import NamedTuple

from firth.errors import FirthError, missing_extra

_OLDEST = (7, 5)
# Enough rows in flight to hide the memory's latency, and few enough for 128 registers a lane.
_WARPS_PER_PROCESSOR = 16


class Gpu(NamedTuple):
    capability: tuple[int, int] | None
    """None stands for Numba's simulator."""
    warps: int
    free_bytes: float


@contextmanager
def compiler_errors() -> Iterator[None]:
    """Report a compiler that doesn't fit the other libraries. It can fail in any way."""
    try:
        yield
    except Exception as error:
        cause = (str(error) or type(error).__name__).strip().partition("\n")[0]
        raise FirthError(
            f"--device cuda can't compile its kernel ({cause}). To get versions that work "
            'together, run in firth\'s folder: pip install ".[cuda]". Otherwise use --device cpu.'
        ) from error


def find_gpu() -> Gpu:
    if find_spec("numba_cuda") is None:
        raise missing_extra("cuda", "--device cuda")
    with compiler_errors():
        from numba import cuda

    if not cuda.is_available():
        raise FirthError(
            "--device cuda found no NVIDIA GPU that it can use. It needs one that nvidia-smi "
            "lists, a driver for CUDA 13, and the 'cuda' extra. Otherwise use --device cpu."
        )
    try:
        context = cuda.current_context()
        free = context.get_memory_info().free
    except Exception as error:  # Numba and the driver's bindings share no kind of error.
        raise FirthError(
            f"--device cuda can't open the GPU ({error}). It may be full, or held by another "
            "program. Choose another with CUDA_VISIBLE_DEVICES, or use --device cpu."
        ) from error
    if cuda.config.ENABLE_CUDASIM:
        return Gpu(None, 1, free)
    major, minor = context.device.compute_capability
    if (major, minor) < _OLDEST:
        raise FirthError(
            f"This GPU has compute capability {major}.{minor}, and --device cuda needs "
            f"{_OLDEST[0]}.{_OLDEST[1]} or later. Use --device cpu."
        )
    return Gpu((major, minor), context.device.MULTIPROCESSOR_COUNT * _WARPS_PER_PROCESSOR, free)
