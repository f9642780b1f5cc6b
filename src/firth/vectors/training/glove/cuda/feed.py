"""Hand batches of pairs to the GPU: those that fit stay there, and the rest are streamed."""

from collections.abc import Callable, Iterable
from typing import Any

from numba import cuda

from firth.arrays.ragged import Ragged
from firth.runtime.workspace import SpilledArray, SpillFile
from firth.vectors.training.glove.cuda.pairs import CHUNK, PAIR


class _Slot:
    """One of two that take turns: a batch is read and copied into one while the other trains."""

    def __init__(self, size: int) -> None:
        self.stream, self.trained = cuda.stream(), cuda.event()
        self.pairs = 0
        if size:
            self._staging = cuda.pinned_array(size, PAIR)
            self._buffer = cuda.device_array(size, PAIR)

    def filled(self, kept: SpilledArray) -> Any:
        staging, buffer = self._staging[: len(kept)], self._buffer[: len(kept)]
        kept.read_into(staging)
        buffer.copy_to_device(staging, stream=self.stream)
        return buffer


class Feed:
    def __init__(
        self, batches: Iterable[Ragged], sizes: list[int], room: float, spill_file: SpillFile
    ) -> None:
        """`sizes` are the batches' lengths, and `room` the bytes that they may take on the GPU."""
        fits = sum(sizes) * PAIR.itemsize + _starts_bytes(sizes) <= room
        room -= _starts_bytes(sizes) if fits else self.least_room(sizes)
        self._slots = [_Slot(0 if fits else max(sizes)) for _ in range(2)]
        # Each batch's pairs, on the GPU or kept on the host, and its starts.
        self._placed: list[tuple[Any, Any] | None] = []
        for starts, pairs in batches:
            if not len(pairs):
                self._placed.append(None)
            elif pairs.nbytes <= room:
                room -= pairs.nbytes
                self._placed.append((cuda.to_device(pairs), cuda.to_device(starts)))
            else:
                self._placed.append((spill_file.keep(pairs), cuda.to_device(starts)))

    def __len__(self) -> int:
        return len(self._placed)

    @staticmethod
    def least_room(sizes: list[int]) -> int:
        return min(2 * max(sizes), sum(sizes)) * PAIR.itemsize + _starts_bytes(sizes)

    def run(
        self,
        order: Iterable[int],
        launch: Callable[[int, Any, Any, Any], None],
        advance: Callable[[int], None],
    ) -> None:
        """Call `launch(number, pairs, starts, stream)` for each batch, and wait for the last.

        The host stays one batch ahead, so the GPU is never idle and Ctrl-C is heard.
        """
        slot, previous = self._slots
        slot.pairs = previous.pairs = 0
        cuda.synchronize()
        for number in order:
            if (placed := self._placed[number]) is None:
                continue
            pairs, starts = placed
            if isinstance(pairs, SpilledArray):
                pairs = slot.filled(pairs)
            previous.trained.wait(slot.stream)
            launch(number, pairs, starts, slot.stream)
            slot.trained.record(slot.stream)
            slot.pairs = len(pairs)
            previous.trained.synchronize()
            advance(2 * previous.pairs)
            slot, previous = previous, slot
        cuda.synchronize()
        advance(2 * previous.pairs)


def _starts_bytes(sizes: list[int]) -> int:
    return 8 * sum(size // CHUNK + 2 for size in sizes)
