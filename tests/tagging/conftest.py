import pytest

from firth import Tagger
from tagging.samples import make_documents, write_jsonl


@pytest.fixture(scope="session", params=["pmi", "linear"])
def method(request):
    return request.param


@pytest.fixture(scope="session")
def tagger(method):
    return Tagger.train(make_documents(300), method=method)


@pytest.fixture(scope="session")
def model(tagger, tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "tagger.firth"
    tagger.save(path)
    return path


@pytest.fixture
def corpus(tmp_path):
    return write_jsonl(tmp_path / "posts.jsonl", make_documents(120, seed=1))
