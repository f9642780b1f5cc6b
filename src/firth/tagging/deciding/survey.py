"""What deciding needs to know of a whole file, in memory that doesn't grow with it."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from firth.ragged import Ragged
from firth.splitmix import splitmix64
from firth.storage.workspace import SpilledArray, SpillFile
from firth.tagging.options import SHOWN
from firth.tagging.predictions import NO_WORDS, TOO_LONG, Predictions

SAMPLE = 20_000
_ROOM = 10_000_000  # bytes of predictions that wait in memory; the rest wait on disk


class Survey:
    """A random sample of the rows' predictions, and how many rows hold each of a model's words."""

    def __init__(self, words: int) -> None:
        self.rows = self.too_long = 0
        """Those whose scores count, and those that are far longer than the training documents."""
        self.word_rows = np.zeros(words, np.int64)
        self._parts, self._lots = [Predictions.blank(0)], [np.zeros(0, np.uint64)]
        self._held = 0

    def add(self, rows: Predictions) -> None:
        self.too_long += int((rows.familiarity == TOO_LONG).sum())
        rows = rows.take(np.flatnonzero(~np.isin(rows.familiarity, (NO_WORDS, TOO_LONG))))
        np.add.at(self.word_rows, rows.words.values, 1)
        # A row's lot follows from its number, so the sample is the same however the file is cut.
        self._lots.append(splitmix64(self.rows + np.arange(rows.height, dtype=np.uint64)))
        self._parts.append(rows)
        self.rows, self._held = self.rows + rows.height, self._held + rows.height
        if self._held > 2 * SAMPLE:
            self.sample()

    def sample(self) -> Predictions:
        lots = np.concatenate(self._lots)
        kept = np.sort(np.argsort(lots)[:SAMPLE])
        self._parts, self._lots = [Predictions.joined(self._parts).take(kept)], [lots[kept]]
        self._held = len(kept)
        return self._parts[0]


class ScoredFile:
    """A file's predictions, which wait until its survey is complete."""

    def __init__(self, words: int) -> None:
        self.survey = Survey(words)
        self._file = SpillFile(_ROOM, Path(tempfile.gettempdir()), "Set TMPDIR to another folder.")
        self._parts: list[list[SpilledArray]] = []

    def add(self, rows: Predictions, *others: NDArray[Any]) -> None:
        """`others` are flat arrays to give back with the rows."""
        self.survey.add(rows)
        arrays = [*(each.ravel() for each in rows[:4]), *rows.words, *others]
        self._parts.append(list(map(self._file.keep, arrays)))

    def __iter__(self) -> Iterator[tuple[Predictions, list[NDArray[Any]]]]:
        for part in self._parts:
            tags, logits, familiarity, nearness, starts, words, *others = (a.get() for a in part)
            ranked = tags.reshape(-1, SHOWN), logits.reshape(-1, SHOWN)
            yield Predictions(*ranked, familiarity, nearness, Ragged(starts, words)), others
