"""Labels that no training document has."""

import pytest

from firth import Tagger
from tagging.samples import TOPICS, labelled, make_documents
from web.served import serving

pytestmark = pytest.mark.filterwarnings("ignore::firth.FirthWarning")
NAMES = {tag: tag.title() for tag in TOPICS} | {"c1": "Cheese", "c2": "Chocolate"}


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("unused") / "m.firth"
    Tagger.train(make_documents(200), labels=NAMES).save(path)
    return path


def test_an_unused_label_is_suggested_by_its_name(path):
    tagger = Tagger.load(path)
    assert list(tagger.tags.items())[-2:] == [("c1", 0), ("c2", 0)]
    assert tagger.suggest("cheese")[0].tag == "c1"
    with serving(path) as client:
        reply = client.post("/v1/projects/m/suggest", data={"text": "cheese"}).json()
        assert reply["results"][0]["label"] == "Cheese"
        described = client.get("/api/models").json()["models"][0]["description"]
        assert described == "6 tags (2 known only by name), from 200 documents"


def test_it_has_no_words_and_is_counted_apart(run, path, corpus, tmp_path):
    assert run("tags", "words", path, "cheese").out == "Cheese (c1) has no words to show.\n"
    assert "Cheese" not in run("tags", "table", path, "steep").out
    facts = run("info", path, "--json").json
    assert (facts["tags"], facts["unused_tags"]) == (6, 2)
    page = tmp_path / "page.html"
    assert run("report", path, "--test", corpus, "--tags", "c1", "-o", page).code == 0
    assert "<dt>Tags with no document</dt><dd>2</dd>" in page.read_text()


def test_an_evaluation_knows_it_and_averages_it_only_where_it_occurs(path):
    tests = labelled(("steep oolong kettle", "tea"), ("zzqx", "c1"), ("cod", "other"))
    result = Tagger.load(path).evaluate(tests, known_tags=True)
    assert (result.documents, result.unseen_tags, result["macro_f1"]) == (2, {}, 1 / 2)
    assert (result.by_frequency[-1].tags, result.by_frequency[-1].support) == (2, 1)
    # Nor does the baseline find it by filling its five places.
    assert result.baseline["recall_at_5"] == 1 / 2


def test_top_tags_stay_the_only_ones(method):
    tagger = Tagger.train(make_documents(100), labels=NAMES, top_tags=2, method=method)
    more = labelled(("steep", "tea"), ("hops", "beer"))
    assert list(tagger.tags) == list(tagger.update(more, known_tags=True).tags) == ["tea", "bread"]
    for labels in (None, NAMES):
        assert list(tagger.update(more, labels=labels).tags) == ["tea", "bread", "beer"]


def test_an_audit_of_top_tags_misses_no_other():
    documents = [*make_documents(60), {"text": "cheese chocolate beer"}]
    found = Tagger.audit(documents, labels=NAMES, top_tags=2, folds=2, threshold=1e-9)
    assert {tag for each in found for tag in each.missing} == {"tea", "bread"}


def test_new_labels_become_tags_unless_only_known_ones_are_asked_for(path):
    tagger, more, labels = Tagger.load(path), labelled(("gouda", "c1")), NAMES | {"c3": "Cider"}
    assert tagger.update(more, labels=labels).tags == tagger.tags | {"c1": 1, "c3": 0}
    assert tagger.update(more, labels=labels, known_tags=True).tags == tagger.tags | {"c1": 1}


def test_an_update_keeps_what_was_learned_of_a_name_until_the_name_changes():
    """Most documents that held a name without its tag are not among those kept for updates."""
    names = {f"n{number}": f"{number}name" for number in range(40)}
    passing = labelled(*((name, "tea") for name in names.values()))
    tagger = Tagger.train(make_documents(4000) + passing, labels=NAMES | names)
    renamed = NAMES | names | {"c1": "Gouda"}
    updated = tagger.update(make_documents(20, seed=1), labels=renamed)

    def mean_logit(model):
        found = [(id, model.suggest(name, k=50)) for id, name in names.items()]
        return sum(each.logit for id, own in found for each in own if each.tag == id) / len(names)

    assert mean_logit(updated) < mean_logit(tagger) + 0.1
    assert updated.suggest("gouda")[0].tag == "c1"
