"""Tokenise and count on a cluster, through files in its shared folder.

Each worker counts one segment of the corpus into pieces of every shard. Then each shard's pieces
are added up. No task changes another's file, so one can safely run twice.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import mkdtemp
from uuid import uuid4

import numpy as np
import polars as pl

from firth.cluster import Cluster
from firth.corpus import Corpus
from firth.counts import stored
from firth.counts.encoding import Encoder, joined_text
from firth.counts.shard import Shard, distance_weights
from firth.counts.stream import TokenStream
from firth.counts.stream_kernels import Ids, translated
from firth.counts.windows import Rows, Segment, grouped, longest_segment, require_pairs, total_of
from firth.progress import progress
from firth.storage.workspace import Kept, Workspace
from firth.text import Lexicon, Tokenizer

# This process looks up each task's words alone, so a task should have many tokens to a word.
_BATCHES_PER_TASK = 6
# Longer segments repeat fewer cells between them, and shorter ones lose less with a worker.
_SEGMENTS_PER_SLOT, _LONGEST_SEGMENT = 2, 2**26


def read_stream(
    cluster: Cluster, corpus: Corpus, tokenizer: Tokenizer, workspace: Workspace
) -> TokenStream:
    def files() -> Iterator[Path]:
        batches = (batch.select("title", "text") for batch in corpus.batches())
        for number, first in enumerate(batches):
            file = cluster.folder / f"text-{number}"
            pl.concat([first, *islice(batches, _BATCHES_PER_TASK - 1)]).write_ipc(file)
            yield file

    def blocks() -> Iterator[Ids]:
        for file, block, words in cluster.map(partial(_tokenise, tokenizer), files()):
            file.unlink()
            yield translated(block, lexicon.add(words.split(" ")[:-1]))

    lexicon = Lexicon()
    return TokenStream.of_blocks(corpus.name, blocks(), lexicon, workspace)


def _tokenise(tokenizer: Tokenizer, file: Path) -> tuple[Path, Ids, str]:
    """The words travel as one string, which is many times cheaper than a list."""
    encoder = Encoder(tokenizer)
    block = encoder.block(joined_text(pl.read_ipc(file.read_bytes()), tokenizer))
    return file, block, " ".join([*encoder.lexicon.words, ""])


@dataclass(frozen=True)
class _Piece:
    """Part of a shard: its three arrays, one after the other from `place` in `file`."""

    file: Path
    place: int

    def read(self, first: int) -> Shard:
        with self.file.open("rb") as handle:
            handle.seek(self.place)
            return Shard(first, np.load(handle), np.load(handle), np.load(handle))


def saved_shards(
    cluster: Cluster, stream: TokenStream, window: int, weighting: str, ranges: Sequence[Rows]
) -> Iterator[tuple[Path, stored.Entry]]:
    """Yield each shard's folder and entry, in order. The caller takes the file away."""
    require_pairs(stream)
    folder = Path(mkdtemp(dir=cluster.folder))
    share = -(-sum(map(len, stream.blocks)) // (_SEGMENTS_PER_SLOT * cluster.slots))
    room = min(longest_segment(stream.workspace), _LONGEST_SEGMENT)
    longest = min(share + max(map(len, stream.blocks)), room)
    segments = grouped(stream.blocks, longest) if ranges else []

    def files() -> Iterator[Path]:
        for number, blocks in enumerate(segments):
            with (folder / f"ids-{number}").open("wb") as handle:
                handle.writelines(block.get().data for block in blocks)
            yield Path(handle.name)

    count = partial(_count, len(stream.vocabulary), ranges, window, weighting)
    by_segment = []
    with progress("Counting", len(segments), "segments") as advance:
        for file, pieces in cluster.map(count, files()):
            file.unlink()
            by_segment.append(pieces)
            advance(1)
    tasks = zip((first for first, _ in ranges), zip(*by_segment, strict=True), strict=True)
    with progress("Adding", len(ranges), "shards") as advance:
        for entry in cluster.map(partial(_add_up, folder), tasks):
            advance(1)
            yield folder, entry


def _count(
    words: int, ranges: Sequence[Rows], window: int, weighting: str, file: Path
) -> tuple[Path, list[_Piece]]:
    blocks = [Kept.of(np.fromfile(file, np.int32))]
    segment = Segment.of(blocks, words, ranges, distance_weights(window, weighting))
    del blocks
    # A name of its own, in case a worker that was given up for dead is still writing.
    output, pieces = file.with_name(f"pieces-{uuid4().hex}"), []
    with output.open("wb") as handle:
        for shard in map(segment.count, ranges):
            pieces.append(_Piece(output, handle.tell()))
            for array in (shard.starts, shard.columns, shard.sums):
                np.save(handle, array)
    return file, pieces


def _add_up(folder: Path, task: tuple[int, Sequence[_Piece]]) -> stored.Entry:
    first, pieces = task
    return stored.save_shard(folder, total_of(piece.read(first) for piece in pieces))
