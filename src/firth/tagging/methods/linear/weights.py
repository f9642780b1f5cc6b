"""The linear model's weights, features × tags, as whole numbers of small steps."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from firth.features.kind import VALUE_STEPS
from firth.ragged import Sparse, starts_of
from firth.storage import Stored
from firth.tagging.product import Table

WEIGHT_STEPS = 2.0**10


def column_type(tags: int) -> type:
    return np.uint16 if tags <= 2**16 else np.uint32


def weights_table(steps: Sparse, bias: NDArray[np.float32]) -> Table:
    columns: NDArray[Any] = steps.columns.astype(column_type(len(bias)), copy=False)
    return Table(steps._replace(columns=columns), bias, 1 / (WEIGHT_STEPS * VALUE_STEPS))


def weight_tensors(weights: Table) -> dict[str, NDArray[Any]]:
    return {
        "weights.lengths": weights.rows.pattern.lengths.astype(column_type(weights.width + 1)),
        "weights.columns": weights.rows.columns,
        "weights.steps": weights.rows.values,
        "weights.bias": weights.bias,
    }


def restore_weights(stored: Stored, features: int, tags: int) -> Table:
    starts = starts_of(stored.tensor("weights.lengths", column_type(tags + 1), features))
    columns = stored.tensor("weights.columns", column_type(tags), int(starts[-1]))
    stored.require(columns.max(initial=0) < tags, "a weight is for a tag that it lacks")
    steps = stored.tensor("weights.steps", np.int16, len(columns))
    bias = stored.tensor("weights.bias", np.float32, tags)
    return weights_table(Sparse(starts, columns, steps), bias)
