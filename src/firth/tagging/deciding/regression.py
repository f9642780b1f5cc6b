"""Find the likeliest parameters of a small model, each of which has a normal prior."""

from collections.abc import Callable

import numpy as np
from threadpoolctl import threadpool_limits

from firth.tagging.calibration import Floats

Loss = Callable[[Floats], tuple[float, Floats]]
"""The negative log-likelihood of some parameters, and its gradient."""


def posterior_mode(loss: Loss, means: Floats, deviations: Floats) -> Floats:
    from scipy.optimize import minimize  # suggesting does without SciPy

    def objective(standard: Floats) -> tuple[float, Floats]:
        value, gradient = loss(means + deviations * standard)
        return value + float(standard @ standard) / 2, gradient * deviations + standard

    with threadpool_limits(1):  # so that no result depends on the threads
        found = minimize(objective, np.zeros(len(means)), jac=True, method="L-BFGS-B")
    return np.asarray(means + deviations * found.x)
