"""GloVe's parameters on a GPU, behind the interface of the CPU's model."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import cuda

from firth.errors import FirthError
from firth.parallel import Pool
from firth.progress import progress
from firth.storage.workspace import Workspace, readable_size
from firth.vectors.glove.cuda_device import find_gpu
from firth.vectors.glove.cuda_feed import Feed
from firth.vectors.glove.cuda_kernel import find_overflow, trainer
from firth.vectors.glove.cuda_pairs import batch_sizes, batches, most_warps
from firth.vectors.glove.cuda_warp import real_warp, simulated_warp
from firth.vectors.glove.kernel import Floats
from firth.vectors.glove.model import Model
from firth.vectors.glove.tiles import Tiles

# The driver needs some for the kernel, and rounds each allocation up.
_USABLE_SHARE = 0.85
# Of the host's allowance: the share that the unsorted tiles have given back.
_STREAMED_SHARE = 0.15


class CudaModel(Model):
    """The parameters stay on the GPU from one epoch to the next.

    Using `vectors` or `state` brings them to the host, where they may be changed; the next epoch
    takes them back.
    """

    def __init__(self, tiles: Tiles, dim: int, seed: int, pool: Pool, workspace: Workspace) -> None:
        self._host: dict[str, Floats] = {}
        self._on_gpu = False
        super().__init__(tiles.layout, dim, seed)
        gpu, sizes = find_gpu(), batch_sizes(tiles)
        own_bytes = self.vectors.nbytes + self.state.nbytes
        least = (own_bytes + Feed.least_room(sizes)) / _USABLE_SHARE
        if least > gpu.free_bytes:
            raise FirthError(
                f"Training would take at least {readable_size(least)} of the GPU's memory, and "
                f"{readable_size(gpu.free_bytes)} is free. Lower --dim, raise --min-count, or use "
                "--device cpu."
            )
        warp = real_warp(gpu.capability) if gpu.capability else simulated_warp()
        self._train, self._lanes = trainer(self.vectors.shape[2], warp), warp.lanes
        self._warps, self._all_warps = min(gpu.warps, most_warps(tiles)), gpu.warps
        self._device = {
            name: cuda.device_array(array.size, np.float32) for name, array in self._host.items()
        }
        with progress("Sending to the GPU", sum(sizes) * 2, "pairs") as advance:
            self._feed = Feed(
                batches(tiles, seed, pool, advance),
                sizes,
                gpu.free_bytes * _USABLE_SHARE - own_bytes,
                workspace.spill_file(_STREAMED_SHARE),
            )

    @property
    def vectors(self) -> Floats:
        return self._fetched()["vectors"]

    @vectors.setter
    def vectors(self, array: Floats) -> None:
        self._fetched()["vectors"] = array

    @property
    def state(self) -> Floats:
        return self._fetched()["state"]

    @state.setter
    def state(self, array: Floats) -> None:
        self._fetched()["state"] = array

    def is_finite(self) -> bool:
        found = cuda.to_device(np.zeros(1, np.int32))
        for array in self._sent().values():
            _launch(find_overflow, self._all_warps, 4 * self._lanes, 0, array, found)
        return not found.copy_to_host()[0]

    def epoch(
        self,
        tiles: Tiles,
        order: list[int],
        learning_rate: float,
        factor: float,
        pool: Pool,
        advance: Callable[[int], None],
    ) -> float:
        """There are fewer batches than rounds, and they keep the places that `order` gives them."""
        device, count = self._sent(), len(self._feed)
        rates = tuple(map(np.float32, self.rates(learning_rate, factor)))
        taken = cuda.to_device(np.zeros(count, np.int32))
        losses = cuda.to_device(np.zeros(self._warps))

        def launch(number: int, pairs: Any, starts: Any, stream: Any) -> None:
            arguments = (
                device["vectors"],
                device["state"],
                rates,
                taken[number : number + 1],
                losses,
            )
            _launch(self._train, self._warps, self._lanes, stream, pairs, starts, *arguments)

        self._feed.run([number for number in order if number < count], launch, advance)
        return float(losses.copy_to_host().sum()) / 2 / tiles.pairs

    def _fetched(self) -> dict[str, Floats]:
        if self._on_gpu:
            for name, array in self._host.items():
                self._device[name].copy_to_host(array.reshape(-1))
            self._on_gpu = False
        return self._host

    def _sent(self) -> dict[str, Any]:
        if not self._on_gpu:
            for name, array in self._host.items():
                self._device[name].copy_to_device(array.reshape(-1))
            self._on_gpu = True
        return self._device


def _launch(kernel: Any, blocks: int, threads: int, stream: Any, *arguments: Any) -> None:
    with warnings.catch_warnings():
        # A small corpus gets few warps on purpose.
        warnings.filterwarnings("ignore", "(?s).*Grid size")
        configured = kernel[blocks, threads, stream]
    configured(*arguments)
