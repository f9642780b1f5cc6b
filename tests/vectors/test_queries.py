"""Neighbours, analogies, cosines and text vectors, by hand and against gensim."""

import numpy as np
import pytest
from gensim.models import KeyedVectors

from firth import FirthError, Tokenizer, Vectors

WORDS = [f"w{number}" for number in range(300)]


@pytest.fixture(scope="module")
def ours():
    return Vectors(WORDS, np.random.default_rng(0).normal(size=(300, 12)))


@pytest.fixture(scope="module")
def theirs(ours):
    peer = KeyedVectors(12)
    peer.add_vectors(WORDS, ours.matrix)
    return peer


def assert_same(found, expected):
    assert [word for word, _ in found] == [word for word, _ in expected]
    assert [value for _, value in found] == pytest.approx([v for _, v in expected], abs=1e-5)


@pytest.mark.parametrize(
    ("query", "plus", "minus"),
    [
        ("w1", ["w1"], []),
        ("w1 w2", ["w1", "w2"], []),
        (["w1", "w2"], ["w1", "w2"], []),
        ("w1 - w2 + w3", ["w1", "w3"], ["w2"]),
        ("w1-w2+w3", ["w1", "w3"], ["w2"]),
        ("W1 -w2 w3", ["w1", "w3"], ["w2"]),
    ],
)
def test_neighbours_agree_with_gensim(ours, theirs, query, plus, minus):
    assert_same(ours.similar(query, 7), theirs.most_similar(plus, minus, topn=7))


@pytest.mark.filterwarnings("ignore:Call to deprecated `init_sims`")
def test_analogies_agree_with_gensim(ours, theirs):
    assert_same(ours.analogy("w1", "w2", "w3"), theirs.most_similar(["w2", "w3"], ["w1"]))
    found = ours.analogy("w1", "w2", "w3", method="3cosmul")
    expected = theirs.most_similar_cosmul(["w2", "w3"], ["w1"])
    assert [word for word, _ in found] == [word for word, _ in expected]


def test_batches_of_any_size_give_the_single_answers():
    """With so many words, one product takes 512 sums or 170 analogies."""
    words = [f"w{number}" for number in range(2**17)]
    vectors = Vectors(words, np.random.default_rng(0).normal(size=(len(words), 12)))
    for word, found in zip(words[500:520], vectors.similar_many(words[:520])[500:], strict=True):
        assert_same(found, vectors.similar(word))
    questions = [words[start : start + 3] for start in range(175)]
    for method in ("3cosadd", "3cosmul"):
        answers = vectors.analogy_many(questions, method=method)
        for question, found in zip(questions[165:], answers[165:], strict=True):
            assert_same(found, vectors.analogy(*question, method=method))
    assert vectors.similar_many([]) == []


def test_cosine_matrix(ours, theirs):
    expected = [[theirs.similarity(a, b) for b in WORDS[5:8]] for a in WORDS[:2]]
    assert ours.cosines(WORDS[:2], WORDS[5:8]) == pytest.approx(np.array(expected), abs=1e-6)
    assert ours.cosines(WORDS[:4]).diagonal() == pytest.approx(1)


def test_ties_zeros_and_a_large_k():
    vectors = Vectors("abcde", [[1, 0], [0, 0], [2, 0], [3e30, 0], [-1, 0]])
    assert vectors.similar("a", 99) == [("c", 1), ("d", 1), ("b", 0), ("e", -1)]
    assert vectors.nearest([0, 0]) == []


def test_the_exact_spelling_wins_and_then_the_commonest_case():
    vectors = Vectors(["Apple", "apple", "Paris", "black_hole", "c++", "c", "-"], np.eye(7))
    typed = ["apple", "Apple", "APPLE", "paris", "Black Hole", "C++", "-"]
    assert [vectors[word].argmax() for word in typed] == [1, 0, 0, 2, 3, 4, 6]
    assert vectors.rows(["PARIS", "rome"]).tolist() == [2, -1]
    left = {word for word, _ in vectors.similar("black hole + c++ - paris")}
    assert left == {"Apple", "apple", "c", "-"}


def test_an_unknown_word_is_never_cut_down_to_a_known_one():
    vectors = Vectors(["c", "x", "ray"], np.eye(3), tokenizer=Tokenizer())
    for word in ("c++", "x-men"):
        with pytest.raises(FirthError, match="has no vector"):
            vectors.similar(word)


def test_an_unknown_word_gets_the_nearest_spellings():
    vectors = Vectors(["manifold", "group"], np.eye(2))
    with pytest.raises(FirthError, match=r"'manifld' has no vector.*manifold"):
        vectors.similar("manifld")


@pytest.mark.parametrize(
    "ask",
    [
        lambda vectors: vectors.similar("w1", 0),
        lambda vectors: vectors.similar(" "),
        lambda vectors: vectors.similar([3]),
        lambda vectors: vectors.analogy("w1", "w2", "w3", method="other"),
        lambda vectors: vectors.analogy_many([("w1", "w2")]),
        lambda vectors: vectors.nearest([1, 2]),
        lambda vectors: vectors.embed([None]),
    ],
)
def test_bad_queries_are_refused(ours, ask):
    with pytest.raises(FirthError):
        ask(ours)


def test_a_text_is_its_words_weighted_by_rarity():
    vectors = Vectors(["the", "Quark"], [[5, 0], [0, 2]], counts=[998, 0])
    expected = np.array([2 * 0.001 / (0.001 + 0.999), 0.001 / (0.001 + 0.001)])
    expected /= np.linalg.norm(expected)
    assert vectors.embed("The <b>quark</b>, the unknown") == pytest.approx(expected)
    rows = vectors.embed(iter(["", "quark", "zzqx"]))
    assert rows.tolist() == [[0, 0], [0, 1], [0, 0]]
    assert vectors.embed([]).shape == (0, 2)


def test_a_text_uses_the_phrases_that_training_joined():
    vectors = Vectors(["black", "hole", "black_hole"], np.eye(3), settings={"phrases": True})
    assert vectors.embed("A black hole").tolist() == [0, 0, 1]
    assert vectors.embed("hole black")[2] == 0


@pytest.mark.parametrize("method", ["3cosadd", "3cosmul"])
def test_an_analogy_that_comes_to_zeros_has_no_answers(method):
    assert Vectors("abz", [[1, 0], [0, 1], [0, 0]]).analogy("a", "a", "z", method=method) == []


def test_a_sum_that_ends_in_a_sign_is_refused():
    with pytest.raises(FirthError, match="ends in a sign"):
        Vectors("ab", np.eye(2)).similar("a - ")


def test_a_stray_byte_in_a_text_separates_words():
    vectors = Vectors("ab", np.eye(2))
    assert (vectors.embed("a\udcffb") == vectors.embed("a b")).all()
