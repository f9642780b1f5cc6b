"""Words and their vectors, in memory and in files."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from firth import storage
from firth.arrays.dense import Floats, Longs, unit_rows
from firth.errors import (
    FirthError,
    check_choice,
    check_iterable,
    check_string,
    check_type,
    converted,
    listed,
)
from firth.options import PathLike
from firth.text import Tokenizer, restored_tokenizer, tokenizer_settings
from firth.text.lookup import WordIndex
from firth.vectors import formats
from firth.vectors.choices import Format
from firth.vectors.forms import families
from firth.vectors.letters import Guesser

KIND = "vectors"
# Only the commonest words serve `guess` and `forms`. By hand, to keep a first call to seconds.
_SPELLED_WORDS = 200_000


@dataclass(frozen=True, eq=False)
class Snapshots:
    """Some words' vectors during training: `matrices[frame, word]`, one frame an epoch."""

    words: tuple[str, ...]
    matrices: Floats


class VectorTable:
    """The part of `Vectors` that holds them."""

    def __init__(
        self,
        words: Iterable[str],
        matrix: ArrayLike,
        *,
        counts: ArrayLike | None = None,
        tokenizer: Tokenizer | None = None,
        settings: Mapping[str, Any] | None = None,
        loss: Iterable[float] = (),
        snapshots: Snapshots | None = None,
        resamples: ArrayLike | None = None,
    ) -> None:
        """Each argument is kept as the attribute of its name.

        Args:
            words: Distinct strings, commonest first.
            matrix: A row of finite numbers for each word.
            counts: How often each word occurred.
            tokenizer: What split the corpus into words.
            settings: The options of the training.
            loss: The loss after each epoch.
            snapshots: The vectors that `watch` followed.
            resamples: Further matrices, from the trainings of `bootstrap`. A word that one lacks
                has zeros there.

        Raises:
            FirthError: The words, matrix and counts don't fit together.
        """
        self.words = list(check_iterable("words", words))
        self.matrix = _checked_matrix(self.words, matrix)
        self.counts = None if counts is None else _checked_counts(self.words, counts)
        self.resamples = None if resamples is None else _checked_resamples(self.matrix, resamples)
        self.tokenizer, self.snapshots = tokenizer, snapshots
        if tokenizer is not None:
            check_type("tokenizer", tokenizer, Tokenizer)
        if snapshots is not None:
            check_type("snapshots", snapshots, Snapshots)
        self.settings = converted("settings", settings or {}, dict, "a dict")
        self.loss = converted("loss", loss, lambda values: list(map(float, values)), "numbers")
        self.index = WordIndex(self.words, tokenizer, "has no vector")
        if len(rows := self.index.exact) < len(self.words):
            repeated = next(word for row, word in enumerate(self.words) if rows[word] != row)
            raise FirthError(f"The word {repeated!r} has two vectors. Keep one of them.")

    @classmethod
    def load(cls, path: PathLike, *, format: Format | None = None) -> Self:
        """Return the vectors at `path`: firth's own file, or word2vec's, GloVe's or a `.vec`.

        It may be compressed. Give `format` only if its first lines mislead. A file that is
        missing or damaged raises FirthError. See `save` for an example.
        """
        if format is not None:
            check_choice("format", format, formats.FORMATS)
        if storage.stored_kind(path) is None:
            return cls(*formats.read_vectors(path, format))
        stored = storage.load(path, KIND)
        words, counts, snapshots, resamples = stored.strings("words"), None, None, None
        if "counts" in stored.tensors:
            counts = stored.tensor("counts", np.int64, len(words))
        if "snapshots" in stored.tensors:
            watched = tuple(stored.strings("snapshot_words"))
            frames = stored.tensor("snapshots", np.float32, None, len(watched), None)
            snapshots = Snapshots(watched, frames)
        if "resamples" in stored.tensors:
            resamples = stored.tensor("resamples", np.float16, None, len(words), None)
        with stored.reading():
            rules = stored.settings["tokenizer"]
            return cls(
                words,
                stored.tensor("matrix", np.float32, len(words), None),
                counts=counts,
                tokenizer=None if rules is None else restored_tokenizer(rules),
                settings=stored.settings["training"],
                loss=stored.settings["loss"],
                snapshots=snapshots,
                resamples=resamples,
            )

    def save(self, path: PathLike) -> None:
        """Write firth's own file, which keeps every attribute, at `path`; or raise FirthError.

        >>> from firth import Vectors
        >>> Vectors(["tea"], [[1, 0]]).save("vectors.firth")
        >>> Vectors.load("vectors.firth")
        <Vectors: 1 words, 2 dimensions>
        """
        tensors: dict[str, Any] = {"words": storage.pack_strings(self.words), "matrix": self.matrix}
        if self.counts is not None:
            tensors["counts"] = self.counts
        if self.snapshots is not None:
            tensors["snapshot_words"] = storage.pack_strings(self.snapshots.words)
            tensors["snapshots"] = np.asarray(self.snapshots.matrices, np.float32)
        if self.resamples is not None:
            tensors["resamples"] = self.resamples
        settings = {
            "words": len(self),
            "dim": self.dim,
            "tokenizer": self.tokenizer and tokenizer_settings(self.tokenizer),
            "training": self.settings,
            "loss": self.loss,
        }
        storage.save(path, KIND, settings, tensors)

    def export(self, path: PathLike, *, format: Format = "word2vec") -> None:
        """As `save`, in another tool's `format`. A `path` such as `out.txt.gz` is compressed.

        Raises FirthError if the format can't hold one of the words, such as one with a space.

        >>> import firth, pathlib
        >>> firth.Vectors(["tea"], [[1, 0]]).export("out.txt", format="glove")
        >>> pathlib.Path("out.txt").read_text().split()
        ['tea', '1.0', '0.0']
        """
        formats.write_vectors(path, format, self.words, self.matrix, self.counts)

    @property
    def dim(self) -> int:
        """How many numbers a vector has."""
        return int(self.matrix.shape[1])

    @cached_property
    def unit(self) -> Floats:
        """The vectors at length 1."""
        return _read_only(unit_rows(self.matrix))

    def __len__(self) -> int:
        return len(self.words)

    def __iter__(self) -> Iterator[str]:
        return iter(self.words)

    def __contains__(self, word: object) -> bool:
        return isinstance(word, str) and self.index.find(word) >= 0

    def __getitem__(self, word: str) -> Floats:
        if (row := self.index.find(word)) < 0:
            raise self._refusal(word, "The method `guess` makes a vector from its letters.")
        vector: Floats = self.matrix[row]
        return vector

    def __repr__(self) -> str:
        return f"<Vectors: {len(self):,} words, {self.dim} dimensions>"

    def rows(self, words: Iterable[str]) -> Longs:
        """Return the row in `matrix` of each of `words`, or -1 where it has none.

        >>> from firth import Vectors
        >>> Vectors(["tea", "stone"], [[1], [2]]).rows(["Stone", "chai"]).tolist()
        [1, -1]
        """
        strings = (check_string("A word", word) for word in listed("words", words))
        return np.array(list(map(self.index.token_row, strings)), np.int64)

    def guess(self, word: str) -> Floats:
        """Return the vector of a known `word`, or make one for any other from its letters.

        It is a mean of the known words that are spelled most like it. A word that shares no run of
        letters with any of them gets zeros. The first guess takes about a second.

        >>> from firth import Vectors
        >>> Vectors(["teapot", "stone"], [[1, 0], [0, 1]]).guess("teacup").tolist()
        [1.0, 0.0]
        """
        if (row := self.index.find(word)) >= 0:
            vector: Floats = self.matrix[row]
            return vector
        return self._guesser.guess(word)

    def forms(self, word: str) -> list[str]:
        """Return the other forms of `word`, such as its plural, commonest first.

        They differ from it by endings that many words here take, and are used much as it is. So a
        few words alone show no forms. An unknown word raises FirthError.

        >>> import firth, numpy
        >>> stems = "cat dog hen cow pig owl bee ant elk eel fly ram".split()
        >>> matrix = numpy.tile(numpy.eye(12), (2, 1))
        >>> firth.Vectors(stems + [stem + "s" for stem in stems], matrix).forms("owl")
        ['owls']
        """
        if (row := self.index.find(word)) < 0:
            raise self.index.refusal(word)
        rows = np.flatnonzero(self._families == self._families[row])
        return [self.words[other] for other in rows if other != row]

    @cached_property
    def _guesser(self) -> Guesser:
        return Guesser(self.words[:_SPELLED_WORDS], self.matrix[:_SPELLED_WORDS])

    @cached_property
    def _families(self) -> Longs:
        """For each row, the first of those that hold forms of its word."""
        heads = np.arange(len(self))
        heads[:_SPELLED_WORDS] = families(self.words[:_SPELLED_WORDS], self.unit[:_SPELLED_WORDS])
        return heads

    def _refusal(self, word: str, advice: str) -> FirthError:
        return FirthError(f"{self.index.refusal(word).args[0]} {advice}")


def _read_only(array: Floats) -> Floats:
    """Queries keep a copy at unit length, which a change in place would leave behind."""
    view = array.view()
    view.flags.writeable = False
    return view


def _checked_matrix(words: list[str], matrix: ArrayLike) -> Floats:
    if not words or not all(isinstance(word, str) for word in words):
        raise FirthError("Vectors need at least one word, and every word must be a string.")
    try:
        array = np.ascontiguousarray(matrix, np.float32)
    except (TypeError, ValueError) as error:
        raise FirthError(f"The matrix must be a table of numbers: {error}") from error
    if array.ndim != 2 or len(array) != len(words) or array.size == 0:
        raise FirthError(
            f"The matrix has shape {array.shape}; it needs a row of numbers for each of the "
            f"{len(words):,} words."
        )
    finite = np.isfinite(array).all(axis=1)
    if not finite.all():
        raise FirthError(f"The vector of {words[finite.argmin()]!r} is not finite.")
    return _read_only(array)


def _checked_counts(words: list[str], counts: ArrayLike) -> Longs:
    array = converted("counts", counts, partial(np.asarray, dtype=np.int64), "numbers")
    if array.shape != (len(words),) or array.min() < 0:
        raise FirthError(f"counts needs a number, 0 or more, for each of the {len(words):,} words.")
    return array


def _checked_resamples(matrix: Floats, resamples: ArrayLike) -> NDArray[np.float16]:
    array = converted("resamples", resamples, partial(np.asarray, dtype=np.float16), "numbers")
    if array.shape[1:] != matrix.shape or len(array) < 2 or not np.isfinite(array).all():
        raise FirthError(f"resamples needs two or more finite matrices of shape {matrix.shape}.")
    return array
