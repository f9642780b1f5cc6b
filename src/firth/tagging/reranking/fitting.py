"""Fit the tables on held-out documents' candidates, and drop the sources that don't help."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import block_diag, cho_factor, cho_solve

from firth.arrays.dense import Doubles
from firth.arrays.ragged import Integers
from firth.runtime.blas import one_blas_thread
from firth.runtime.parallel import Executor
from firth.runtime.workspace import release_freed_memory
from firth.tagging.calibration import sigmoid
from firth.tagging.reranking.additive import Additive, stacked
from firth.tagging.reranking.centroids import Centroids
from firth.tagging.reranking.examples import Examples
from firth.tagging.reranking.kernels import interpolate
from firth.tagging.reranking.newton import add_gradient, add_hessian
from firth.tagging.reranking.source import Inputs, Term
from firth.tagging.reranking.stage import (
    BASE_TERMS,
    SOURCES,
    scales_of,
    supported,
    without_neighbours,
)

# These were tuned on parts of the train splits of tibsid, mathse, cooking and banking.
KNOTS = 7
"""A table has this many rows and columns."""
RIDGE, SMOOTHNESS = 0.5, 8.0
"""Penalties on a table's values, and on the differences between neighbouring ones."""
LEAST_GAIN = 0.006
"""A source stays if, without it, the loss rises this much on documents kept from the tables."""
_LEAST_NATS = 2.0  # chosen by hand: where the loss is near 0, any share of it means nothing
MIX_DEVIATION = 2.0
"""How far a corpus is expected to move each slope of an encoder's fixed mix."""
# The right candidates that it takes to choose among the sources, and to learn an encoder's mix.
_RIGHT_TO_CHOOSE, _RIGHT_TO_MIX = 500, 100
# An unlikely wrong candidate is drawn with a chance of this many times its score, and weighs more.
_SAMPLING, _LEAST_CHANCE = 15, 0.05
_PARTS = 3
_HESSIAN_CASES = 12_000  # a rough Hessian only makes the steps a little less direct
_DAMPING = 5e-4  # outweighs what float32 rounds off, so that the Hessian stays positive definite

# An encoder's fixed mix: what each input adds as it goes from 0 to 1, and a constant. The first
# logit's is negative, since the tables add to that logit. These were fitted on the train splits of
# banking, cooking, arxiv and mathse together, for taggers of 0 to 160 documents.
_WITH_EXAMPLES = (
    {"logit": -9.3, "cosine": 2.1, "cosine_lead": 4.3, "name_cosine": 1.6, "example_vote": 3.5},
    1.5,
)
_WITHOUT_EXAMPLES = {"logit": -9.5, "cosine": 2.4, "cosine_lead": 5.9}, 1.9
ENCODER_KINDS = Centroids.KIND, Examples.KIND


class Cases(NamedTuple):
    """Candidates, with the first stage's logits."""

    inputs: Inputs
    logits: Doubles
    right: NDArray[np.bool_]
    weights: Doubles
    documents: Integers
    """Each one's document, by a number that all its forms share."""
    tags: Integers
    rewritten: bool = False
    """Whether all of the documents were put into another form than their own."""

    @classmethod
    def joined(cls, parts: Sequence["Cases"]) -> "Cases":
        inputs = {
            name: np.concatenate([part.inputs[name] for part in parts]) for name in parts[0].inputs
        }
        arrays = zip(*(part[1:-1] for part in parts), strict=True)
        return cls(inputs, *map(np.concatenate, arrays))  # type: ignore[arg-type]

    def where(self, kept: NDArray[np.bool_]) -> "Cases":
        places = np.flatnonzero(kept)
        inputs = {name: values.take(places) for name, values in self.inputs.items()}
        arrays: Any = (each.take(places) for each in self[1:-1])
        return Cases(inputs, *arrays)._replace(rewritten=self.rewritten)

    def sampled(self, seed: int) -> "Cases":
        """With fewer of the unlikely wrong ones, which weigh more for it."""
        chances = np.where(self.right, 1, (_SAMPLING * sigmoid(self.logits)).clip(_LEAST_CHANCE, 1))
        drawn = np.random.default_rng(seed).random(len(chances)) < chances
        return self._replace(weights=self.weights / chances).where(drawn)

    def in_part(self, part: int) -> NDArray[np.bool_]:
        return np.asarray(self.documents % _PARTS == part)

    def loss(self, model: Additive | None) -> float:
        logits = self.logits + (model(self.inputs) if model else 0)
        return float((self.weights * (np.logaddexp(0, logits) - self.right * logits)).sum())


class Chosen(NamedTuple):
    kinds: list[str]
    tables: Additive
    spare: Additive | None = None


def fit_stage(parts: list[Cases], kinds: list[str], seed: int, executor: Executor) -> Chosen | None:
    """The sources that help and their tables; None if the first stage does as well alone.

    An encoder's sources always stay, since the user asked for them. They may get no weight.
    """
    right = sum(int(part.right.sum()) for part in parts)
    required = [kind for kind in kinds if kind in ENCODER_KINDS]
    if right < (_RIGHT_TO_MIX if required else _RIGHT_TO_CHOOSE):
        return Chosen(required, prior_tables(required)) if required else None
    cases = Cases.joined(parts)
    parts.clear()
    release_freed_memory()
    check, cases = cases.where(cases.in_part(0)), cases.sampled(seed)
    with one_blas_thread():
        if right < _RIGHT_TO_CHOOSE:
            return Chosen(required, fit_tables(cases, required, None, 6))
        kinds, model, loss = _chosen(
            cases.where(~cases.in_part(0)), check, kinds, required, executor
        )
        if not required and not _beats(loss, check.loss(None)):
            return None
        # A model with an encoder falls back on its fixed mix, and needs no spare tables.
        fewer = without_neighbours(kinds)
        wanted = [kinds] if required or fewer == kinds else [kinds, fewer]
        refit = partial(fit_tables, cases, start=model, steps=2)
        return Chosen(kinds, *executor.run(refit, wanted))


def cross_fitted(
    cases: Cases, kinds: list[str], model: Additive, seed: int, executor: Executor
) -> Doubles:
    """Each candidate's logit by tables that did not see its document.

    One of Newton's steps on the other documents takes `model` very near to such tables.
    """
    if cases.right.sum() < _RIGHT_TO_MIX:  # the mix is the fixed one
        return cases.logits + model(cases.inputs)
    logits, sample = cases.logits.copy(), cases.sampled(seed)

    def added(part: int) -> Doubles:
        tables = fit_tables(sample.where(~sample.in_part(part)), kinds, model, 1)
        return tables(cases.where(cases.in_part(part)).inputs)

    with one_blas_thread():
        for part, found in enumerate(executor.run(added, range(_PARTS))):
            logits[cases.in_part(part)] += found
    return logits


def _chosen(
    learn: Cases, check: Cases, kinds: list[str], required: list[str], executor: Executor
) -> tuple[list[str], Additive, float]:
    """Drop the source that is missed least, until each one is missed. Also gives the loss."""

    def judged(start: Additive, kinds: list[str]) -> tuple[Additive, float]:
        model = fit_tables(learn, kinds, start, 2)
        return model, check.loss(model)

    model = executor.call(partial(fit_tables, learn, kinds, None, 4))
    loss = check.loss(model)
    while kinds != required:
        optional = [kind for kind in kinds if kind not in required]
        fewer = [[kind for kind in kinds if kind != dropped] for dropped in optional]
        fewer = [each for each in fewer if supported(each) == each]
        found = executor.run(partial(judged, model), fewer)
        best = int(np.argmin([each for _, each in found]))
        if _beats(loss, found[best][1]):
            break
        kinds, (model, loss) = fewer[best], found[best]
    return kinds, model, loss


def _beats(loss: float, other: float) -> bool:
    return other - loss > max(LEAST_GAIN * loss, _LEAST_NATS)


def fit_tables(cases: Cases, kinds: list[str], start: Additive | None, steps: int) -> Additive:
    """Penalised logistic regression by Newton's method, on top of the first stage's logits."""
    scales, terms, prior = prior_tables(kinds)
    (inputs, pairs), shape = stacked(terms, cases.inputs), prior.shape
    penalty = _loosened(_penalty(len(terms)), _mix_directions(terms, kinds))
    found: Doubles = start.only(scales).tables if start else prior

    def objective(tables: Doubles) -> tuple[float, Doubles]:
        """Its value, and the logits."""
        logits, flat = cases.logits + interpolate(inputs, pairs, tables), (tables - prior).ravel()
        losses = cases.weights * (np.logaddexp(0, logits) - cases.right * logits)
        return float(losses.sum() + flat @ penalty @ flat / 2), logits

    loss, logits = objective(found)
    for _ in range(steps):
        chances, gradient = sigmoid(logits), penalty @ (found - prior).ravel()
        add_gradient(inputs, pairs, KNOTS, cases.weights * (chances - cases.right), gradient)
        factor = _factored(inputs, pairs, cases.weights * chances * (1 - chances), penalty)
        step = cho_solve(factor, gradient.astype(np.float32), check_finite=False).reshape(shape)
        while (after := objective(found - step))[0] > loss and np.abs(step).max() > 1e-6:
            step /= 2
        found, (loss, logits) = found - step, after
    return Additive(scales, terms, found)


def _factored(inputs: Doubles, pairs: Integers, variances: Doubles, penalty: Doubles) -> Any:
    """Cholesky's factor of the Hessian. A case of little variance stands in for several such."""
    least = max(variances.sum() / _HESSIAN_CASES, 1e-9)
    is_small = variances < least
    drawn = np.diff(np.floor(np.cumsum(variances * is_small) / least), prepend=0) > 0
    used, hessian = np.flatnonzero(drawn | ~is_small), penalty.astype(np.float32)
    add_hessian(inputs.take(used, axis=1), pairs, KNOTS, variances[used].clip(least), hessian)
    hessian[np.diag_indices_from(hessian)] *= 1 + _DAMPING
    # LAPACK reads the lower half of the transpose, which needs no copy.
    return cho_factor(hessian.T, lower=True, overwrite_a=True, check_finite=False)


def _penalty(terms: int) -> Doubles:
    steps, same = np.diff(np.eye(KNOTS), axis=0), np.eye(KNOTS)
    rough = np.kron(steps.T @ steps, same) + np.kron(same, steps.T @ steps)
    return np.asarray(block_diag(*[RIDGE * np.eye(KNOTS**2) + SMOOTHNESS * rough] * terms))


def _loosened(penalty: Doubles, directions: Doubles) -> Doubles:
    """With `MIX_DEVIATION`² more variance along each direction, by Woodbury's identity."""
    if not directions.any():
        return penalty
    pulled = directions @ penalty
    inner = np.eye(len(directions)) / MIX_DEVIATION**2 + pulled @ directions.T
    return np.asarray(penalty - pulled.T @ np.linalg.solve(inner, pulled))


def prior_tables(kinds: list[str]) -> Additive:
    """Before any fitting. With an encoder they are a fixed mix, and otherwise they are 0."""
    scales = scales_of(kinds)
    terms = BASE_TERMS + [term for kind in kinds for term in SOURCES[kind].TERMS]
    terms = [term for term in terms if {*term} <= {*scales}]
    scales = {name: scale for name, scale in scales.items() if any(name in term for term in terms)}
    (slopes, constant), tables = _mix(kinds), np.zeros((len(terms), KNOTS, KNOTS))
    for name, slope in slopes.items():
        tables += slope * _ramp(terms, name)
    tables[0] += constant
    return Additive(scales, terms, tables)


def _mix_directions(terms: list[Term], kinds: list[str]) -> Doubles:
    """Rows of flattened tables, along which the mix's own slopes and its constant change."""
    slopes, level = _mix(kinds)[0], np.zeros((len(terms), KNOTS, KNOTS))
    level[0] = bool(slopes)
    return np.array([level, *(_ramp(terms, name) for name in slopes)]).reshape(1 + len(slopes), -1)


def _mix(kinds: list[str]) -> tuple[dict[str, float], float]:
    if Centroids.KIND not in kinds:
        return {}, 0
    return _WITH_EXAMPLES if Examples.KIND in kinds else _WITHOUT_EXAMPLES


def _ramp(terms: list[Term], name: str) -> Doubles:
    """Tables whose sum is this input."""
    tables, rise = np.zeros((len(terms), KNOTS, KNOTS)), np.linspace(0, 1, KNOTS)
    at = next(at for at, term in enumerate(terms) if name in term)
    tables[at] = rise[:, None] if terms[at][0] == name else rise
    return tables
