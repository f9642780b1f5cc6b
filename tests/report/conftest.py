import numpy as np
import pytest

import firth
from firth.vectors import Snapshots
from reranking.samples import LABELS, WORDS, records
from samples import TOPICS, topic_documents, topic_lines


@pytest.fixture(scope="session")
def tagger():
    documents = topic_documents()
    for document in documents[::10]:  # some wrong tags, so that PMI has negative values
        document["tags"] = ["tea"]
    return firth.Tagger.train(documents, method="pmi")


@pytest.fixture(scope="session")
def test_documents():
    documents = topic_documents(60, seed=1)
    for document in documents[1:12:3]:
        document["tags"] = ["stars"]  # four texts about bread
    return documents


@pytest.fixture(scope="session")
def evaluation(tagger, test_documents):
    return tagger.evaluate(test_documents)


@pytest.fixture(scope="session")
def counts():
    return firth.Counts.build(topic_lines(), min_count=1)


@pytest.fixture(scope="session")
def vectors():
    """Three clusters that form out of noise over six epochs, in a space that keeps turning."""
    random = np.random.default_rng(0)
    words = [word for topic in TOPICS.values() for word in topic]
    final = np.repeat(np.eye(3, 12), 8, axis=0) + random.normal(0, 0.1, (24, 12))
    noise = random.normal(0, 0.4, final.shape)
    frames = [
        (final + share * noise) @ np.linalg.qr(random.normal(size=(12, 12))).Q
        for share in np.linspace(1, 0, 6)
    ]
    return firth.Vectors(
        words,
        final,
        settings={"watch": ["tea", "bread", "star"]},
        loss=[0.5, 0.3, 0.2, 0.15, 0.12, 0.11],
        snapshots=Snapshots(tuple(words), np.array(frames, np.float32)),
    )


@pytest.fixture(scope="session")
def catalogue():
    """A linear tagger of many named tags, with a second stage."""
    return firth.Tagger.train(records(1200), labels=LABELS, threads=1)


@pytest.fixture(scope="session")
def catalogue_test():
    return [*records(150, seed=1), {"text": WORDS[0], "tags": ["never learned"]}]
