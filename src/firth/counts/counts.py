"""How often each word stands near each other word."""

import sys
from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from firth import storage
from firth.arrays.dense import Doubles
from firth.counts import stanford, stored
from firth.counts.collocates import MEASURES, Collocate, Measure, collocates_of
from firth.counts.options import BuildOptions
from firth.counts.ratios import Ratio, ratios_of
from firth.counts.table import CountTable
from firth.errors import FirthError, check_choice, check_int
from firth.options import PathLike, keywords
from firth.results import tabled
from firth.runtime.workspace import Workspace

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    from firth.corpus import Documents


class Counts:
    """A symmetric word × word table X of exact sums. Make one with `build` or `load`.

    Attributes:
        words: The words, in the order of X's rows and columns.
        settings: The options that it was counted with.
        tokens: How many tokens were read, those outside the vocabulary included.
        pairs: How many cells of X are not zero.

    Example:
        >>> Counts.build(["cold ice"], min_count=1).save("counts")
        >>> Counts.load("counts").export("for-stanford")
        >>> Counts.load("for-stanford").matrix().toarray().tolist()
        [[0.0, 1.0], [1.0, 0.0]]
    """

    def __init__(self, table: CountTable) -> None:
        self._table, self.words, self.settings = table, table.words, table.settings
        self.tokens, self.pairs = table.tokens, table.pairs

    def __repr__(self) -> str:
        return f"Counts(settings={self.settings}, tokens={self.tokens}, pairs={self.pairs})"

    @classmethod
    @keywords(BuildOptions)
    def build(cls, documents: "Documents", options: BuildOptions) -> "Counts":
        """Count the words that stand near each other within a document.

        Args:
            documents: Anything that `firth.read` takes.
            {options}

        Returns:
            The counts. With `output`, they are also saved there.

        Raises:
            FirthError: An option or the input is not valid, or no two words stand together.

        Example:
            >>> counts = Counts.build(["ice is cold", "steam is hot"], min_count=1)
            >>> counts.words, counts.pairs
            (['is', 'cold', 'hot', 'ice', 'steam'], 12)
        """
        from firth.corpus import read
        from firth.counts.building import build  # Numba takes long to import

        return cls(build(read(documents), options))

    @classmethod
    def load(cls, path: PathLike) -> "Counts":
        """Open the counts at `path`: firth's folder, or Stanford's vocab.txt and cooccurrence.bin.

        Raises:
            FirthError: The path holds something else, or is damaged.
        """
        return cls((stanford if stanford.holds_counts(path) else stored).load(path))

    @classmethod
    def merge(
        cls, counts: "Iterable[Counts | PathLike]", *, output: PathLike | None = None
    ) -> "Counts":
        """Return the exact sum of several counts.

        Args:
            counts: Two or more, or their paths, with the same words and settings.
            output: A folder to save the sum in. It may be one of those that are added.

        Raises:
            FirthError: They differ in words or settings, or a sum would overflow.

        Example:
            >>> old = Counts.build(["ice is cold"], min_count=1)
            >>> Counts.merge([old, Counts.build(["cold ice"], vocab=old)]).tokens
            5
        """
        from firth.counts.merging import merge

        given = list(counts) if isinstance(counts, Iterable) and not isinstance(counts, str) else []
        if len(given) < 2:
            raise FirthError("Merging needs at least two sets of counts.")
        if output is not None:
            storage.check_output(output, holds=stored.HOLDS)
        names = [f"counts {n}" if isinstance(c, Counts) else str(c) for n, c in enumerate(given, 1)]
        with nullcontext() if output is None else storage.locked(output):
            loaded = [each if isinstance(each, Counts) else cls.load(each) for each in given]
            return cls(merge([each._table for each in loaded], names, output))

    def save(self, path: PathLike) -> None:
        """Write a folder at `path` for `load`. Raises FirthError if other things are there."""
        stored.save(path, self._table, self._table.shards())

    def export(self, folder: PathLike) -> None:
        """Write Stanford GloVe's vocab.txt and cooccurrence.bin into `folder`.

        Raises:
            FirthError: The folder holds other things, or a word holds white space.
        """
        stanford.export(self._table, folder)

    def row(self, word: str) -> Doubles:
        """Return X[word, x] for every x in `words`. Raises FirthError for an unknown word.

        Example:
            >>> counts = Counts.build(["ice is cold"], min_count=1)
            >>> dict(zip(counts.words, counts.row("ice").tolist()))
            {'cold': 0.5, 'ice': 0.0, 'is': 1.0}
        """
        return self._table.rows([self._table.index.row(word)])[0]

    def matrix(self) -> "csr_array[np.float64]":
        """Return X as a SciPy matrix, with rows and columns in the order of `words`."""
        from scipy import sparse

        size, scale, shards = len(self.words), self.settings.scale, self._table.shards()
        weights = (shard.cells._replace(values=shard.sums / scale) for shard in shards)
        lower = sparse.vstack([each.to_scipy(size) for each in weights])
        return sparse.csr_array(lower + sparse.tril(lower, -1).T)

    @tabled
    def ratios(
        self, a: str, b: str, probes: Iterable[str] | None = None, *, k: int = 10
    ) -> list[Ratio]:
        """Find which of two words each probe x belongs to, by the ratio P(x | a) / P(x | b).

        Args:
            a, b: The words to tell apart.
            probes: The words to test. Default: those that best tell `a` from `b`.
            k: With no probes, the most words to find on each side. Only those that the counts
                support are found, and no words of grammar, so there may be none.

        Returns:
            A Ratio for each probe: in the order given, or else from a's side to b's.

        Raises:
            FirthError: A word is unknown, or `a` or `b` never stands near another.

        Example:
            >>> counts = Counts.build(["ice is cold", "steam is hot"] * 30)
            >>> [ratio.word for ratio in counts.ratios("ice", "steam")]
            ['cold', 'hot']
            >>> [both] = counts.ratios("ice", "steam", ["is"])
            >>> both.low < both.log_ratio == 0 < both.high
            True
        """
        return ratios_of(self._table, a, b, probes, check_int("k", k, 1))

    @tabled
    def collocates(
        self, word: str, *, k: int = 20, measure: Measure = "logdice"
    ) -> list[Collocate]:
        """Find the words that stand near `word` more often than by chance.

        A collocate has met `word` more than once, and its excess is significant at p < 0.001.

        Args:
            word: A word of the counts.
            k: The most collocates to return.
            measure: What ranks them. "logdice" finds typical companions, "log-likelihood" the
                surest, which are often common words, and "pmi" the most exclusive, by the lower
                end of its 95% interval.

        Returns:
            A Collocate for each, strongest first.

        Raises:
            FirthError: An option is not valid, or the word is unknown.

        Example:
            >>> counts = Counts.build(["green tea", "rye bread"] * 5)
            >>> counts.collocates("tea")
            [Collocate(word='green', score=14.0, observed=5.0, expected=1.25, count=5)]
        """
        check_int("k", k, 1)
        check_choice("measure", measure, MEASURES)
        return collocates_of(self._table, word, measure, k)


def table_of(counts: Counts) -> CountTable:
    """For firth's own use: the shards, the words' frequencies and their index."""
    return counts._table


def in_memory(counts: Counts) -> Counts:
    """A copy that no longer reads from disk."""
    table = counts._table
    return Counts(table.with_shards(table.shards(), Workspace(sys.maxsize, Path())))
