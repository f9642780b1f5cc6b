import pytest

from firth import Counts, Tagger, Tokenizer, Vectors
from web.served import ROYALTY, TOPICS, documents, serving


@pytest.fixture(scope="session")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    Tagger.train(documents()).save(folder / "main.firth")
    two = {tag: TOPICS[tag] for tag in ("baking", "astronomy")}
    stray = {"text": "bread comet", "tags": ["baking"]}  # gives "comet" a negative PMI
    Tagger.train([*documents(two), stray], method="pmi").save(folder / "plain.firth")
    Vectors(ROYALTY, list(ROYALTY.values()), tokenizer=Tokenizer()).save(folder / "words.firth")
    Counts.build(documents(), min_count=1).save(folder / "pairs")
    return folder


@pytest.fixture(scope="session")
def tagger(models):
    return Tagger.load(models / "main.firth")


@pytest.fixture(scope="module")
def client(models):
    with serving(models) as client:
        yield client
