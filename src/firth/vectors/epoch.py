"""What a training callback is told."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from firth.vectors.model import Vectors


@dataclass(frozen=True)
class Epoch:
    """An epoch of GloVe that has just ended. A callback that returns True stops the training."""

    number: int
    """From 1."""
    loss: float
    learning_rate: float
    vectors: "Callable[[], Vectors]" = field(repr=False)
    """Call it, during the callback, for a copy of GloVe's vectors as they stand."""
