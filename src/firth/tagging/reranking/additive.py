"""A generalised additive model with pairs (Lou and others, 2013), as tables to interpolate in."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from firth.tagging.calibration import Floats
from firth.tagging.reranking.source import Inputs

KNOTS = 7
"""A table has this many rows and columns, spread evenly from 0 to 1."""

Term = tuple[str, str]


class Design(NamedTuple):
    """Terms × candidates: the first of the four cells around a point, and how far past it lies."""

    cells: NDArray[np.intp]
    down: Floats
    across: Floats

    @classmethod
    def of(cls, terms: list[Term], inputs: Inputs) -> "Design":
        names = {name: at for at, name in enumerate(inputs)}
        places = np.array(list(inputs.values())) * (KNOTS - 1)
        knots = np.minimum(places.astype(np.intp), KNOTS - 2)
        places -= knots
        first, second = ([names[term[side]] for term in terms] for side in (0, 1))
        cells = (knots[first] + KNOTS * np.arange(len(terms))[:, None]) * KNOTS + knots[second]
        return cls(cells, places[first], places[second])


class Additive(NamedTuple):
    terms: list[Term]
    tables: Floats
    """Terms × knots × knots."""

    def __call__(self, inputs: Inputs) -> Floats:
        """What all terms add to each candidate's logit."""
        cells, down, across = Design.of(self.terms, inputs)
        flat = self.tables.ravel()
        steps = np.append(flat[1:] - flat[:-1], 0)
        upper = flat[cells] + steps[cells] * across
        lower = flat[KNOTS:][cells] + steps[KNOTS:][cells] * across
        # Term by term, so that a sum doesn't depend on how many candidates there are.
        return np.asarray(sum(upper + (lower - upper) * down))
