"""A token stream that a cluster's workers make, and keep in its shared folder.

Workers read their own parts of the files where they can. This process joins their vocabularies,
and need not touch a token.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, groupby, islice, tee
from pathlib import Path
from typing import Any, NamedTuple, cast
from uuid import uuid4

import numpy as np
import polars as pl

from firth.arrays.dense import Longs
from firth.corpus import Corpus
from firth.corpus.document import Batches
from firth.corpus.parts.reading import Piece, map_pieces, pieces_of
from firth.counts.tokens.chunks import Chunker, joined_text
from firth.counts.tokens.kernels import Ids, tally, translated
from firth.counts.tokens.stream import TokenBlock, TokenStream, checksum_of, require_words
from firth.runtime.cluster import Cluster
from firth.runtime.parallel import Kept
from firth.runtime.progress import progress
from firth.runtime.workspace import Workspace
from firth.text import Tokenizer, Vocabulary
from firth.text.tokens import ColumnLexicon

# This process looks up each task's words alone, so a task should have many tokens to a word.
_BATCHES_PER_BLOCK = 6  # chosen by hand
_FEWEST_BYTES, _MOST_BYTES, _PARTS_PER_READER = 2**23, 2**27, 4  # likewise


@dataclass(frozen=True)
class SharedBlock:
    """Ids in `file`. If they are one worker's own, `table` has the stream's id for each."""

    file: Path
    size: int
    table: Path | None = None

    @classmethod
    def of(cls, ids: Ids, folder: Path) -> "SharedBlock":
        # A name of its own, in case a worker that was given up for dead is still writing.
        file = folder / f"ids-{uuid4().hex}"
        ids.tofile(file)
        return cls(file, len(ids))

    def __len__(self) -> int:
        return self.size

    def get(self) -> Ids:
        ids = np.fromfile(self.file, np.int32)
        return translated(ids, np.fromfile(self.table, np.int32)) if self.table else ids

    def read_into(self, array: Ids) -> None:
        if self.table:
            array[:] = self.get()
        else:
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
        return all(isinstance(block, SharedBlock) for block in self.blocks)

    def _renamed(self, renamed: Ids) -> list[TokenBlock]:
        """This spends the stream: its files are removed."""
        if not self._is_shared:
            return super()._renamed(renamed)
        shared, table = cast(list[SharedBlock], self.blocks), self.cluster.share(renamed)
        blocks: list[TokenBlock] = []
        for old, new in zip(
            shared, self.cluster.map(partial(_rewrite, table), shared), strict=True
        ):
            old.file.unlink()
            blocks.append(new)
        return blocks


class _Tokenised(NamedTuple):
    blocks: list[SharedBlock]
    words: str
    """Each closed by a space. One string travels many times more cheaply than a list."""
    counts: Longs


def read_stream(
    cluster: Cluster, corpus: Corpus, tokenizer: Tokenizer, workspace: Workspace
) -> TokenStream:
    lexicon, counts = ColumnLexicon(), np.zeros(0, np.int64)
    blocks: list[TokenBlock] = []
    with progress("Tokenising", None, "tokens") as advance:
        for done in _tokenised(cluster, corpus, tokenizer):
            ids = lexicon.add(pl.Series([done.words]).str.split(" ")[0][:-1])
            ids.tofile(table := cluster.folder / f"table-{uuid4().hex}")
            blocks += (replace(block, table=table) for block in done.blocks)
            if len(counts) < len(lexicon):
                counts = np.append(counts, np.zeros(len(lexicon), np.int64))
            counts[ids] += done.counts
            advance(int(done.counts.sum()))
    vocabulary = Vocabulary(lexicon.words.to_list(), counts[: len(lexicon)])
    tokens = require_words(corpus.name, vocabulary)
    return SharedStream(corpus.name, vocabulary, blocks, tokens, workspace, cluster=cluster)


def _tokenised(cluster: Cluster, corpus: Corpus, tokenizer: Tokenizer) -> Iterator[_Tokenised]:
    sizes, readers = [path.stat().st_size for path in corpus.paths], cluster.threads
    part_bytes = min(max(sum(sizes) // (_PARTS_PER_READER * readers), _FEWEST_BYTES), _MOST_BYTES)
    # One reader to a whole file is quicker than this process only if all readers then have work.
    whole = sum(size > _FEWEST_BYTES for size in sizes) >= readers
    tokenise = partial(_tokenise, tokenizer, cluster.folder)
    pieces: Iterator[Any] = pieces_of(corpus, cluster, part_bytes, whole=whole)
    for are_pieces, run in groupby(pieces, lambda piece: isinstance(piece, Piece)):
        if are_pieces:
            yield from (done for _, done in map_pieces(cluster, tokenise, run))
            continue
        groups = _groups(batch.select("title", "text") for batch in run)
        sent, again = tee(cluster.keep(pl.concat(group)) for group in groups)
        for done in cluster.map(partial(_tokenise_kept, tokenise), sent):
            next(again).discard()
            yield done


def _groups(batches: Iterator[pl.DataFrame]) -> Iterator[Iterator[pl.DataFrame]]:
    return (chain([first], islice(batches, _BATCHES_PER_BLOCK - 1)) for first in batches)


def _tokenise(tokenizer: Tokenizer, folder: Path, batches: Batches) -> _Tokenised:
    chunker, blocks, counts = Chunker(tokenizer), [], np.zeros(0, np.int64)
    for group in _groups(batches):
        found = (chunker.look_up(joined_text(batch, tokenizer)) for batch in group)
        ids = np.concatenate(list(map(chunker.block, found)))
        counts = np.pad(counts, (0, len(chunker.lexicon) - len(counts)))
        tally(ids, counts)
        blocks.append(SharedBlock.of(ids, folder))
    return _Tokenised(blocks, " ".join([*chunker.lexicon.words, ""]), counts)


def _tokenise_kept(
    tokenise: Callable[[Batches], _Tokenised], kept: Kept[pl.DataFrame]
) -> _Tokenised:
    return tokenise(iter([kept.get()]))


def _rewrite(renamed: Callable[[], Ids], block: SharedBlock) -> SharedBlock:
    table = renamed()[np.fromfile(block.table, np.int32)] if block.table else renamed()
    return SharedBlock.of(translated(np.fromfile(block.file, np.int32), table), block.file.parent)
