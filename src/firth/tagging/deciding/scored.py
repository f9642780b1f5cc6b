"""A file's predictions and a random sample of them, in memory that doesn't grow with the file."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from firth.arrays.ragged import Ragged
from firth.arrays.splitmix import splitmix64
from firth.runtime.workspace import SpilledArray, SpillFile
from firth.tagging.options import SHOWN
from firth.tagging.predictions import NO_WORDS, TOO_LONG, Predictions

SAMPLE = 20_000
_ROOM = 10_000_000  # bytes of predictions that wait in memory; the rest wait on disk


class ScoredFile:
    """Iterating gives back what was added."""

    def __init__(self) -> None:
        self.rows = self.too_long = 0
        """Those whose scores count, and those that are far longer than the training documents."""
        self._file = SpillFile(_ROOM, Path(tempfile.gettempdir()), "Set TMPDIR to another folder.")
        self._parts: list[list[SpilledArray]] = []
        self._drawn, self._lots = [Predictions.blank(0)], np.zeros(0, np.uint64)

    def add(self, rows: Predictions, *others: NDArray[Any]) -> None:
        """`others` are flat arrays to give back with the rows."""
        tags, logits, familiarity, nearness, words = rows
        arrays: list[NDArray[Any]] = [tags.ravel(), logits.ravel(), familiarity, nearness]
        self._parts.append(list(map(self._file.keep, [*arrays, *words, *others])))
        self.too_long += int((familiarity == TOO_LONG).sum())
        self._draw(rows.take(np.flatnonzero(~np.isin(familiarity, (NO_WORDS, TOO_LONG)))))

    def __iter__(self) -> Iterator[tuple[Predictions, list[NDArray[Any]]]]:
        for part in self._parts:
            tags, logits, familiarity, nearness, starts, words, *others = (a.get() for a in part)
            ranked = tags.reshape(-1, SHOWN), logits.reshape(-1, SHOWN)
            yield Predictions(*ranked, familiarity, nearness, Ragged(starts, words)), others

    def sample(self) -> Predictions:
        """The rows with the lowest lots."""
        if len(self._drawn) > 1:  # rows have been added since
            kept = np.sort(np.argsort(self._lots)[:SAMPLE])
            self._drawn, self._lots = [Predictions.joined(self._drawn).take(kept)], self._lots[kept]
        return self._drawn[0]

    def _draw(self, rows: Predictions) -> None:
        """A row's lot follows from its number, so batches don't change the sample."""
        lots = splitmix64(self.rows + np.arange(rows.height, dtype=np.uint64))
        self._drawn.append(rows)
        self._lots, self.rows = np.append(self._lots, lots), self.rows + rows.height
        if len(self._lots) > 2 * SAMPLE:
            self.sample()
