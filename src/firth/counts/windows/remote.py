"""Count on a cluster, through files in its shared folder.

A task counts some of the shards over one segment of the corpus. With several segments, each shard's
pieces are then added up. No task changes another's file, so one can safely run twice.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, pairwise
from pathlib import Path
from tempfile import mkdtemp
from uuid import uuid4

import numpy as np

from firth.arrays.dense import Longs
from firth.counts import stored
from firth.counts.shard import Shard, distance_weights, likely_cells
from firth.counts.tokens.shared import SharedArray
from firth.counts.tokens.stream import TokenBlock, TokenStream
from firth.counts.windows.counting import (
    RowRange,
    Segment,
    grouped,
    longest_segment,
    require_pairs,
    total_of,
)
from firth.runtime.cluster import Cluster
from firth.runtime.progress import progress

# Every wave reads the whole segment, and every segment repeats cells that must then be added.
# These were chosen by hand, and change no result.
_TASKS_PER_THREAD, _MOST_WAVES, _LONGEST_SEGMENT = 2, 4, 2**28
# Finding and saving a cell takes about as long as this many visits to a neighbour.
_VISITS_PER_CELL = 10


@dataclass(frozen=True)
class _Task:
    blocks: Sequence[TokenBlock]
    wave: Sequence[RowRange]
    words: int
    weights: Longs

    def shards(self) -> Iterator[Shard]:
        segment = Segment.of(self.blocks, self.words, self.wave, self.weights)
        return map(segment.count, self.wave)


@dataclass(frozen=True)
class _ShardPiece:
    """Part of a shard: its three arrays, one after the other from `place` in `file`."""

    file: Path
    place: int

    def read(self, first: int) -> Shard:
        with self.file.open("rb") as handle:
            handle.seek(self.place)
            return Shard(first, np.load(handle), np.load(handle), np.load(handle))


def saved_shards(
    cluster: Cluster, stream: TokenStream, window: int, weighting: str, ranges: Sequence[RowRange]
) -> Iterator[tuple[Path, stored.ShardEntry]]:
    """Yield each shard's folder and entry, in order. The caller takes the file away."""
    require_pairs(stream)
    if not ranges:
        return
    folder = Path(mkdtemp(dir=cluster.folder))
    tasks = _plan(cluster, folder, stream, distance_weights(window, weighting), ranges)
    entries: Iterator[stored.ShardEntry]
    if sum(len(task.wave) for task in tasks) == len(ranges):  # one segment
        stage = "Counting"
        entries = chain.from_iterable(cluster.map(partial(_count_whole, folder), tasks))
    else:
        pieces: dict[int, list[_ShardPiece]] = {first: [] for first, _ in ranges}
        with progress("Counting", len(tasks), "pieces") as advance:
            for counted in cluster.map(partial(_count_pieces, folder), tasks):
                for first, piece in counted.items():
                    pieces[first].append(piece)
                advance(1)
        stage, entries = "Adding", cluster.map(partial(_add_up, folder), pieces.items())
    with progress(stage, len(ranges), "shards") as advance:
        for entry in entries:
            advance(1)
            yield folder, entry


def _plan(
    cluster: Cluster,
    folder: Path,
    stream: TokenStream,
    weights: Longs,
    ranges: Sequence[RowRange],
) -> list[_Task]:
    """Enough tasks to keep the workers busy, one for each segment and wave."""
    blocks = [
        block if isinstance(block, SharedArray) else SharedArray.of(block.get(), folder)
        for block in stream.blocks
    ]
    wanted = _TASKS_PER_THREAD * cluster.threads
    share = sum(map(len, blocks)) // max(1, wanted // _MOST_WAVES) + max(map(len, blocks))
    segments = grouped(blocks, min(share, longest_segment(stream.workspace), _LONGEST_SEGMENT))
    number = min(-(-wanted // len(segments)), _MOST_WAVES)
    waves = _even_waves(ranges, stream.vocabulary.counts, len(weights), number)
    words = len(stream.vocabulary)
    return [_Task(segment, wave, words, weights) for segment in segments for wave in waves]


def _even_waves(
    ranges: Sequence[RowRange], word_counts: Longs, window: int, number: int
) -> list[Sequence[RowRange]]:
    """At most `number` runs of shards that take about as long as each other."""
    visits = np.array([2 * window * word_counts[first:stop].sum() for first, stop in ranges])
    costs = visits + _VISITS_PER_CELL * np.array(likely_cells(word_counts, window, ranges))
    waves = (np.cumsum(costs) - costs / 2) * number // (costs.sum() + 1)
    cuts = [0, *(np.flatnonzero(np.diff(waves)) + 1).tolist(), len(ranges)]
    return [ranges[start:stop] for start, stop in pairwise(cuts)]


def _count_whole(folder: Path, task: _Task) -> list[stored.ShardEntry]:
    return [stored.save_shard(folder, shard) for shard in task.shards()]


def _count_pieces(folder: Path, task: _Task) -> dict[int, _ShardPiece]:
    # A name of its own, in case a worker that was given up for dead is still writing.
    output, pieces = folder / f"pieces-{uuid4().hex}", {}
    with output.open("wb") as handle:
        for shard in task.shards():
            pieces[shard.first] = _ShardPiece(output, handle.tell())
            for array in shard.cells:
                np.save(handle, array)
    return pieces


def _add_up(folder: Path, task: tuple[int, Sequence[_ShardPiece]]) -> stored.ShardEntry:
    first, pieces = task
    return stored.save_shard(folder, total_of(piece.read(first) for piece in pieces))
