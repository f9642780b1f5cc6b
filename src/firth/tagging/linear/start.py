"""Where the weights start: an earlier model's, or else each tag's own name."""

from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from scipy.sparse import coo_array

from firth.tagging.linear.features import Family, find, sightings
from firth.tagging.linear.matrix import Matrix
from firth.tagging.linear.passages import Passages
from firth.tagging.linear.solver import Start
from firth.tagging.linear.weights import WEIGHT_STEPS
from firth.tagging.method import TagSet
from firth.text import Tokenizer

if TYPE_CHECKING:
    from firth.tagging.linear.model import LinearMethod

NAME_WEIGHT = 1.0


def start_of(
    matrix: Matrix,
    tags: TagSet,
    tokenizer: Tokenizer,
    earlier: "LinearMethod | None",
    new_rows: int,
) -> Start:
    # Most documents lack any one tag, and a bias of -1 puts them on the margin from the first.
    bias, novelty = np.full(len(tags.names), -1, np.float32), np.ones(len(tags.names))
    weights = _name_weights(matrix, tags.names, tokenizer)
    if earlier is None:
        return Start(weights.tocsc(), bias, novelty, np.zeros(0, np.intp))
    columns, old = tags.columns_of(earlier.tags.names), earlier.weights
    bias[columns] = old.bias
    novelty[columns] = 1 - earlier.tags.counts / tags.counts[columns]
    weights.data[np.isin(weights.col, columns)] = 0
    rows = np.append(
        find(matrix.keys, earlier.space.keys), np.arange(len(matrix.keys), matrix.width)
    )
    cells = (
        np.repeat(matrix.numbers[rows].astype(np.int32), np.diff(old.starts)),
        columns[old.columns],
    )
    kept = coo_array((old.steps / np.float32(WEIGHT_STEPS), cells), shape=weights.shape)
    recalled = new_rows + np.arange(earlier.memory.bags.size)
    return Start((kept.tocsc() + weights.tocsc()).tocsc(), bias, novelty, recalled)


def _name_weights(matrix: Matrix, names: list[str], tokenizer: Tokenizer) -> "coo_array[Any]":
    """A tag's name is the first thing known of it, which counts most for a rare tag."""
    titles = pl.Series(
        [name.replace("_", " ").replace("-", " ") for name in names], dtype=pl.String
    )
    passages = Passages.read(tokenizer, titles.to_frame("title").with_columns(text=pl.lit("")))
    owners = np.repeat(np.arange(len(names)), passages.lengths)
    parts, rows, columns = [], [], []
    for family, keys, places in sightings(passages):
        if family != Family.LEAD_PART:
            features, tags = find(matrix.keys, keys), owners[places]
            shares = (NAME_WEIGHT / np.bincount(tags)[tags]).astype(np.float32)
            known = features >= 0
            parts.append(shares[known])
            rows.append(matrix.numbers[features[known]])
            columns.append(tags[known])
    cells = np.concatenate(rows), np.concatenate(columns)
    return coo_array((np.concatenate(parts), cells), shape=(matrix.width, len(names)))
