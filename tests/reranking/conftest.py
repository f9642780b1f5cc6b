import pytest

from firth import Tagger
from reranking.samples import LABELS, records


@pytest.fixture(scope="package")
def tagger():
    """It has more documents than it keeps for replay, so an update starts from its weights."""
    return Tagger.train(records(1200), labels=LABELS, threads=1)


@pytest.fixture(scope="package")
def path(tagger, tmp_path_factory):
    path = tmp_path_factory.mktemp("reranking") / "tagger.firth"
    tagger.save(path)
    return path
