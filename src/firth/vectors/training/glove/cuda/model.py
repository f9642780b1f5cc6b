"""GloVe's parameters on a GPU, behind the interface of the CPU's model."""

import warnings
from collections.abc import Callable, Iterator
from math import prod
from typing import Any

import numpy as np
from numba import cuda

from firth.arrays.dense import Floats
from firth.errors import FirthError
from firth.runtime.allowance import readable_size
from firth.runtime.parallel import Pool
from firth.runtime.progress import progress
from firth.runtime.simd import padded
from firth.runtime.workspace import Workspace
from firth.vectors.training.glove.cuda.device import Gpu, find_gpu
from firth.vectors.training.glove.cuda.feed import Feed
from firth.vectors.training.glove.cuda.kernel import find_overflow, trainer
from firth.vectors.training.glove.cuda.pairs import PAIR, batch_sizes, batches, most_warps
from firth.vectors.training.glove.cuda.warp import Warp, real_warp, simulated_warp
from firth.vectors.training.glove.kernel import STATE, Parameters, Rates
from firth.vectors.training.glove.model import GloveModel
from firth.vectors.training.pretrained import Pretrained
from firth.vectors.training.tiles import Tiles

# The driver needs some for the kernel, and rounds each allocation up.
_USABLE_SHARE = 0.85
# Of the host's allowance: the share that the unsorted tiles have given back.
_STREAMED_SHARE = 0.15


class CudaModel(GloveModel):
    """The parameters stay on the GPU from one epoch to the next.

    `table` brings them to the host, where they may be changed; the next epoch takes them back.
    """

    def __init__(
        self,
        tiles: Tiles,
        dim: int,
        seed: int,
        pool: Pool,
        workspace: Workspace,
        pretrained: Pretrained | None = None,
    ) -> None:
        super().__init__(tiles, dim, seed, pool, pretrained)
        gpu, sizes, self._on_gpu = find_gpu(), batch_sizes(tiles), False
        # There w and c lie apart, and the state has an array of its own.
        self._shapes = (len(self._table), 2, padded(dim)), (len(self._table), STATE)
        own_bytes = 4 * sum(map(prod, self._shapes))
        least = (own_bytes + Feed.least_room(sizes)) / _USABLE_SHARE
        if least > gpu.free_bytes:
            raise FirthError(
                f"Training would take at least {readable_size(least)} of the GPU's memory, and "
                f"{readable_size(gpu.free_bytes)} is free. Lower --dim, raise --min-count, or use "
                "--device cpu."
            )
        warp = _warp_of(gpu)
        self._train, self._lanes = trainer(padded(dim), warp), warp.lanes
        self._warps, self._all_warps = min(gpu.warps, most_warps(tiles)), gpu.warps
        self._device = [cuda.device_array(prod(shape), np.float32) for shape in self._shapes]
        room = gpu.free_bytes * _USABLE_SHARE - own_bytes
        with progress("Sending to the GPU", sum(sizes) * 2, "pairs") as advance:
            arranged = batches(tiles, seed, pool, advance)
            self._feed = Feed(arranged, sizes, room, workspace.spill_file(_STREAMED_SHARE))

    def table(self) -> Floats:
        if self._on_gpu:
            for device, shape, host in self._arrays():
                host[:] = device.copy_to_host().reshape(shape)[..., : host.shape[-1]]
            self._refresh_norms()
            self._on_gpu = False
        return self._table

    def is_finite(self) -> bool:
        found = cuda.to_device(np.zeros(1, np.int32))
        for array in self._sent():
            _launch(find_overflow, self._all_warps, 4 * self._lanes, 0, array, found)
        return not found.copy_to_host()[0]

    def epoch(self, order: list[int], rates: Rates, advance: Callable[[int], None]) -> float:
        """There are fewer batches than rounds, and they keep the places that `order` gives them."""
        device, count = self._sent(), len(self._feed)
        singles = tuple(map(np.float32, rates))
        taken = cuda.to_device(np.zeros(count, np.int32))
        losses = cuda.to_device(np.zeros(self._warps))

        def launch(number: int, pairs: Any, starts: Any, stream: Any) -> None:
            arguments = *device, singles, taken[number : number + 1], losses
            _launch(self._train, self._warps, self._lanes, stream, pairs, starts, *arguments)

        self._feed.run([number for number in order if number < count], launch, advance)
        return float(losses.copy_to_host().sum()) / 2 / self.tiles.pairs

    def _sent(self) -> list[Any]:
        if not self._on_gpu:
            for device, shape, host in self._arrays():
                widened = np.zeros(shape, np.float32)
                widened[..., : host.shape[-1]] = host
                device.copy_to_device(widened.reshape(-1))
            self._on_gpu = True
        return self._device

    def _arrays(self) -> Iterator[tuple[Any, tuple[int, ...], Floats]]:
        return zip(self._device, self._shapes, Parameters.of(self._table, self.dim), strict=True)


def compile_kernels(gpu: Gpu, dim: int) -> None:
    """Launch each with nothing to do, so that a fault shows before the corpus is counted."""
    warp, rates = _warp_of(gpu), (np.float32(0),) * len(Rates._fields)
    pairs, starts, floats, taken, losses = (
        cuda.to_device(np.zeros(1, dtype))
        for dtype in (PAIR, np.int64, np.float32, np.int32, np.float64)
    )
    arguments = pairs, starts, floats, floats, rates, taken, losses
    _launch(trainer(padded(dim), warp), 1, warp.lanes, 0, *arguments)
    _launch(find_overflow, 1, warp.lanes, 0, floats, taken)
    cuda.synchronize()


def _warp_of(gpu: Gpu) -> Warp:
    return real_warp(gpu.capability) if gpu.capability else simulated_warp()


def _launch(kernel: Any, blocks: int, threads: int, stream: Any, *arguments: Any) -> None:
    with warnings.catch_warnings():
        # A small corpus gets few warps on purpose.
        warnings.filterwarnings("ignore", "(?s).*Grid size")
        configured = kernel[blocks, threads, stream]
    configured(*arguments)
