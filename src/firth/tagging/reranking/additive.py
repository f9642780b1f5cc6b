"""A generalised additive model with pairs (Lou and others, 2013), as tables to interpolate in."""

from collections.abc import Container
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from firth.arrays.dense import Doubles
from firth.runtime import twins
from firth.storage import Stored, pack_strings
from firth.tagging.reranking.source import Inputs, Scales, Term


class Additive(NamedTuple):
    scales: Scales
    terms: list[Term]
    tables: Doubles
    """Terms × knots × knots. The knots are spread evenly from 0 to 1."""

    def scaled(self, inputs: Inputs) -> Inputs:
        """Those that it uses, each from 0 to 1."""
        names = [name for name in inputs if name in self.scales]
        low, high = np.array([self.scales[name] for name in names], np.float64).T[:, :, None]
        values = np.array([inputs[name] for name in names], np.float64)
        values -= low
        values /= high - low
        return dict(zip(names, values.clip(0, 1, values), strict=True))

    def only(self, inputs: Container[str]) -> "Additive":
        """Without the tables of any other inputs."""
        kept = [at for at, (a, b) in enumerate(self.terms) if a in inputs and b in inputs]
        scales = {name: scale for name, scale in self.scales.items() if name in inputs}
        return Additive(scales, [self.terms[at] for at in kept], self.tables[kept])

    def __call__(self, inputs: Inputs) -> Doubles:
        """What all terms add to each candidate's logit, from inputs that have been `scaled`."""
        interpolate = plain_interpolate
        if twins.worth_a_kernel(len(inputs["logit"])):
            from firth.tagging.reranking.kernels import interpolate
        return interpolate(*stacked(self.terms, inputs), self.tables)

    def contents(self, key: str) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        return {"terms": list(map(" × ".join, self.terms))}, {
            f"{key}.inputs": pack_strings(self.scales),
            f"{key}.scales": np.array(list(self.scales.values()), np.float64),
            f"{key}.tables": self.tables,
        }

    @classmethod
    def restore(cls, stored: Stored, key: str) -> Self:
        names = stored.strings(f"{key}.inputs")
        ends = stored.tensor(f"{key}.scales", np.float64, len(names), 2)
        scales = {name: (low, high) for name, (low, high) in zip(names, ends.tolist(), strict=True)}
        pairs = (term.split(" × ") for term in stored.settings[key]["terms"])
        terms = [(first, second) for first, second in pairs]
        tables = stored.tensor(f"{key}.tables", np.float64, len(terms), None, None)
        are_square = len(terms) > 0 and tables.shape[1] == tables.shape[2] > 1
        have_scales = all(name in scales for term in terms for name in term)
        in_range = np.abs(np.append(tables, ends)).max() < 100 and (np.diff(ends) > 1e-6).all()
        stored.require(are_square and have_scales and in_range, "its tables don't fit together")
        return cls(scales, terms, tables)


def stacked(terms: list[Term], inputs: Inputs) -> tuple[Doubles, NDArray[np.intp]]:
    """Inputs × candidates, and each term's two rows there."""
    rows = {name: at for at, name in enumerate(inputs)}
    values = np.array(list(inputs.values()), np.float64)
    return values, np.array([(rows[a], rows[b]) for a, b in terms])


def plain_interpolate(inputs: Doubles, pairs: NDArray[np.intp], tables: Doubles) -> Doubles:
    size, flat, (first, second) = tables.shape[1], tables.ravel(), pairs.T
    places = inputs * (size - 1)
    knots = np.minimum(places.astype(np.intp), size - 2)
    # Terms × candidates: the first of the four cells around a point, and how far past it that lies.
    cells = (knots[first] + size * np.arange(len(pairs))[:, None]) * size + knots[second]
    down, across = (places - knots)[pairs.T]
    upper, lower = (flat[at] + (flat[at + 1] - flat[at]) * across for at in (cells, cells + size))
    # Term by term, so that a sum doesn't depend on how many candidates there are.
    return np.asarray(sum(upper + (lower - upper) * down))


def plain_newton_sums(
    inputs: Doubles, pairs: NDArray[np.intp], knots: int, errors: Doubles, variances: Doubles
) -> tuple[Doubles, Doubles]:
    """Xᵀ · errors, and the upper half of Xᵀ · diag(variances) · X.

    X is candidates × cells, such that interpolating is X · tables.
    """
    one_cell = np.eye(len(pairs) * knots**2).reshape(-1, len(pairs), knots, knots)
    x = np.column_stack([plain_interpolate(inputs, pairs, tables) for tables in one_cell])
    return x.T @ errors, np.triu(x.T * variances @ x)
