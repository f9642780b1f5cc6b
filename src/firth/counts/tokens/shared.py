"""A token stream that a cluster's workers make, and keep in its shared folder.

Workers read their own parts of the files where they can. This process joins their vocabularies,
and need not touch a token.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, groupby, islice
from pathlib import Path
from typing import Any, cast
from uuid import uuid4

import numpy as np
from numpy.typing import NDArray

from firth.corpus import Corpus
from firth.corpus.document import Batches
from firth.corpus.parts.reading import Piece, map_pieces, pieces_of
from firth.counts.memory import MakeRoom
from firth.counts.tokens.chunks import joined_text
from firth.counts.tokens.kernels import Ids, translated
from firth.counts.tokens.parts import Keep, Renamed, Tokenised, Wanted
from firth.counts.tokens.stream import TokenBlock, TokenStream, checksum_of, chunker_within
from firth.runtime.cluster import Cluster
from firth.runtime.parallel import Item
from firth.runtime.progress import progress
from firth.runtime.workspace import Workspace
from firth.text import Tokenizer

# Chosen by hand. This process adds up each task's words, so a task should have many tokens to each.
_BATCHES_PER_BLOCK = 6
_FEWEST_BYTES, _MOST_BYTES, _PARTS_PER_READER = 2**23, 2**27, 4


@dataclass(frozen=True)
class SharedArray:
    """A flat array in a file."""

    file: Path
    size: int
    dtype: np.dtype[Any]

    @classmethod
    def of(cls, array: NDArray[Any], folder: Path) -> "SharedArray":
        # A name of its own, in case a worker that was given up for dead is still writing.
        file = folder / f"ids-{uuid4().hex}"
        array.tofile(file)
        return cls(file, len(array), array.dtype)

    def __len__(self) -> int:
        return self.size

    def get(self, start: int = 0, stop: int | None = None) -> NDArray[Any]:
        count = (self.size if stop is None else stop) - start
        return np.fromfile(self.file, self.dtype, count, offset=start * self.dtype.itemsize)

    def read_into(self, array: NDArray[Any]) -> None:
        with self.file.open("rb") as handle:
            handle.readinto(array.view(np.uint8).data)


@dataclass(frozen=True, kw_only=True)
class SharedStream(TokenStream):
    cluster: Cluster

    def checksum(self) -> int:
        return (
            sum(self.cluster.map(checksum_of, self.blocks)) % 2**64
            if self._is_shared
            else super().checksum()
        )

    @property
    def _is_shared(self) -> bool:
        """Phrases and subsampling bring the blocks to this process."""
        return all(isinstance(block, SharedArray | Renamed) for block in self.blocks)

    def _renamed(self, new_ids: Ids) -> list[TokenBlock]:
        """This spends the stream: its files are removed."""
        if not self._is_shared:
            return super()._renamed(new_ids)
        read, table = cast(list[Renamed], self.blocks), self.cluster.share(new_ids)
        rewrite = partial(_rewrite, table, self.cluster.folder)
        blocks: list[TokenBlock] = []
        groups = [
            Renamed([run for each in own for run in each.runs]) for own in _groups(iter(read))
        ]
        for old, new in zip(groups, self.cluster.map(rewrite, groups), strict=True):
            for ids, _ in old.runs:
                cast(SharedArray, ids).file.unlink()
            blocks.append(new)
        return blocks


def read_stream(
    cluster: Cluster,
    corpus: Corpus,
    tokenizer: Tokenizer,
    workspace: Workspace,
    wanted: Wanted,
    make_room: MakeRoom,
) -> TokenStream:
    keep = partial(SharedArray.of, folder=cluster.folder)
    tokenise = partial(_tokenise, tokenizer, workspace, keep)
    read = []
    with progress("Tokenising", None, "tokens") as advance:
        for done in _tokenised(cluster, corpus, tokenise):
            read.append(done)
            advance(sum(len(ids) for runs in done.blocks for _, ids in runs))
    stream = TokenStream.of_parts(corpus.name, read, wanted, workspace, make_room, keep)
    return SharedStream(**vars(stream), cluster=cluster)


def _tokenised(
    cluster: Cluster, corpus: Corpus, tokenise: Callable[[Batches], Tokenised]
) -> Iterator[Tokenised]:
    sizes, readers = [path.stat().st_size for path in corpus.paths], cluster.threads
    part_bytes = min(max(sum(sizes) // (_PARTS_PER_READER * readers), _FEWEST_BYTES), _MOST_BYTES)
    # One reader to a whole file is quicker than this process only if all readers then have work.
    whole = sum(size > _FEWEST_BYTES for size in sizes) >= readers
    pieces: Iterator[Any] = pieces_of(corpus, cluster, part_bytes, whole=whole)
    for are_pieces, run in groupby(pieces, lambda piece: isinstance(piece, Piece)):
        if are_pieces:
            yield from (done for _, done in map_pieces(cluster, tokenise, run))
            continue
        groups = _groups(batch.select("title", "text") for batch in run)
        yield from cluster.map(lambda group: tokenise(iter(group)), map(list, groups))


def _groups(batches: Iterator[Item]) -> Iterator[Iterator[Item]]:
    return (chain([first], islice(batches, _BATCHES_PER_BLOCK - 1)) for first in batches)


def _tokenise(
    tokenizer: Tokenizer, workspace: Workspace, keep: Keep, batches: Batches
) -> Tokenised:
    chunker = chunker_within(tokenizer, workspace)
    found = (chunker.look_up(joined_text(batch, tokenizer)) for batch in batches)
    return Tokenised.of(found, chunker, keep)


def _rewrite(new_ids: Callable[[], Ids], folder: Path, block: Renamed) -> SharedArray:
    return SharedArray.of(translated(block.get(), new_ids()), folder)
