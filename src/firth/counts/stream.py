"""A corpus as word ids, read once and kept in memory or on disk."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate

import numpy as np

from firth.corpus import Corpus
from firth.counts.encoding import Encoder, joined_text
from firth.counts.stream_kernels import Ids, tally, thinned, translated
from firth.errors import FirthError
from firth.parallel import Pool
from firth.storage.workspace import Kept, Workspace
from firth.text import Lexicon, Tokenizer, Vocabulary

_MEMORY_SHARE = 0.15


@dataclass(frozen=True)
class TokenStream:
    """Blocks of whole documents, each closed by END. `vocabulary` counts the ids in them."""

    name: str
    vocabulary: Vocabulary
    blocks: list[Kept]
    tokens: int
    """How many tokens were read, before any was removed."""
    workspace: Workspace
    is_subsampled: bool = False

    @classmethod
    def read(
        cls,
        corpus: Corpus,
        tokenizer: Tokenizer,
        threads: int | None = None,
        workspace: Workspace | None = None,
    ) -> "TokenStream":
        """Every word of the corpus, with ids in order of appearance. `limited` comes next."""
        workspace = workspace or Workspace.of()
        encoder = Encoder(tokenizer)
        with Pool(threads) as pool:
            texts = pool.map(partial(joined_text, tokenizer=tokenizer), corpus.batches(), 2)
            return cls.of_blocks(corpus.name, map(encoder.block, texts), encoder.lexicon, workspace)

    @classmethod
    def of_blocks(
        cls, name: str, ids: Iterable[Ids], lexicon: Lexicon, workspace: Workspace
    ) -> "TokenStream":
        """`lexicon` is whole once `ids` is spent."""
        blocks = list(map(workspace.spool(_MEMORY_SHARE).keep, ids))
        vocabulary = _counted(lexicon.words, blocks)
        total = int(vocabulary.counts.sum())
        if not total:
            raise FirthError(f"{name} holds no words. `firth corpus info` shows what was read.")
        return cls(name, vocabulary, blocks, total, workspace)

    def limited(self, min_count: int = 1, words: Sequence[str] | None = None) -> "TokenStream":
        """Only the words seen `min_count` times, commonest first; or only `words`, as listed."""
        seen = self.vocabulary
        if words is None:
            words = Vocabulary.commonest(seen.words, seen.counts, min_count).words
            if not words:
                raise FirthError(
                    f"No word occurs {min_count} times in {self.name}, which has "
                    f"{self.tokens:,} tokens. Lower --min-count, or bring more text."
                )
        renamed = Vocabulary(words, np.zeros(len(words), np.int64)).ids(seen.words)
        if renamed.max() < 0:
            raise FirthError(f"No word of the given vocabulary occurs in {self.name}.")
        return self.rewritten(words, lambda block, _: translated(block, renamed))

    def subsampled(self, threshold: float, seed: int) -> "TokenStream":
        """Keep each token with chance sqrt(threshold / its word's share), drawn by position."""
        counts = self.vocabulary.counts
        chances = np.sqrt(threshold * counts.sum() / np.maximum(counts, 1))
        stream = self.rewritten(
            self.vocabulary.words, lambda block, place: thinned(block, chances, seed, place)
        )
        return replace(stream, is_subsampled=True)

    def rewritten(self, words: Sequence[str], rewrite: Callable[[Ids, int], Ids]) -> "TokenStream":
        """A stream over `words`, from each block and its position in this one."""
        spool = self.workspace.spool(_MEMORY_SHARE)
        positions = accumulate(map(len, self.blocks), initial=0)
        blocks = [
            spool.keep(rewrite(block.get(), position))
            for block, position in zip(self.blocks, positions, strict=False)
        ]
        return replace(self, vocabulary=_counted(words, blocks), blocks=blocks)

    def __iter__(self) -> Iterator[Ids]:
        return (block.get() for block in self.blocks)


def _counted(words: Sequence[str], blocks: Iterable[Kept]) -> Vocabulary:
    counts = np.zeros(len(words), np.int64)
    for block in blocks:
        tally(block.get(), counts)
    return Vocabulary(words, counts)
