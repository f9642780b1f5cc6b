"""A model's first suggestions for some rows, and the stored table of those for held-out rows."""

from collections.abc import Sequence
from enum import IntEnum
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from firth.arrays.ragged import Integers, Ragged
from firth.storage import ANY_WHOLE, Stored, narrowed
from firth.tagging.options import SHOWN

EMPTY = -50.0
"""The logit of a place in a ranking that no tag fills."""
NO_WORDS, NO_KNOWN_WORD, TOO_LONG = -1.0, -2.0, -3.0
"""What stands for the familiarity of a row whose scores say nothing."""
# An update keeps older rows only to fill the table up to this, as they are from a weaker model.
_ENOUGH_ROWS = 2_000
_FEWEST_GIVEN = 100  # by hand
FEWEST_CHECKED = 100
"""The rows that people must tag before a tagger of themes is judged by them; set by hand."""


class Predictions(NamedTuple):
    """A row for each document, and in the first two a column for each of its best tags."""

    tags: NDArray[np.int32]
    """Columns of the model's tags; -1 where there is none, or it is not known."""
    logits: NDArray[np.float32]
    familiarity: NDArray[np.float32]
    """From 0 to 1, how much of its words training met."""
    nearness: NDArray[np.float32]
    """From 0 to 1, how near the encoder puts it to the training documents; 0 with no encoder."""
    words: Ragged
    """Its distinct words that training met, as places in `Model.word_documents`."""

    @classmethod
    def blank(cls, rows: int) -> Self:
        shape = rows, SHOWN
        zeros = np.zeros((2, rows), np.float32)
        tags, logits = np.full(shape, -1, np.int32), np.full(shape, EMPTY, np.float32)
        return cls(tags, logits, zeros[0], zeros[1], Ragged.empty(rows))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> "Predictions":
        return Predictions(*map(_joined, zip(*parts, strict=True)))

    @property
    def height(self) -> int:
        return len(self.tags)

    def take(self, rows: Integers) -> "Predictions":
        return Predictions(*(_taken(column, rows) for column in self))

    def among(self, truth: Ragged) -> NDArray[np.bool_]:
        """Which suggestions are among their rows' true tags."""
        found = truth.find(Ragged.of_rows(self.tags)).reshape(self.tags.shape)
        return np.asarray((found >= 0) & (self.tags >= 0))


class Origin(IntEnum):
    """How a row came to be tagged."""

    GIVEN = 0
    """It had its tags in the input, or was drawn at random. It stands for the rows to come."""
    PICKED = 1
    """It was picked, as a row to review is. Such rows are harder than most."""
    NEW_TAG = 2
    """It was picked, but only picked rows have its tag. Being new made it hard, so it can stand
    for that tag's rows, though not for how many there are."""
    FOUND = 3
    """`discover` gave it its tag. It shows what the documents are like, but not what is right."""
    BULK = 4
    """A person tagged it unread, with many others. It is learned from, but shows nothing."""


class HeldOutTable(NamedTuple):
    """The predictions for tagged rows, each by a fit that had not seen the row."""

    predictions: Predictions
    truth: Ragged
    """Each row's true tags, as far as the model has them."""
    right: NDArray[np.bool_]
    """Which suggestions are right. This is known even for a row whose tags are not."""
    origins: NDArray[np.uint8]

    @classmethod
    def of(cls, predictions: Predictions, truth: Ragged, origins: NDArray[np.uint8]) -> Self:
        return cls(predictions, truth, predictions.among(truth), origins)

    @classmethod
    def empty(cls) -> Self:
        return cls.of(Predictions.blank(0), Ragged.empty(0), np.zeros(0, np.uint8))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> "HeldOutTable":
        predictions, *others = zip(*parts, strict=True)
        return HeldOutTable(Predictions.joined(predictions), *map(_joined, others))

    @property
    def height(self) -> int:
        return len(self.origins)

    def take(self, rows: Integers) -> "HeldOutTable":
        return HeldOutTable(*(_taken(column, rows) for column in self))

    @property
    def is_representative(self) -> bool:
        """False for a tagger that has learned from little but picked rows."""
        given = np.count_nonzero(self.origins == Origin.GIVEN)
        return bool(given > min(_FEWEST_GIVEN, self.checked / 2))

    @property
    def checked(self) -> int:
        """How many rows a person has read."""
        return int(np.count_nonzero(self._were_read))

    @property
    def _were_read(self) -> NDArray[np.bool_]:
        return ~np.isin(self.origins, (Origin.FOUND, Origin.BULK))

    @property
    def is_unchecked(self) -> bool:
        """Whether its tags are themes of which people have checked too few to go by."""
        return self.checked < FEWEST_CHECKED and Origin.FOUND in self.origins

    def representative(self) -> "HeldOutTable":
        """The rows that people have read, without the picked ones where that leaves enough."""
        kept = (self.origins != Origin.PICKED) | (not self.is_representative)
        return self.take(np.flatnonzero(kept & self._were_read))

    def usual(self) -> "HeldOutTable":
        """The rows that show what the training documents are like, whoever tagged them."""
        found = np.flatnonzero(self.origins == Origin.FOUND)
        return self.take(found) if len(found) else self.representative()

    def followed_by(self, older: "HeldOutTable") -> "HeldOutTable":
        """A row pushes out only older ones of its own origin."""
        both = HeldOutTable.joined([self, older])
        kept = [
            np.flatnonzero(both.origins == origin)[: max(_ENOUGH_ROWS, sum(self.origins == origin))]
            for origin in Origin
        ]
        return both.take(np.concatenate(kept))

    def renumbered(self, tags: Integers, words: Integers) -> "HeldOutTable":
        """With each tag and each word at its place in these arrays."""
        own, columns = self.predictions, np.append(tags, -1).astype(np.int32)
        own = own._replace(tags=columns[own.tags], words=own.words.mapped(words.astype(np.int32)))
        return self._replace(predictions=own, truth=self.truth.mapped(columns))

    def without_words(self) -> "HeldOutTable":
        return self._replace(predictions=self.predictions._replace(words=Ragged.empty(self.height)))

    def tensors(self) -> dict[str, NDArray[Any]]:
        tags, logits, familiarity, nearness, words = self.predictions
        arrays: dict[str, NDArray[Any]] = {
            "tags": tags,
            "logits": logits,
            "familiarity": familiarity,
            "nearness": nearness,
            "word_starts": words.starts,
            "words": narrowed(words.values),
            "truth_starts": self.truth.starts,
            "truth": self.truth.values,
            "right": self.right.astype(np.uint8),
            "origins": self.origins,
        }
        return {f"held_out.{name}": array for name, array in arrays.items()}

    @classmethod
    def restore(cls, stored: Stored, tags: int, words: int) -> Self:
        origins = stored.tensor("held_out.origins", np.uint8, None)
        rows = len(origins)
        places = stored.ragged("held_out.word_starts", "held_out.words", words, ANY_WHOLE)
        truth = stored.ragged("held_out.truth_starts", "held_out.truth", tags)
        own = Predictions(
            stored.tensor("held_out.tags", np.int32, rows, SHOWN),
            stored.tensor("held_out.logits", np.float32, rows, SHOWN),
            stored.tensor("held_out.familiarity", np.float32, rows),
            stored.tensor("held_out.nearness", np.float32, rows),
            places._replace(values=places.values.astype(np.int32)),
        )
        in_range = ((own.tags >= -1) & (own.tags < tags)).all() and (origins < len(Origin)).all()
        stored.require(in_range and rows == truth.height == places.height, "held_out is uneven")
        return cls(own, truth, stored.tensor("held_out.right", np.uint8, rows, SHOWN) > 0, origins)


def _joined(parts: Sequence[Any]) -> Any:
    return Ragged.joined(parts) if isinstance(parts[0], Ragged) else np.concatenate(parts)


def _taken(column: Any, rows: Integers) -> Any:
    return column[rows] if isinstance(column, np.ndarray) else column.take(rows)
