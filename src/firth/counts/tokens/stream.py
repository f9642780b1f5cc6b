"""A corpus as word ids, read once and kept in memory or on disk."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Protocol

import numpy as np

from firth.corpus.document import Batches
from firth.counts.tokens.chunks import Chunker, joined_text
from firth.counts.tokens.kernels import END, Ids, hashed_documents, tally, thinned, translated
from firth.errors import FirthError
from firth.runtime.parallel import Pool, thread_count
from firth.runtime.workspace import Workspace
from firth.text import Tokenizer, Vocabulary

# Of the memory allowance, what one stream may take before it goes to disk. Chosen by hand.
_MEMORY_SHARE = 0.15


class TokenBlock(Protocol):
    """The ids of some documents, wherever they are kept."""

    def __len__(self) -> int: ...
    def get(self) -> Ids: ...
    def read_into(self, array: Ids) -> None: ...


class Readable(Protocol):
    """A corpus, or some of its documents."""

    @property
    def name(self) -> str: ...
    def batches(self) -> Batches: ...


@dataclass(frozen=True)
class TokenStream:
    """Blocks of whole documents, each closed by END. `vocabulary` counts the ids in them."""

    name: str
    vocabulary: Vocabulary
    blocks: list[TokenBlock]
    tokens: int
    """How many tokens were read, before any was removed."""
    workspace: Workspace
    is_subsampled: bool = False

    @classmethod
    def read(
        cls,
        corpus: Readable,
        tokenizer: Tokenizer,
        threads: int | None = None,
        workspace: Workspace | None = None,
    ) -> "TokenStream":
        """Every word of the corpus, with ids in order of appearance. `limited` comes next."""
        workspace = workspace or Workspace.of()
        chunker, file = Chunker(tokenizer), workspace.spill_file(_MEMORY_SHARE)
        with Pool(1) as pool:
            # One thread finds a batch's chunks while this one turns the last batch's into words.
            found = pool.map(
                lambda batch: chunker.look_up(joined_text(batch, tokenizer)),
                corpus.batches(),
                min(thread_count(threads), 2),
            )
            blocks: list[TokenBlock] = [file.keep(chunker.block(chunks)) for chunks in found]
        vocabulary = _vocabulary_of(chunker.lexicon.words, blocks)
        tokens = require_words(corpus.name, vocabulary)
        return cls(corpus.name, vocabulary, blocks, tokens, workspace)

    def limited(self, min_count: int = 1, words: Sequence[str] | None = None) -> "TokenStream":
        """Only the words seen `min_count` times, commonest first; or only `words`, as listed."""
        seen = self.vocabulary
        if words is None:
            ranking = seen.ranking(min_count)
            if not len(ranking):
                raise FirthError(
                    f"No word occurs {min_count} times in {self.name}, which has "
                    f"{self.tokens:,} tokens. Lower --min-count, or bring more text."
                )
            words = [seen.words[id] for id in ranking.tolist()]
            renamed = np.full(len(seen), -1, np.int32)
            renamed[ranking] = np.arange(len(ranking))
        else:
            renamed = Vocabulary(words, np.zeros(len(words), np.int64)).ids(seen.words)
            if renamed.max() < 0:
                raise FirthError(f"No word of the given vocabulary occurs in {self.name}.")
        kept = Vocabulary(words, np.zeros(len(words), np.int64))
        kept.counts[renamed[renamed >= 0]] = seen.counts[renamed >= 0]
        return replace(self, vocabulary=kept, blocks=self._renamed(renamed))

    def _renamed(self, renamed: Ids) -> list[TokenBlock]:
        file = self.workspace.spill_file(_MEMORY_SHARE)
        return [file.keep(translated(block, renamed)) for block in self]

    def subsampled(self, threshold: float, seed: int) -> "TokenStream":
        """Keep each token with chance sqrt(threshold / its word's share), drawn by position."""
        counts = self.vocabulary.counts
        chances = np.sqrt(threshold * counts.sum() / np.maximum(counts, 1))
        stream = self.rewritten(
            self.vocabulary.words, lambda block, place: thinned(block, chances, seed, place)
        )
        return replace(stream, is_subsampled=True)

    @property
    def documents(self) -> int:
        return sum(int(np.count_nonzero(block == END)) for block in self)

    def checksum(self) -> int:
        """The same however the documents fall into blocks."""
        return sum(map(checksum_of, self.blocks)) % 2**64

    def rewritten(self, words: Sequence[str], rewrite: Callable[[Ids, int], Ids]) -> "TokenStream":
        """A stream over `words`, from each block and its position in this one."""
        file = self.workspace.spill_file(_MEMORY_SHARE)
        positions = accumulate(map(len, self.blocks), initial=0)
        blocks: list[TokenBlock] = [
            file.keep(rewrite(block.get(), position))
            for block, position in zip(self.blocks, positions, strict=False)
        ]
        return replace(self, vocabulary=_vocabulary_of(words, blocks), blocks=blocks)

    def __iter__(self) -> Iterator[Ids]:
        return (block.get() for block in self.blocks)


def checksum_of(block: TokenBlock) -> int:
    return int(hashed_documents(block.get()))


def require_words(name: str, vocabulary: Vocabulary) -> int:
    """How many tokens there are."""
    if not vocabulary.counts.any():
        raise FirthError(f"{name} holds no words. `firth corpus info` shows what was read.")
    return int(vocabulary.counts.sum())


def _vocabulary_of(words: Sequence[str], blocks: Iterable[TokenBlock]) -> Vocabulary:
    counts = np.zeros(len(words), np.int64)
    for block in blocks:
        tally(block.get(), counts)
    return Vocabulary(words, counts)
