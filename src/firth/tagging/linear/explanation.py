"""Share out a logit among the words and pairs that gave rise to each feature."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from firth.arrays.dense import Doubles
from firth.features.ngrams import Parts
from firth.features.sentence_vectors import Token
from firth.tagging.method import Evidence, Place
from firth.tagging.reranking.centroids import Centroids

_SHORTEST_MOVE = 1e-7
_STEEPEST = 30  # logits for a cosine of 1; near a cosine of 0, the parts would otherwise be huge

Words = Sequence[tuple[str, Place]]


def stretched(parts: Parts, totals: Doubles) -> Parts:
    """Each tag's parts, all scaled alike to give its total."""
    moved = parts.margins.sum(axis=0)
    factors = np.divide(totals, moved, np.ones(len(moved)), where=np.abs(moved) > _SHORTEST_MOVE)
    return parts._replace(margins=parts.margins * factors)


def share_encoder_parts(
    evidence: list[list[Evidence]], tokens: list[Token | None], cosines: Doubles, words: Words
) -> tuple[Parts, list[list[Evidence]]]:
    """Move each tag's evidence from the encoder to the words, as far as they can answer for it.

    `cosines` is tokens × tags. What belongs to no word is spread evenly over all of them.
    """
    owners = _owners(tokens, words)
    by_word = np.zeros((len(words), len(evidence)))
    np.add.at(by_word, owners[owners >= 0], cosines[owners >= 0])
    by_word += cosines[owners < 0].sum(axis=0) / max(len(words), 1)
    rest = []
    for column, parts in enumerate(evidence):
        own = [part for part in parts if part.kind == Centroids.KIND]
        whole, cosine = sum(part.weight for part in own), by_word[:, column].sum()
        # A word that draws the document toward the tag must never count against it.
        slope = min(max(whole, 0) / cosine, _STEEPEST) if cosine > 0 else 0
        by_word[:, column] *= slope
        left = whole - slope * cosine
        others = [part for part in parts if part.kind != Centroids.KIND]
        rest.append(others + [replace(part, weight=left) for part in own if abs(left) > 1e-12])
    return Parts(np.arange(len(words)), np.ones(len(words), np.intp), by_word), rest


def _owners(tokens: list[Token | None], words: Words) -> NDArray[np.intp]:
    """The word that holds each token's last character, or -1."""
    places = [place for _, place in words]
    starts, owners = [(place.field == "text", place.start) for place in places], []
    for token in tokens:
        at = bisect_left(starts, (not token.in_title, token.end)) - 1 if token else -1
        inside = (
            token and at >= 0 and starts[at][0] != token.in_title and token.start < places[at].end
        )
        owners.append(at if inside else -1)
    return np.array(owners, np.intp)


def field_evidence(parts: Parts, fields: list[str], words: int) -> list[list[Evidence]]:
    """For each tag, the parts that lie beyond the document's `words`."""
    sums, beyond = np.zeros((len(fields), parts.margins.shape[1])), parts.firsts >= words
    np.add.at(sums, parts.firsts[beyond] - words, parts.margins[beyond])
    return [
        [Evidence(field, weight, kind="field") for field, weight in zip(fields, row, strict=True)]
        for row in sums.T.tolist()
    ]


def word_evidence(parts: Parts, words: Words) -> list[list[Evidence]]:
    """For each tag, its parts added up by word or pair."""
    inside = parts.firsts < len(words)
    parts = Parts(parts.firsts[inside], parts.sizes[inside], parts.margins[inside])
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
    sums = np.zeros((len(rows), parts.margins.shape[1]))
    np.add.at(sums, np.array(owners, np.intp), parts.margins)
    named = list(zip(rows, map(tuple, places), strict=True))
    return [
        [Evidence(word, part, at) for (word, at), part in zip(named, row, strict=True) if part]
        for row in sums.T.tolist()
    ]
