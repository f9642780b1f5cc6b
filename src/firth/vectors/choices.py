"""The values that the arguments of `Vectors` take. `firth --help` loads this."""

from collections.abc import Iterable
from typing import Literal, TypeVar

from firth.errors import check_iterable

Item = TypeVar("Item")

# Each is the name of a module in `training/`.
Method = Literal["blend", "glove", "svd"]
Format = Literal["word2vec", "word2vec-binary", "glove", "projector"]
AnalogyMethod = Literal["3cosadd", "3cosmul"]
# How many of the first words count as known in a test set; gensim's value.
TOP_WORDS = 300_000


def listed(name: str, items: Iterable[Item]) -> Iterable[Item | str]:
    """A lone string is one item, not its letters."""
    return [items] if isinstance(items, str) else check_iterable(name, items)
