"""TF-IDF and its index against dense arithmetic."""

import numpy as np
import pytest

from firth import Tokenizer
from firth.arrays.dense import unit_rows
from firth.features import neighbours
from firth.features.bags import Features
from firth.features.hashing import FAMILY_WEIGHTS, families_of
from firth.features.neighbours import NeighbourIndex, TfIdf
from firth.features.passages import Texts
from firth.runtime.parallel import Pool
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


@pytest.mark.parametrize(("candidates", "least_recall"), [(1000, 1), (300, 0.95)])
def test_dense_neighbours_are_those_of_the_whole_product(monkeypatch, candidates, least_recall):
    monkeypatch.setattr(neighbours, "_CANDIDATES", candidates)
    monkeypatch.setattr(neighbours, "_CELL", 32)
    random = np.random.default_rng(0)
    vectors = unit_rows(
        random.normal(size=(20, 16)).repeat(50, 0) + random.normal(0, 0.5, (1000, 16))
    )
    cosines = vectors @ vectors.T - 3 * np.eye(1000)
    with Pool(2) as pool:
        near = neighbours.nearest_rows(vectors, 5, pool)
    np.testing.assert_allclose(near.cosines, np.take_along_axis(cosines, near.documents, 1), 1e-5)
    assert (near.cosines >= np.sort(cosines)[:, -5:-4] - 1e-6).mean() >= least_recall
