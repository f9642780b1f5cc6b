"""A token stream that a cluster's workers make, and keep in its shared folder.

Workers read their own parts of the files where they can. This process joins their vocabularies,
and need not touch a token.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, groupby, islice
from pathlib import Path
from typing import NamedTuple, cast
from uuid import uuid4

import numpy as np
import polars as pl

from firth.arrays.dense import Longs
from firth.corpus import Corpus
from firth.corpus.document import Batches
from firth.corpus.parts import Part, UnusualPart, parts_of
from firth.counts.tokens.chunks import Chunker, joined_text
from firth.counts.tokens.kernels import Ids, tally, translated
from firth.counts.tokens.stream import TokenBlock, TokenStream, checksum_of, require_words
from firth.runtime.cluster import Cluster
from firth.runtime.progress import progress
from firth.runtime.workspace import Workspace
from firth.text import Tokenizer, Vocabulary
from firth.text.tokens import ColumnLexicon

# This process looks up each task's words alone, so a task should have many tokens to a word.
_BATCHES_PER_BLOCK = 6  # chosen by hand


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


class _Sent(NamedTuple):
    """Documents that this process has read for a worker."""

    file: Path

    def batches(self) -> Batches:
        yield pl.read_ipc(self.file.read_bytes())


class _Tokenised(NamedTuple):
    source: Part | _Sent
    blocks: list[SharedBlock]
    words: str
    """Each closed by a space. One string travels many times more cheaply than a list."""
    counts: Longs


def read_stream(
    cluster: Cluster, corpus: Corpus, tokenizer: Tokenizer, workspace: Workspace
) -> TokenStream:
    try:
        vocabulary, blocks = _read(cluster, parts_of(corpus, cluster.threads), tokenizer)
    except UnusualPart:
        vocabulary, blocks = _read(cluster, [corpus], tokenizer)
    tokens = require_words(corpus.name, vocabulary)
    return SharedStream(corpus.name, vocabulary, blocks, tokens, workspace, cluster=cluster)


def _read(
    cluster: Cluster, parts: Iterable[Part | Corpus], tokenizer: Tokenizer
) -> tuple[Vocabulary, list[TokenBlock]]:
    lexicon, counts = ColumnLexicon(), np.zeros(0, np.int64)
    blocks: list[TokenBlock] = []
    tokenise = partial(_tokenise, tokenizer, cluster.folder)
    with progress("Tokenising", None, "tokens") as advance:
        for done in cluster.map(tokenise, _sources(parts, cluster.folder)):
            if isinstance(done.source, _Sent):
                done.source.file.unlink()
            ids = lexicon.add(pl.Series([done.words]).str.split(" ")[0][:-1])
            ids.tofile(table := cluster.folder / f"table-{uuid4().hex}")
            blocks += (replace(block, table=table) for block in done.blocks)
            if len(counts) < len(lexicon):
                counts = np.append(counts, np.zeros(len(lexicon), np.int64))
            counts[ids] += done.counts
            advance(int(done.counts.sum()))
    return Vocabulary(lexicon.words.to_list(), counts[: len(lexicon)]), blocks


def _sources(parts: Iterable[Part | Corpus], folder: Path) -> Iterator[Part | _Sent]:
    for are_parts, run in groupby(parts, lambda part: isinstance(part, Part)):
        if are_parts:
            yield from cast(Iterator[Part], run)
            continue
        batches = (batch.select("title", "text") for corpus in run for batch in corpus.batches())
        for group in _groups(batches):
            pl.concat(group).write_ipc(file := folder / f"text-{uuid4().hex}")
            yield _Sent(file)


def _groups(batches: Iterator[pl.DataFrame]) -> Iterator[Iterator[pl.DataFrame]]:
    return (chain([first], islice(batches, _BATCHES_PER_BLOCK - 1)) for first in batches)


def _tokenise(tokenizer: Tokenizer, folder: Path, source: Part | _Sent) -> _Tokenised:
    chunker, blocks, counts = Chunker(tokenizer), [], np.zeros(0, np.int64)
    for group in _groups(source.batches()):
        found = (chunker.look_up(joined_text(batch, tokenizer)) for batch in group)
        ids = np.concatenate(list(map(chunker.block, found)))
        counts = np.pad(counts, (0, len(chunker.lexicon) - len(counts)))
        tally(ids, counts)
        blocks.append(SharedBlock.of(ids, folder))
    return _Tokenised(source, blocks, " ".join([*chunker.lexicon.words, ""]), counts)


def _rewrite(renamed: Callable[[], Ids], block: SharedBlock) -> SharedBlock:
    table = renamed()[np.fromfile(block.table, np.int32)] if block.table else renamed()
    return SharedBlock.of(translated(np.fromfile(block.file, np.int32), table), block.file.parent)
