"""A token stream that a cluster's workers make, and keep in its shared folder.

This process reads the files and joins the vocabularies. It need not touch a token.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from uuid import uuid4

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firth.cluster import Cluster
from firth.corpus import Corpus
from firth.counts.encoding import Encoder, joined_text
from firth.counts.stream import TokenBlock, TokenStream, require_words
from firth.counts.stream_kernels import Ids, tally, translated
from firth.storage.workspace import Workspace
from firth.text import Tokenizer, Vocabulary
from firth.text.vocabulary import ColumnLexicon

# This process looks up each task's words alone, so a task should have many tokens to a word.
_BATCHES_PER_TASK = 6  # chosen by hand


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

    def _renamed(self, renamed: Ids) -> list[TokenBlock]:
        """This spends the stream: its files are removed."""
        shared = [(b, b.table) for b in self.blocks if isinstance(b, SharedBlock) and b.table]
        if not shared:  # joining phrases has brought the blocks to this process
            return super()._renamed(renamed)

        def tasks() -> Iterator[SharedBlock]:
            for block, table in shared:
                renamed[np.fromfile(table, np.int32)].tofile(table)
                yield block

        blocks: list[TokenBlock] = []
        for (old, _), new in zip(shared, self.cluster.map(_rewrite, tasks()), strict=True):
            old.file.unlink()
            blocks.append(new)
        return blocks


def read_stream(
    cluster: Cluster, corpus: Corpus, tokenizer: Tokenizer, workspace: Workspace
) -> TokenStream:
    def files() -> Iterator[Path]:
        batches = (batch.select("title", "text") for batch in corpus.batches())
        for number, first in enumerate(batches):
            file = cluster.folder / f"text-{number}"
            pl.concat([first, *islice(batches, _BATCHES_PER_TASK - 1)]).write_ipc(file)
            yield file

    lexicon, counts = ColumnLexicon(), np.zeros(0, np.int64)
    blocks: list[TokenBlock] = []
    for file, block, words, seen in cluster.map(partial(_tokenise, tokenizer), files()):
        file.unlink()
        ids = lexicon.add(pl.Series([words]).str.split(" ")[0][:-1])
        table = block.file.with_suffix(".table")
        ids.tofile(table)
        blocks.append(replace(block, table=table))
        if len(counts) < len(lexicon):
            counts = np.append(counts, np.zeros(len(lexicon), np.int64))
        counts[ids] += seen
    vocabulary = Vocabulary(lexicon.words.to_list(), counts[: len(lexicon)])
    tokens = require_words(corpus.name, vocabulary)
    return SharedStream(corpus.name, vocabulary, blocks, tokens, workspace, cluster=cluster)


def _tokenise(tokenizer: Tokenizer, file: Path) -> tuple[Path, SharedBlock, str, NDArray[np.int64]]:
    """The words travel as one string, which is many times cheaper than a list."""
    encoder = Encoder(tokenizer)
    ids = encoder.block(encoder.look_up(joined_text(pl.read_ipc(file.read_bytes()), tokenizer)))
    counts = np.zeros(len(encoder.lexicon), np.int64)
    tally(ids, counts)
    return file, SharedBlock.of(ids, file.parent), " ".join([*encoder.lexicon.words, ""]), counts


def _rewrite(block: SharedBlock) -> SharedBlock:
    return SharedBlock.of(block.get(), block.file.parent)
