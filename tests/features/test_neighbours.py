"""TF-IDF and its index against dense arithmetic."""

import numpy as np
import pytest

from firth import Tokenizer
from firth.features.bags import Features
from firth.features.hashing import FAMILY_WEIGHTS, families_of
from firth.features.neighbours import NeighbourIndex, TfIdf
from firth.features.passages import Texts
from samples import topic_lines

TEXTS = topic_lines()[:60]


@pytest.fixture(scope="module")
def found():
    bags = Features.read(Tokenizer(), Texts([""] * len(TEXTS), TEXTS)).bags
    tf_idf = TfIdf.of(bags)
    keys, vectors = tf_idf.ngrams.keys, tf_idf.of_bags(bags)
    counts = tf_idf.ngrams.index.counts(bags).to_scipy(len(keys)).toarray().astype(float)
    holding = (counts > 0).sum(axis=0)
    dense = np.where(counts, 1 + np.log(counts.clip(1)), 0) * FAMILY_WEIGHTS[families_of(keys)]
    dense *= 1 + np.log((holding.max() + 2) / (holding + 1))
    dense /= np.linalg.norm(dense, axis=1, keepdims=True)
    return NeighbourIndex.of(vectors, len(keys), tf_idf.steps), vectors, dense @ dense.T


def test_the_nearest_are_those_with_the_highest_cosines(found):
    index, vectors, cosines = found
    nearest = index.nearest(vectors, 5)
    assert nearest.documents[:, 0].tolist() == list(range(len(TEXTS)))
    assert np.allclose(nearest.cosines, -np.sort(-cosines)[:, :5], atol=2e-3)
    assert np.allclose(
        nearest.cosines, np.take_along_axis(cosines, nearest.documents, 1), atol=2e-3
    )


def test_documents_can_be_left_out(found):
    index, vectors, _ = found
    assert index.without(np.arange(40)).nearest(vectors, 5).documents.min() >= 40
