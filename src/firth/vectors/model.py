"""The `Vectors` class. `table` holds them; `queries` and `intervals` have what can be asked."""

from typing import TYPE_CHECKING, Self

from firth.options import keywords
from firth.vectors.intervals import VectorIntervals
from firth.vectors.options import VectorOptions

if TYPE_CHECKING:
    from firth.corpus import Documents
    from firth.counts import Counts


class Vectors(VectorIntervals):
    """One vector for each word: `matrix[i]` belongs to `words[i]`, commonest word first.

    Make them with `train` or `load`, or from your own words and matrix. Wherever a word is asked
    for, its exact spelling wins, then the tokeniser's; failing that, letter case is ignored.

    >>> vectors = Vectors(["tea", "stone"], [[1, 0], [0, 2]])
    >>> len(vectors), "Tea" in vectors, vectors["stone"].tolist()
    (2, True, [0.0, 2.0])
    """

    @classmethod
    @keywords(VectorOptions)
    def train(cls, documents: "Documents | Counts", options: VectorOptions) -> Self:
        """Learn vectors from which words stand near each other.

        Args:
            documents: Anything that `firth.read` takes, or `Counts` or their folder.
            {options}

        Returns:
            The vectors. Their `settings` record the value that each option had.

        Raises:
            FirthError: An option or the input is not valid, memory is short, or training diverges.

        Example:
            >>> vectors = Vectors.train(["hot tea", "hot coffee", "cold stone"] * 9, method="svd")
            >>> vectors.similar("tea", k=1)[0].word
            'coffee'
        """
        from firth.vectors.training.train import train  # It loads Numba, which queries do without.

        return train(cls, documents, options)
