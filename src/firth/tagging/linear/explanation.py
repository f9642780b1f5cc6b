"""Share out a logit among the words and pairs that gave rise to each feature."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

import numpy as np
from numpy.typing import NDArray

from firth.tagging.linear.calibration import log_odds
from firth.tagging.linear.features import Bags, Family, find, sightings
from firth.tagging.linear.passages import Passages
from firth.tagging.linear.weights import UNIT
from firth.tagging.method import Evidence, Explanation, Place

if TYPE_CHECKING:
    from firth.tagging.linear.model import LinearMethod

_ROWS_AT_ONCE = 1_000
_SHORTEST_MOVE = 1e-7


def explain(
    model: "LinearMethod", passage: Passages, title: str, text: str, columns: Sequence[int]
) -> list[Explanation]:
    """A word answers for its stem, its parts and its vector too. A pair answers for itself."""
    keys, parts = _feature_parts(model, Bags.of(passage), list(columns))
    found = list(sightings(passage))
    positions = np.arange(len(passage.ids))
    features = find(keys, np.concatenate([seen.keys for seen in found]))
    firsts = np.concatenate([positions[seen.places] for seen in found])
    sizes = np.concatenate([np.full(len(s.keys), 1 + (s.family == Family.PAIR)) for s in found])
    features, firsts, sizes = (array[features >= 0] for array in (features, firsts, sizes))

    words = [passage.words[word] for word in passage.ids.tolist()]
    fields: dict[Literal["title", "text"], str] = {"title": title, "text": text}
    spans = [
        Place(field, start, end)
        for field, content in fields.items()
        for _, start, end in model.tokenizer.spans(content)
    ]
    rows: dict[str, int] = {}
    places: list[dict[Place, None]] = []
    owners = []
    for first, size in zip(firsts.tolist(), sizes.tolist(), strict=True):
        row = rows.setdefault(" ".join(words[first : first + size]), len(rows))
        if row == len(places):
            places.append({})
        places[row][spans[first]._replace(end=spans[first + size - 1].end)] = None
        owners.append(row)

    sums = np.zeros((len(rows), len(columns)))
    shares = parts[features] / np.bincount(features)[features, None]
    np.add.at(sums, np.array(owners, np.intp), shares)
    # The words carry the margin away from the bias; the curve stretches all their parts alike.
    curve, moved = model.calibration[passage.forms[0]], sums.sum(axis=0)
    bias = model.weights.bias[list(columns)].astype(np.float64)
    moved[np.abs(moved) < _SHORTEST_MOVE] = _SHORTEST_MOVE
    sums *= (log_odds(curve, bias + moved) - log_odds(curve, bias)) / moved
    named = list(zip(rows, map(tuple, places), strict=True))
    return [
        Explanation(
            start,
            [Evidence(word, part, at) for (word, at), part in zip(named, row, strict=True) if part],
        )
        for start, row in zip(log_odds(curve, bias).tolist(), sums.T.tolist(), strict=True)
    ]


def _feature_parts(
    model: "LinearMethod", bags: Bags, columns: list[int]
) -> tuple[NDArray[np.uint64], NDArray[np.float64]]:
    """The rising keys of one document's features, and their parts in these tags' margins."""
    cells, _ = model.space.cells(bags)
    words, vectors = model.embedding.parts(bags)
    own = model.space.keys[cells.features]
    keys = np.union1d(own, words)
    parts, rows = np.zeros((len(keys), len(columns))), find(keys, own)
    for first in range(0, len(rows), _ROWS_AT_ONCE):
        some = slice(first, first + _ROWS_AT_ONCE)
        weights = model.weights.dense(cells.features[some])[:, columns]
        parts[rows[some]] = weights * cells.values[some, None] * UNIT
    parts[find(keys, words)] += vectors @ model.vector_weights[:, columns]
    return keys, parts
