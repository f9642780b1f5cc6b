"""Count a file's rows for each tag, by group and by how high the model scores them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from firth.arrays.dense import Doubles
from firth.arrays.ragged import Integers

# Tuned on stackoverflow's even ids, and on the train splits of banking and cooking.
BANDS = (0.1, 0.6)
"""The scores that part the rows unlikely to have a tag from the doubtful and the likely ones."""


class Pairs(NamedTuple):
    """Rows and tags side by side, with no pair twice."""

    rows: Integers
    tags: Integers


class Rows(NamedTuple):
    """What is known of each row of a file."""

    groups: Integers
    is_known: NDArray[np.bool_]
    """Whether a person has tagged it, for the sample or otherwise."""
    could_be_drawn: NDArray[np.bool_]
    """Every other row is known."""
    is_drawn: NDArray[np.bool_]
    is_own: NDArray[np.bool_]
    """False for a sample that was kept apart. It is put back only for the bands."""


class Tally(NamedTuple):
    """Numbers of rows, as bands × groups × tags. Only rows that could be drawn are in a band."""

    size: Doubles
    scores: Doubles
    """The sum of their scores."""
    drawn: Doubles
    found: Doubles
    """Of the drawn rows, those that have the tag."""
    unanswered: Doubles
    # The others are groups × tags.
    rows: Doubles
    outside: Doubles
    """The rows with the tag that could not be drawn, less those that are not the file's own."""
    least: Doubles
    """All the rows that are known to have the tag."""
    unknown: Doubles
    """The rows that nobody has tagged."""

    @classmethod
    def of(
        cls, rows: Rows, scored: Pairs, scores: Doubles, true: Pairs, shape: tuple[int, int]
    ) -> "Tally":
        """A pair that is not `scored` has a score of 0. `true` has the tags of the known rows."""
        groups, tags = shape
        bands = np.digitize(scores, BANDS).astype(np.uint8)

        def by_group(wanted: NDArray[np.bool_]) -> Doubles:
            return np.outer(np.bincount(rows.groups, wanted, groups), np.ones(tags))

        def by_tag(pairs: Pairs, weights: NDArray[np.bool_] | Doubles) -> Doubles:
            cells = rows.groups[pairs.rows].astype(np.int64) * tags + pairs.tags
            return np.bincount(cells, weights, groups * tags).reshape(shape).astype(np.float64)

        def by_band(total: Doubles, weights: NDArray[np.bool_] | Doubles) -> Doubles:
            upper = [by_tag(scored, weights * (bands == at + 1)) for at in range(len(BANDS))]
            return np.array([total - sum(upper), *upper])

        def banded(wanted: NDArray[np.bool_]) -> Doubles:
            return by_band(by_group(wanted), wanted[scored.rows])

        is_found = rows.is_drawn[scored.rows]
        drawn = Pairs(scored.rows[is_found], scored.tags[is_found])
        codes = (pairs.rows.astype(np.int64) * tags + pairs.tags for pairs in (drawn, true))
        is_found[np.flatnonzero(is_found)] = np.isin(next(codes), next(codes))
        # Rounded, so that their sums are exact, and the same however the rows are grouped.
        inside = np.rint(scores * 2**20) / 2**20 * rows.could_be_drawn[scored.rows]
        return cls(
            size=banded(rows.could_be_drawn),
            scores=by_band(by_tag(scored, inside), inside).clip(0),
            drawn=banded(rows.is_drawn),
            found=by_band(by_tag(true, rows.is_drawn[true.rows]), is_found),
            unanswered=banded(rows.is_drawn & ~rows.is_known),
            rows=by_group(rows.is_own),
            outside=by_tag(true, ~rows.could_be_drawn[true.rows])
            - by_tag(true, ~rows.is_own[true.rows]),
            least=by_tag(true, (rows.is_known & rows.is_own)[true.rows]),
            unknown=by_group(~rows.is_known & rows.is_own),
        )

    @property
    def undrawn(self) -> Doubles:
        return self.size - self.drawn

    @property
    def answered(self) -> Doubles:
        return self.drawn - self.unanswered

    def whole(self) -> "Tally":
        """With all its groups as one."""
        return Tally(*(each.sum(axis=-2, keepdims=True) for each in self))

    def in_one_band(self) -> "Tally":
        """As if there were no model."""
        return Tally(
            *(
                each.sum(axis=0, keepdims=True) if each.ndim > self.rows.ndim else each
                for each in self
            )
        )

    def joined(self, members: NDArray[np.bool_]) -> "Tally":
        """With a group for each row of `members`, which says which groups it joins."""
        return Tally(*(np.einsum("kg,...gt->...kt", members, each) for each in self))

    def of_tags(self, tags: Integers) -> "Tally":
        return Tally(*(each[..., tags] for each in self))
