"""How often each word stands near each other word."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from firth.counts.ratios import Ratio, ratios_of, telling_probes
from firth.counts.settings import MAX_WINDOW, CountSettings, WordList
from firth.counts.shard import Shard
from firth.errors import FirthError, check_int
from firth.options import PathLike
from firth.text import Tokenizer, Vocabulary
from firth.text.lookup import WordIndex

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@dataclass(frozen=True)
class Part:
    """A shard that is read when it is needed. It holds the rows before `stop`."""

    stop: int
    get: Callable[[], Shard]


@dataclass(frozen=True, eq=False)
class Counts:
    """A symmetric word × word table of exact sums. Make one with `build` or `load`."""

    vocabulary: Vocabulary = field(repr=False)
    settings: CountSettings
    tokens: int
    """How many tokens were read, those outside the vocabulary included."""
    pairs: int
    """How many cells of the whole matrix are not zero."""
    _parts: Sequence[Part] = field(repr=False)

    @classmethod
    def build(
        cls,
        documents: Any,
        *,
        window: int = 10,
        weighting: str = "harmonic",
        min_count: int = 5,
        vocab: "WordList | Counts | None" = None,
        tokenizer: Tokenizer | None = None,
        phrases: bool = False,
        subsample: float = 0.0,
        seed: int = 0,
        threads: int | None = None,
        memory: int | str | None = None,
        tmp: PathLike | None = None,
        cluster: str | None = None,
        output: PathLike | None = None,
    ) -> "Counts":
        """Count anything that `firth.read` takes.

        `vocab` fixes the words: a list, a file of words, a vocab.txt or counts. With `output`,
        shards are saved as they are finished, and a run that was killed goes on from them.
        `cluster` is a Dask scheduler's address, or "local".
        """
        from firth.counts.building import Resources, build

        settings = CountSettings(
            window=check_int("window", window, 1, MAX_WINDOW),
            weighting=weighting,
            min_count=min_count,
            tokenizer=Tokenizer() if tokenizer is None else tokenizer,
            phrases=phrases,
            subsample=subsample,
            seed=seed,
        )
        with Resources.of(threads, memory, tmp, cluster) as resources:
            return build(documents, settings, vocab, resources, output)

    @classmethod
    def load(cls, path: PathLike) -> "Counts":
        """Open saved counts, or a folder with Stanford's vocab.txt and cooccurrence.bin."""
        from firth.counts import stanford, stored

        return stanford.load(path) if stanford.holds_counts(path) else stored.load(path)

    @classmethod
    def merge(
        cls, counts: "Iterable[Counts | PathLike]", *, output: PathLike | None = None
    ) -> "Counts":
        """The exact sum of counts that share their words and settings."""
        from firth.counts.merging import merge

        return merge(counts, output)

    def save(self, path: PathLike) -> None:
        from firth.counts import stored

        stored.save(path, self.vocabulary, self.settings, self.tokens, self.shards())

    def export(self, folder: PathLike) -> None:
        """Write Stanford GloVe's vocab.txt and cooccurrence.bin."""
        from firth.counts import stanford

        stanford.export(self, folder)

    @property
    def words(self) -> list[str]:
        return self.vocabulary.words

    def row(self, word: str) -> NDArray[np.float64]:
        """X[word, x] for every x in `words`."""
        return self._rows([self.index.row(word)])[0]

    def matrix(self) -> "csr_array[np.float64]":
        """The whole table as a SciPy matrix, with rows and columns in the order of `words`."""
        from scipy import sparse

        size, scale = len(self.words), self.settings.scale
        lower = sparse.vstack(
            [
                sparse.csr_array((s.sums / scale, s.columns, s.starts), (s.stop - s.first, size))
                for s in self.shards()
            ]
        )
        return sparse.csr_array(lower + sparse.tril(lower, -1).T)

    def ratios(
        self, a: str, b: str, probes: Iterable[str] | None = None, *, k: int = 10
    ) -> list[Ratio]:
        """P[a, x] / P[b, x] for each probe x; with none, for the `k` most telling on each side."""
        check_int("k", k, 1)
        pair = [self.index.row(a), self.index.row(b)]
        if pair[0] == pair[1]:
            raise FirthError(f"{a!r} and {b!r} are the same word. A ratio compares two.")
        probes = [probes] if isinstance(probes, str) else probes
        asked = [] if probes is None else [self.index.row(word) for word in probes]
        row_a, row_b = rows = self._rows(pair)
        for word, row in zip((a, b), rows, strict=True):
            if not row.any():
                raise FirthError(f"{word!r} never stands near another word in these counts.")
        chosen = asked or telling_probes(row_a, row_b, pair, k)
        found = ratios_of(self.vocabulary, row_a, row_b, chosen)
        return found if asked else sorted(found, key=lambda ratio: -ratio.log_ratio)

    def in_memory(self) -> "Counts":
        """A copy that no longer reads from disk."""
        return replace(self, _parts=[Part(s.stop, partial(_itself, s)) for s in self.shards()])

    def shards(self, start: int = 0) -> Iterator[Shard]:
        """The shards that hold the rows from `start` on."""
        return (part.get() for part in self._parts if part.stop > start)

    @cached_property
    def index(self) -> WordIndex:
        """Finds the place in `words` of a word as a user types it."""
        missing = f"is not among the {len(self.words):,} words counted"
        return WordIndex(self.words, self.settings.tokenizer, missing)

    def _rows(self, ids: Sequence[int]) -> list[NDArray[np.float64]]:
        rows = [np.zeros(len(self.words)) for _ in ids]
        for shard in self.shards(min(ids)):
            for word, row in zip(ids, rows, strict=True):
                cells = np.flatnonzero(shard.columns == word)
                mirrored = shard.first + np.searchsorted(shard.starts, cells, "right") - 1
                row[mirrored] = shard.sums[cells]
                if shard.first <= word < shard.stop:
                    own = slice(*shard.starts[word - shard.first :][:2])
                    row[shard.columns[own]] = shard.sums[own]
        return [row / self.settings.scale for row in rows]


def _itself(shard: Shard) -> Shard:
    return shard
