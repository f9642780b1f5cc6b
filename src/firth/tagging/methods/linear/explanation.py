"""Share out a logit among the words and pairs that gave rise to each feature."""

from collections.abc import Sequence

import numpy as np

from firth.features.kind import Parts
from firth.tagging.calibration import Floats
from firth.tagging.method import Evidence, Place

_SHORTEST_MOVE = 1e-7


def word_evidence(
    parts: Parts, words: Sequence[tuple[str, Place]], totals: Floats
) -> list[list[Evidence]]:
    """For each tag, its parts added up by word or pair, all stretched alike to give its total."""
    rows: dict[str, int] = {}
    places: list[dict[Place, None]] = []
    owners = []
    for first, size in zip(parts.firsts.tolist(), parts.sizes.tolist(), strict=True):
        run = words[first : first + size]
        row = rows.setdefault(" ".join(word for word, _ in run), len(rows))
        if row == len(places):
            places.append({})
        places[row][run[0][1]._replace(end=run[-1][1].end)] = None
        owners.append(row)
    sums = np.zeros((len(rows), len(totals)))
    np.add.at(sums, np.array(owners, np.intp), parts.margins)
    moved = sums.sum(axis=0)
    sums *= np.divide(totals, moved, np.ones(len(moved)), where=np.abs(moved) > _SHORTEST_MOVE)
    named = list(zip(rows, map(tuple, places), strict=True))
    return [
        [Evidence(word, part, at) for (word, at), part in zip(named, row, strict=True) if part]
        for row in sums.T.tolist()
    ]
