"""A generalised additive model with pairs (Lou and others, 2013), as tables to interpolate in."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from firth.runtime import twins
from firth.tagging.calibration import Floats
from firth.tagging.reranking.source import Inputs

KNOTS = 7
"""A table has this many rows and columns, spread evenly from 0 to 1."""

Term = tuple[str, str]


class Additive(NamedTuple):
    terms: list[Term]
    tables: Floats
    """Terms × knots × knots."""

    def __call__(self, inputs: Inputs) -> Floats:
        """What all terms add to each candidate's logit."""
        interpolate = plain_interpolate
        if twins.worth_a_kernel(len(inputs["logit"])):
            from firth.tagging.reranking.kernels import interpolate
        return interpolate(*stacked(self.terms, inputs), self.tables)


def stacked(terms: list[Term], inputs: Inputs) -> tuple[Floats, NDArray[np.intp]]:
    """Inputs × candidates, and each term's two rows there."""
    rows = {name: at for at, name in enumerate(inputs)}
    values = np.array(list(inputs.values()), np.float64)
    return values, np.array([(rows[a], rows[b]) for a, b in terms])


def cells_of(inputs: Floats, pairs: NDArray[np.intp]) -> tuple[NDArray[np.intp], Floats, Floats]:
    """Terms × candidates: the first of the four cells around a point, and how far down and
    across from it the point lies."""
    places, (first, second) = inputs * (KNOTS - 1), pairs.T
    knots = np.minimum(places.astype(np.intp), KNOTS - 2)
    places -= knots
    cells = (knots[first] + KNOTS * np.arange(len(pairs))[:, None]) * KNOTS + knots[second]
    return cells, places[first], places[second]


def plain_interpolate(inputs: Floats, pairs: NDArray[np.intp], tables: Floats) -> Floats:
    (cells, down, across), flat = cells_of(inputs, pairs), tables.ravel()
    upper, lower = (flat[at] + (flat[at + 1] - flat[at]) * across for at in (cells, cells + KNOTS))
    # Term by term, so that a sum doesn't depend on how many candidates there are.
    return np.asarray(sum(upper + (lower - upper) * down))


def plain_newton_sums(
    inputs: Floats, pairs: NDArray[np.intp], errors: Floats, variances: Floats
) -> tuple[Floats, Floats]:
    """Xᵀ · errors, and the upper half of Xᵀ · diag(variances) · X.

    X is candidates × cells, such that interpolating is X · tables.
    """
    one_cell = np.eye(len(pairs) * KNOTS**2).reshape(-1, len(pairs), KNOTS, KNOTS)
    x = np.column_stack([plain_interpolate(inputs, pairs, tables) for tables in one_cell])
    return x.T @ errors, np.triu(x.T * variances @ x)
