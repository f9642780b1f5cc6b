"""The scikit-learn estimators."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from firth import FirthError, Vectors
from firth.sklearn import TagClassifier, TextVectorizer
from tagging.samples import TOPICS, make_documents, overlapping

DOCUMENTS = make_documents(240)
TEXTS = [f"{document['title']} {document['text']}" for document in DOCUMENTS]
LISTS = [document["tags"] for document in DOCUMENTS]
MATRIX = np.array([[tag in tags for tag in TOPICS] for tags in LISTS], int)
SINGLE = [(text, tags[0]) for text, tags in zip(TEXTS, LISTS, strict=True) if len(tags) == 1]
X, Y = map(list, zip(*SINGLE, strict=True))


def test_the_prediction_methods_agree(method):
    classifier = TagClassifier(method=method).fit(X, Y)
    texts = ["knead dough", "hops malt", "zzqx", ""]
    probabilities, decisions = classifier.predict_proba(texts), classifier.decision_function(texts)
    assert classifier.predict(texts).tolist() == ["bread", "beer", "tea", "tea"]
    assert classifier.classes_[probabilities.argmax(1)].tolist() == ["bread", "beer", "tea", "tea"]
    assert probabilities.sum(axis=1) == pytest.approx(1)
    assert (probabilities.argsort() == decisions.argsort()).all()
    assert classifier.predict_proba([]).shape == (0, 4)
    assert classifier.tagger_.suggest("knead dough")[0].tag == "bread"
    assert (pickle.loads(pickle.dumps(classifier)).predict_proba(texts) == probabilities).all()


def test_two_classes_of_any_type_have_one_decision(method):
    classifier = TagClassifier(method=method)
    classifier.fit(pd.DataFrame({"text": X}), pd.Series(Y) == "tea")
    assert classifier.predict(["steep leaves", "malt keg"]).tolist() == [True, False]
    assert (classifier.decision_function(["steep leaves", "malt keg"]) > 0).tolist() == [1, 0]


@pytest.mark.parametrize("form", [np.asarray, csr_array, pd.DataFrame, np.ndarray.tolist])
def test_a_matrix_may_have_empty_rows_and_columns(method, form):
    labels = np.column_stack([MATRIX[:, :3], np.zeros(len(MATRIX), int)])
    classifier = TagClassifier(method=method).fit(TEXTS, form(labels))
    predicted = classifier.predict([" ".join(TOPICS["bread"]), " ".join(TOPICS["fish"])])
    assert predicted.tolist() == [[0, 1, 0, 0], [0, 0, 0, 0]]


def test_the_threshold_decides_how_many_labels():
    classifier = TagClassifier().fit(TEXTS, MATRIX)
    text = ["steep leaves kettle knead dough yeast"]
    assert classifier.predict(text).tolist() == [[1, 1, 0, 0]]
    assert classifier.set_params(threshold=0).predict(text).tolist() == [[1, 1, 1, 1]]


def test_lists_of_tags_come_back_as_lists(method):
    classifier = TagClassifier(method=method).fit(TEXTS, pd.Series(LISTS))
    assert classifier.predict(["salmon cod trout fillet scales bones"]) == [["fish"]]
    assert (
        classifier.score(["salmon cod trout fillet scales bones"] * 2, [["fish"], ["fish", "tea"]])
        == 0.5
    )


def test_grid_search_over_a_pipeline():
    pipeline = make_pipeline(FunctionTransformer(), TagClassifier())
    grid = {"tagclassifier__method": ["linear", "pmi"], "tagclassifier__vocab_size": [2, None]}
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(X, Y)
    assert is_classifier(pipeline) and search.best_score_ > 0.9
    assert search.best_params_["tagclassifier__vocab_size"] is None
    scores = cross_val_score(TagClassifier(), TEXTS, MATRIX, cv=2, scoring="roc_auc")
    assert scores.min() > 0.9


def test_given_vectors_survive_clone_and_pickle():
    vectors = Vectors(["tea", "beer"], np.eye(2, dtype=np.float32))
    fitted = pickle.loads(pickle.dumps(clone(TextVectorizer(vectors)).fit(X)))
    assert fitted.transform(["Tea", "zzqx", "beer"]).tolist() == [[1, 0], [0, 0], [0, 1]]
    assert fitted.set_output(transform="pandas").transform(["tea"]).shape == (1, 2)


def test_the_vectorizer_trains_inside_a_grid_search():
    pipeline = make_pipeline(TextVectorizer(), LogisticRegression(C=100))
    search = GridSearchCV(pipeline, {"textvectorizer__dim": [1, 8]}, cv=2, error_score="raise")
    assert search.fit(X, Y).best_params_ == {"textvectorizer__dim": 8}
    assert search.best_score_ > 0.8


def test_bad_input_is_refused():
    with pytest.raises(NotFittedError):
        TagClassifier().predict(X)
    for texts, labels, message in (
        ("one text", ["a"], "list of texts"),
        (["tea", None], ["a", "b"], r"X\[1\] is None"),
        (np.zeros((2, 3)), ["a", "b"], "3 columns"),
        (["tea"], ["a", "b"], "equally many"),
        (["tea", "beer"], [0.5, 0.1], "continuous"),
        ({"text": ["tea"]}, ["a"], "list of texts"),
        (["tea", "beer"], "ab", "each text's label"),
        (["tea", "beer"], ["a", None], "none missing"),
        (["tea", "beer"], ["a", ["a", "b"]], "of one type"),
        (["tea", "beer"], [[1], [2, 3]], "lists of strings"),
    ):
        with pytest.raises(FirthError, match=message):
            TagClassifier().fit(texts, labels)


def test_labels_may_come_from_a_generator():
    fitted = TagClassifier().fit(iter(X), iter(Y))
    assert np.array_equal(fitted.predict_proba(X), TagClassifier().fit(X, Y).predict_proba(X))


def test_the_threshold_holds_for_two_classes():
    rows = overlapping(300, 0, topics=2)
    texts, labels = [row["text"] for row in rows], [row["tags"][0] for row in rows]
    for threshold in (0.05, 0.5, 0.95):
        classifier = TagClassifier(threshold=threshold).fit(texts[:100], labels[:100])
        reached = classifier.predict_proba(texts)[:, 1] > threshold
        assert ((classifier.predict(texts) == "1") == reached).all()


def test_a_matrix_of_minus_one_and_one_is_answered_in_kind():
    texts = ["steep the leaves", "knead the dough"] * 10
    y = np.array([[1, -1], [-1, 1]] * 10)
    classifier = TagClassifier().fit(texts, y)
    assert (classifier.predict(texts) == y).all() and classifier.score(texts, y) == 1
