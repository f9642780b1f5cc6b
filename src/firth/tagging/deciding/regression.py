"""Find the likeliest parameters of a small model, each of which has a normal prior."""

from collections.abc import Callable

import numpy as np

from firth.arrays.dense import Doubles
from firth.runtime.blas import one_blas_thread

Loss = Callable[[Doubles], tuple[float, Doubles]]
"""The negative log-likelihood of some parameters, and its gradient."""


def posterior_mode(
    loss: Loss, means: Doubles, deviations: Doubles, signed: slice = slice(0)
) -> Doubles:
    """The parameters at `signed` keep the signs of their means."""
    from scipy.optimize import Bounds, minimize  # suggesting does without SciPy

    def objective(standard: Doubles) -> tuple[float, Doubles]:
        value, gradient = loss(means + deviations * standard)
        return value + float(standard @ standard) / 2, gradient * deviations + standard

    low, high = np.full(len(means), -np.inf), np.full(len(means), np.inf)
    zero = -means[signed] / deviations[signed]
    low[signed], high[signed] = np.where(zero < 0, zero, -np.inf), np.where(zero > 0, zero, np.inf)
    with one_blas_thread():
        found = minimize(objective, np.zeros(len(means)), jac=True, bounds=Bounds(low, high))
    return np.asarray(means + deviations * found.x)
