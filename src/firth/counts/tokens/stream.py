"""A corpus as word ids, read once and kept in memory or on disk."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Protocol

import numpy as np

from firth.arrays.dense import Longs
from firth.corpus.document import Batches
from firth.counts.memory import Extent, MakeRoom
from firth.counts.tokens.chunks import Chunker, capacity_within, joined_text
from firth.counts.tokens.kernels import END, Ids, hashed_documents, tally, thinned, translated
from firth.counts.tokens.parts import RARE, Keep, Tokenised, Totals, Wanted, renamed
from firth.errors import FirthError
from firth.runtime.allowance import EARLY_SHARE
from firth.runtime.parallel import Pool, thread_count
from firth.runtime.workspace import Workspace, release_freed_memory
from firth.text import Tokenizer, Vocabulary

# Of the room, what one stream may take before it goes to disk. A job keeps up to two.
_MEMORY_SHARE = EARLY_SHARE / 2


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
        wanted: Wanted = Wanted(),  # noqa: B008
        make_room: MakeRoom = lambda workspace, _: workspace,
    ) -> "TokenStream":
        """The wanted words, in no order, with `RARE` for the others. `limited` comes next."""
        workspace = workspace or Workspace.of()
        keep = workspace.spill_file(_MEMORY_SHARE).keep
        read = _tokenised(corpus, tokenizer, thread_count(threads), workspace, keep)
        return cls.of_parts(corpus.name, [read], wanted, workspace, make_room, keep)

    @classmethod
    def of_parts(
        cls,
        name: str,
        read: Sequence[Tokenised],
        wanted: Wanted,
        workspace: Workspace,
        make_room: MakeRoom,
        keep: Keep,
    ) -> "TokenStream":
        release_freed_memory()
        parts = [part for each in read for part in each.parts]
        totals = Totals.of(parts, wanted, workspace.memory // 2, keep)
        tokens = require_words(name, totals.counts)
        # Phrases add words, and a list may have words that the corpus lacks.
        counts = np.append(totals.counts[1:], totals.counts[1::2][: wanted.phrases * tokens] // 2)
        counts = np.pad(counts, (0, max(len(wanted.listed or ()) - len(counts), 1)))
        sizes = (sum(len(ids) for _, ids in runs) for each in read for runs in each.blocks)
        letters, longest = sum(map(len, totals.letters)), max(each.longest for each in read)
        workspace = make_room(workspace, Extent(counts, letters, longest, max(sizes)))
        blocks: list[TokenBlock] = [*renamed(read, words := totals.words(), keep)]
        vocabulary = Vocabulary(words.to_list(), totals.counts)
        return TokenStream(name, vocabulary, blocks, tokens, workspace)

    def limited(self, min_count: int = 1, words: Sequence[str] | None = None) -> "TokenStream":
        """Only the words seen `min_count` times, commonest first; or only `words`, as listed."""
        seen = self.vocabulary
        if words is None:
            ranking = seen.ranking(min_count)
            ranking = ranking[ranking != 0] if seen.words[0] == RARE else ranking
            if not len(ranking):
                raise FirthError(
                    f"No word occurs {min_count} times in {self.name}, which has "
                    f"{self.tokens:,} tokens. Lower --min-count, or bring more text."
                )
            words = [seen.words[id] for id in ranking.tolist()]
            new_ids = np.full(len(seen), -1, np.int32)
            new_ids[ranking] = np.arange(len(ranking))
        else:
            new_ids = Vocabulary(words, np.zeros(len(words), np.int64)).ids(seen.words)
            if new_ids.max() < 0:
                raise FirthError(f"No word of the given vocabulary occurs in {self.name}.")
        kept = Vocabulary(words, np.zeros(len(words), np.int64))
        kept.counts[new_ids[new_ids >= 0]] = seen.counts[new_ids >= 0]
        return replace(self, vocabulary=kept, blocks=self._renamed(new_ids))

    def _renamed(self, new_ids: Ids) -> list[TokenBlock]:
        file = self.workspace.spill_file(_MEMORY_SHARE)
        return [file.keep(translated(block, new_ids)) for block in self]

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


def require_words(name: str, counts: Longs) -> int:
    """How many tokens there are."""
    if not counts.any():
        raise FirthError(f"{name} holds no words. `firth corpus info` shows what was read.")
    return int(counts.sum())


def chunker_within(tokenizer: Tokenizer, workspace: Workspace) -> Chunker:
    return Chunker(tokenizer, capacity_within(EARLY_SHARE * workspace.memory))


def _tokenised(
    corpus: Readable, tokenizer: Tokenizer, threads: int, workspace: Workspace, keep: Keep
) -> Tokenised:
    chunker = chunker_within(tokenizer, workspace)
    with Pool(1) as pool:
        # One thread finds a batch's chunks while this one turns the last batch's into words.
        found = pool.map(
            lambda batch: chunker.look_up(joined_text(batch, tokenizer)),
            corpus.batches(),
            min(threads, 2),
        )
        return Tokenised.of(found, chunker, keep)


def _vocabulary_of(words: Sequence[str], blocks: Iterable[TokenBlock]) -> Vocabulary:
    counts = np.zeros(len(words), np.int64)
    for block in blocks:
        tally(block.get(), counts)
    return Vocabulary(words, counts)
