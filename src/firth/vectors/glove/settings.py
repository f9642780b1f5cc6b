"""What decides a GloVe run, and the schedules of its learning rate."""

from collections.abc import Sequence
from dataclasses import dataclass

SCHEDULES = ("constant", "cyclic", "plateau")

_CYCLE = (1.0, 1.5, 2.0, 1.5, 1.0, 0.5)
_PLATEAU = 0.01


@dataclass(frozen=True, kw_only=True)
class GloveSettings:
    dim: int
    epochs: int
    x_max: float
    alpha: float
    learning_rate: float
    schedule: str
    early_stop: float | None
    patience: int
    seed: int

    def rate_factor(self, losses: Sequence[float]) -> float:
        """What the next epoch's steps are multiplied by.

        It follows from the losses so far, so a checkpoint needs no state for it, and not from
        `epochs`, so a finished run can be lengthened.
        """
        if self.schedule == "cyclic":
            return _CYCLE[len(losses) % len(_CYCLE)]
        if self.schedule == "plateau":
            stalls = _stalls(losses, _PLATEAU)
            return 0.5 ** sum(run > 0 and run % self.patience == 0 for run in stalls)
        return 1.0

    def is_finished(self, losses: Sequence[float]) -> bool:
        stalled = self.early_stop is not None and self.patience in _stalls(losses, self.early_stop)
        return stalled or len(losses) >= self.epochs


def _stalls(losses: Sequence[float], share: float) -> list[int]:
    """After each epoch, how many in a row have not lowered the best loss by `share` of it."""
    runs, best, run = [], float("inf"), 0
    for loss in losses:
        run = 0 if loss < best * (1 - share) else run + 1
        best = min(best, loss)
        runs.append(run)
    return runs
