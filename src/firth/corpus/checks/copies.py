"""Find the rows that repeat others: copies, which no split may part, and rows that replace one.

Locality-sensitive hashing finds the candidates for near copies, in a few sorts of the signatures.
"""

from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firth.arrays.ragged import Integers
from firth.corpus.checks.minhash import PLACES, Signatures, signatures
from firth.errors import warn
from firth.runtime.parallel import Executor, OwnThread
from firth.runtime.printable import counted

_BAND = 4  # Texts are compared if their signatures agree in one run of this many places.
# Of their words and pairs, near copies share at least this. A title of nine words has 0.7 in common
# with itself after one is changed.
_LEAST_SIMILARITY = 0.6
# Texts from one template are all near one another, and would leave nothing to split. So only this
# many distinct texts are joined, and copies make no group larger than this share. Set by hand.
_MOST_VARIANTS, _LARGEST_SHARE = 16, 0.1
_PAIRS_AT_ONCE = 100_000


class Copies(NamedTuple):
    groups: Integers
    """For each document, the first of those that must stay with it."""
    exact: int
    """How many documents have the same words as an earlier one."""
    near: int


class CopyFinder:
    def __init__(self) -> None:
        self._signatures: list[Signatures] = []
        self._groups: list[pl.Series] = []

    def add(self, batch: pl.DataFrame) -> None:
        self.add_signed(batch, signatures(batch))

    def add_signed(self, batch: pl.DataFrame, signed: Signatures) -> None:
        """The batch needn't have its texts any more."""
        self._signatures.append(signed)
        self._groups.append(batch["group"].hash())

    def found(self, executor: Executor = OwnThread()) -> Copies:  # noqa: B008
        """Groups that the documents came with stay whole."""
        if not self._groups:
            return Copies(np.zeros(0, np.intp), 0, 0)
        words = np.concatenate([each.words for each in self._signatures])
        rows = np.flatnonzero(words)
        _, firsts, text_of = np.unique(words[rows], return_index=True, return_inverse=True)
        minima = np.concatenate([each.minima for each in self._signatures])[rows[firsts]]
        most = min(_MOST_VARIANTS, _largest(len(firsts)))
        variants = _joined(np.arange(len(firsts)), _near_pairs(minima, executor), most)
        originals = rows[_first_of_each(variants[text_of])]
        pairs = np.column_stack([rows, originals])[rows != originals]
        given = _first_of_each(pl.concat(self._groups).to_numpy())
        groups = _first_of_each(_joined(given, pairs, _largest(len(words))))
        exact = len(rows) - len(firsts)
        return Copies(groups, exact, len(pairs) - exact)


def text_hashes(batch: pl.DataFrame) -> pl.Series:
    texts = pl.struct(pl.selectors.by_name("title", "text", "fields", require_all=False))
    return batch.select(texts.hash()).to_series()


def hashed_documents(batch: pl.DataFrame, texts: pl.Series) -> pl.DataFrame:
    """What `replaced_rows` needs of a batch with these `text_hashes`. An id may be a ticket's,
    with several texts."""
    document = pl.struct("id", texts=texts)
    return batch.select(document=document.hash(), tagged=pl.col("tags").list.len() > 0)


def replaced_rows(name: str, parts: list[pl.DataFrame]) -> Integers:
    """The rising numbers of the rows that a later, tagged one with their id and text replaces."""
    rows = pl.concat(parts).with_row_index("row")
    repeated = rows.filter(pl.col("document").is_duplicated())
    last = pl.col("row").filter("tagged").max().over("document")
    replaced = repeated.filter(pl.col("row") < last)["row"]
    if len(replaced):
        warn(
            f"{name}: left out {counted(len(replaced), 'row')}, since a later row has the "
            "same id and text. To keep all rows, pass --id-field none."
        )
    return replaced.to_numpy().astype(np.intp)


def _largest(documents: int) -> int:
    return max(2, int(_LARGEST_SHARE * documents))


def _first_of_each(values: NDArray[np.integer]) -> Integers:
    """For each value, where it first stands."""
    _, firsts, inverse = np.unique(values, return_index=True, return_inverse=True)
    return firsts[inverse]


def _near_pairs(minima: NDArray[np.uint8], executor: Executor) -> Integers:
    """Pairs of rows, the most similar first."""

    def agreeing_in(band: int) -> Integers:
        bands = minima.view("<u4")
        # Among many that agree in a band, those that agree in the next one too stand side by side.
        order = np.argsort(bands[:, band].astype(np.uint64) << 32 | bands[:, band - 1], stable=True)
        same = np.flatnonzero(np.diff(bands[order, band]) == 0)
        pairs = np.sort([order[same], order[same + 1]], axis=0)
        pairs = pairs[:, _agreement(minima, pairs) >= _LEAST_SIMILARITY * PLACES]
        return np.asarray(pairs[0] * len(minima) + pairs[1])

    candidates = list(executor.map_brief(agreeing_in, range(PLACES // _BAND)))
    pairs = np.array(np.divmod(np.unique(np.concatenate(candidates)), max(1, len(minima))))
    return pairs.T[np.argsort(-_agreement(minima, pairs), stable=True)]


def _agreement(minima: NDArray[np.uint8], pairs: Integers) -> Integers:
    runs = np.array_split(pairs, pairs.shape[1] // _PAIRS_AT_ONCE + 1, axis=1)
    return np.concatenate([(minima[a] == minima[b]).sum(axis=1) for a, b in runs])


def _joined(leaders: Integers, pairs: Integers, most: int) -> Integers:
    """Union-find, in which sets are joined only up to a size. Each item starts under its leader."""
    if not len(pairs):
        return leaders
    above, sizes = leaders.tolist(), np.bincount(leaders, minlength=len(leaders)).tolist()

    def root(item: int) -> int:
        while above[item] != item:
            item = above[item]
        return item

    for run in np.array_split(pairs, len(pairs) // _PAIRS_AT_ONCE + 1):
        for first, second in run.tolist():
            small, large = sorted([root(first), root(second)], key=sizes.__getitem__)
            if small != large and sizes[small] + sizes[large] <= most:
                above[small], sizes[large] = large, sizes[small] + sizes[large]
    roots = np.array(above, np.intp)
    while (roots != (higher := roots[roots])).any():
        roots = higher
    return roots
