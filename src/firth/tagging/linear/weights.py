"""The linear model's weights, features × tags, as whole numbers of small steps."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from firth.arrays.ragged import Sparse
from firth.features.kind import VALUE_STEPS
from firth.features.product import Table
from firth.storage import Stored

WEIGHT_STEPS = 2.0**10
_UNIT = 1 / (WEIGHT_STEPS * VALUE_STEPS)


def weights_table(steps: Sparse, bias: NDArray[np.float32]) -> Table:
    return replace(Table.of(steps, len(bias), _UNIT), bias=bias)


def weight_tensors(weights: Table) -> dict[str, NDArray[Any]]:
    return weights.tensors("weights") | {"weights.bias": weights.bias}


def restore_weights(stored: Stored, features: int, tags: int) -> Table:
    steps = Table.restore(stored, "weights", features, tags, _UNIT, signed=True).rows
    return weights_table(steps, stored.tensor("weights.bias", np.float32, tags))
