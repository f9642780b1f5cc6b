"""Words that are commoner on one side: keywords, in the sense of corpus linguistics."""

from typing import NamedTuple

import numpy as np

from firth.arrays.dense import Doubles, Longs
from firth.arrays.ragged import Integers
from firth.counts.intervals import lowest_share
from firth.vectors.comparison.results import Keyword


class Ratios(NamedTuple):
    """A column for each word. `counts` and `tokens` have a row for each side."""

    counts: Longs
    tokens: Longs
    logs: Doubles
    lows: Doubles
    highs: Doubles

    @classmethod
    def of(
        cls, counts: Longs, tokens: Longs, dispersions: Doubles, risk: float | Doubles
    ) -> "Ratios":
        """The bounds miss with the chance `risk`. They are exact, and so serve for a count of 0.

        A word's dispersion is how many of its sightings count as one.
        """
        tail, sizes = risk / 2, np.log(tokens[0] / tokens[1])
        # Half a sighting keeps each figure finite.
        logs = np.log((counts[0] + 0.5) / (counts[1] + 0.5)) - sizes
        own, other = counts / dispersions
        low, high = (
            np.log(share / (1 - share))
            for share in (
                lowest_share(np.maximum(hits, 0.5), misses, tail)
                for hits, misses in ((own, other), (other, own))
            )
        )
        tokens = np.broadcast_to(tokens, counts.shape)
        return cls(
            counts, tokens, logs, np.minimum(low - sizes, logs), np.maximum(-high - sizes, logs)
        )

    @property
    def sure(self) -> Doubles:
        """The end of the bounds that is nearer to 0; or 0, if it lies between them."""
        return np.maximum(self.lows, 0) + np.minimum(self.highs, 0)

    def ranked(self) -> Integers:
        """The words that differ beyond chance, by falling ratio, so that new words come first.

        Both sides are taken at the smaller one's size. Otherwise any few sightings in a small side
        would lead, for being missing from a vast one.
        """
        rows = np.flatnonzero(self.sure)
        own, other = self.counts * self.tokens.min(axis=0) / self.tokens + 0.5
        return rows[np.argsort(-np.abs(np.log(own / other))[rows], kind="stable")]

    def keywords(self, words: list[str], k: int) -> tuple[list[Keyword], list[Keyword]]:
        """The best `k` of each side."""
        ranked = self.ranked()
        is_first = self.sure[ranked] > 0
        first, second = (
            [self._keyword(words[row], row) for row in rows[:k]]
            for rows in (ranked[is_first], ranked[~is_first])
        )
        return first, second

    def _keyword(self, word: str, row: int) -> Keyword:
        one, other = self.counts[:, row].tolist()
        ratio, low, high = (float(each[row]) for each in (self.logs, self.lows, self.highs))
        return Keyword(word, ratio, low, high, (one, other))
