"""Pooling makes one vector of a window's token states. Here it says what each token adds to it."""

from collections.abc import Callable

import numpy as np

from firth.arrays.dense import Floats


def _mean(states: Floats, skipped: int) -> Floats:
    return states / np.float32(len(states))


def _weighted_mean(states: Floats, skipped: int) -> Floats:
    positions = np.arange(skipped + 1, skipped + len(states) + 1, dtype=np.float32)
    return np.asarray(states * (positions / positions.sum())[:, None])


def _max(states: Floats, skipped: int) -> Floats:
    return np.asarray(states * (np.arange(len(states))[:, None] == states.argmax(axis=0)))


def _first(states: Floats, skipped: int) -> Floats:
    return np.concatenate([states[:1], np.zeros_like(states[1:])])


def _last(states: Floats, skipped: int) -> Floats:
    return np.concatenate([np.zeros_like(states[:-1]), states[-1:]])


POOLINGS: dict[str, Callable[[Floats, int], Floats]] = {
    "mean": _mean,
    "weightedmean": _weighted_mean,
    "max": _max,
    "cls": _first,
    "lasttoken": _last,
}
"""By sentence-transformers' names. Each takes the states that are pooled, and how many before
them are not, and returns a row for each. The rows add up to the pooled vector."""

ONE_TOKEN = {"cls", "lasttoken"}
"""The poolings that take one token's state, and so do not tell what the others add."""
