"""What the losses so far say about the next epoch.

Nothing else counts: so a checkpoint needs no state for it, and a finished run can be lengthened.
"""

from collections.abc import Sequence

from firth.vectors.options import VectorOptions

# Chosen by hand: the factors of "cyclic", and the fall in loss below which "plateau" slows down.
_CYCLE, _PLATEAU = (1.0, 1.5, 2.0, 1.5, 1.0, 0.5), 0.01


def rate_factor(options: VectorOptions, losses: Sequence[float]) -> float:
    """What the next epoch's steps are multiplied by."""
    if options.schedule == "cyclic":
        return _CYCLE[len(losses) % len(_CYCLE)]
    if options.schedule == "plateau":
        stalls = _stalls(losses, _PLATEAU)
        return 0.5 ** sum(stall > 0 and stall % options.patience == 0 for stall in stalls)
    return 1.0


def stops_early(options: VectorOptions, losses: Sequence[float]) -> bool:
    share = options.early_stop
    return share is not None and options.patience in _stalls(losses, share)


def _stalls(losses: Sequence[float], share: float) -> list[int]:
    """After each epoch, how many in a row have not lowered the best loss by `share` of it."""
    stalls, best, stall = [], float("inf"), 0
    for loss in losses:
        stall = 0 if loss < best * (1 - share) else stall + 1
        best = min(best, loss)
        stalls.append(stall)
    return stalls
