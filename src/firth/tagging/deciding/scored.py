"""A file's predictions and a random sample of them, in memory that doesn't grow with the file."""

import pickle
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from firth.arrays.splitmix import splitmix64
from firth.options import PathLike
from firth.runtime.parallel import Kept
from firth.runtime.workspace import SpillFile, Workspace
from firth.tagging.predictions import NO_WORDS, TOO_LONG, Predictions

SAMPLE = 20_000
_MOST_PIECES = 1000  # of the sample, before they are joined
_ROOM = 10_000_000  # bytes of predictions that wait in memory; the rest wait on disk

Scores = tuple[Predictions, list[NDArray[Any]]]
"""Some rows' predictions, and any arrays that go with them."""


class ScoredFile:
    """Iterating gives back what was added."""

    def __init__(self, tmp: PathLike | None = None) -> None:
        self.rows = self.too_long = 0
        """Those whose scores count, and those that are far longer than the training documents."""
        advice = "Name another folder with --tmp." if tmp else "Set TMPDIR to another folder."
        folder = Workspace.of(tmp=tmp).folder if tmp else Path(tempfile.gettempdir())
        self._file = SpillFile(_ROOM, folder, advice)
        self.runs: list[tuple[Kept[Scores], int]] = []
        """What was added, each with its number of rows."""
        self._drawn, self._lots = [Predictions.blank(0)], np.zeros(0, np.uint64)
        self._last_lot = np.uint64(2**64 - 1)

    def add(self, rows: Predictions, *others: NDArray[Any]) -> None:
        self.add_kept(Kept((rows, list(others))))

    def add_kept(self, scores: Kept[Scores]) -> None:
        rows, _ = scores.get()
        self.runs.append(
            (scores if scores.is_on_disk else _Spilled(self._file, scores), rows.height)
        )
        self.too_long += int((rows.familiarity == TOO_LONG).sum())
        self._draw(rows, np.flatnonzero(~np.isin(rows.familiarity, (NO_WORDS, TOO_LONG))))

    def __iter__(self) -> Iterator[Scores]:
        return (scores.get() for scores, _ in self.runs)

    def sample(self) -> Predictions:
        """The rows with the lowest lots."""
        if len(self._drawn) > 1:  # rows have been added since
            kept = np.sort(np.argsort(self._lots)[:SAMPLE])
            self._drawn, self._lots = [Predictions.joined(self._drawn).take(kept)], self._lots[kept]
            if len(kept) == SAMPLE:
                self._last_lot = self._lots.max()
        return self._drawn[0]

    def _draw(self, rows: Predictions, counted: NDArray[np.int64]) -> None:
        """A row's lot follows from its number, so batches don't change the sample."""
        lots = splitmix64(self.rows + np.arange(len(counted), dtype=np.uint64))
        self.rows += len(counted)
        if (is_low := lots <= self._last_lot).any():
            self._drawn.append(rows.take(counted[is_low]))
            self._lots = np.append(self._lots, lots[is_low])
        if len(self._lots) > 2 * SAMPLE or len(self._drawn) > _MOST_PIECES:
            self.sample()


class _Spilled(Kept[Scores]):
    def __init__(self, file: SpillFile, scores: Kept[Scores]) -> None:
        self._bytes = file.keep(np.frombuffer(pickle.dumps(scores.get(), 5), np.uint8))

    def get(self) -> Scores:
        return pickle.loads(self._bytes.get().tobytes())  # type: ignore[no-any-return]
