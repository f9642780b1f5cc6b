"""Scores on analogies and word pairs, against gensim's."""

import numpy as np
import pytest
from gensim.models import KeyedVectors

from firth import FirthError, FirthWarning, Vectors

# Forty pairs that differ by one noisy offset, and some second spellings in capitals.
WORDS = [f"{side}{number}" for number in range(40) for side in "xy"] + ["X1", "Y2", "Y3"]


@pytest.fixture(scope="module")
def both():
    random = np.random.default_rng(1)
    matrix = np.repeat(random.normal(size=(40, 8)), 2, axis=0) + random.normal(0, 0.4, (80, 8))
    matrix[1::2] += random.normal(size=8)
    matrix = np.vstack([matrix, matrix[[2, 5, 7]] + random.normal(0, 0.2, (3, 8))])
    peer = KeyedVectors(8)
    peer.add_vectors(WORDS, matrix)
    return Vectors(WORDS, matrix), peer


@pytest.fixture
def questions(tmp_path):
    lines = []
    for name, firsts in (("early", range(20)), ("late", range(20, 43))):
        lines += [f": {name}"] + [
            f"x{a} Y{a} x{b} y{b}" for a in firsts for b in range(9) if a != b
        ]
    path = tmp_path / "questions.txt"
    path.write_text("\n".join(lines))
    return path


@pytest.mark.parametrize("top_words", [300_000, 50])
def test_analogies_agree_with_gensim(both, questions, top_words):
    ours, peer = both
    accuracy, sections = peer.evaluate_word_analogies(questions, restrict_vocab=top_words)
    scores = ours.evaluate_analogies(questions, top_words=top_words)
    assert 0.2 < scores.accuracy == accuracy < 0.9
    for found, expected in zip([*scores.sections, scores], sections, strict=True):
        assert found.correct == len(expected["correct"])
        assert found.answered == len(expected["correct"]) + len(expected["incorrect"])
    assert scores.coverage == scores.answered / 378 < 1


def test_a_section_with_very_many_words_agrees_with_gensim(tmp_path):
    random, words = np.random.default_rng(0), [f"w{number}" for number in range(800)]
    a, b, c = random.normal(size=(3, 200, 8))
    matrix = np.stack([a, b, c, b - a + c + random.normal(0, 0.6, a.shape)], 1).reshape(800, 8)
    lines = [" ".join(words[start : start + 4]) for start in range(0, 800, 4)]
    (path := tmp_path / "questions.txt").write_text("\n".join([": all", *lines]))
    peer = KeyedVectors(8)
    peer.add_vectors(words, matrix)
    accuracy = Vectors(words, matrix).evaluate_analogies(path).accuracy
    assert 0.2 < accuracy == peer.evaluate_word_analogies(path)[0] < 0.9


def test_3cosmul_scores_the_answers_that_a_query_gives(both, questions):
    vectors = Vectors(WORDS[:80], both[0].matrix[:80])
    lines = [line.split() for line in questions.read_text().splitlines()]
    known = [words for words in lines if all(word in vectors for word in words)]
    answers = vectors.analogy_many([words[:3] for words in known], 1, method="3cosmul")
    correct = sum(best.word == words[3] for (best,), words in zip(answers, known, strict=True))
    assert vectors.evaluate_analogies(questions, method="3cosmul").correct == correct


@pytest.mark.parametrize(
    ("header", "line"),
    [
        ("# Word 1\tWord 2\tHuman", "{}\t{}\t{}"),
        ("Word 1,Word 2,Human (mean)", '"{}","{}",{}'),
        ("word1\tword2\tPOS\tSimLex999\tconc", "{}\t{}\tN\t{}\t1"),
        ("", "{} {} {}"),
    ],
)
def test_pairs_agree_with_gensim(both, tmp_path, header, line):
    ours, peer = both
    pairs = [(f"X{a}", f"y{a * a % 45}", a % 7 / 2) for a in range(44)]
    (tmp_path / "plain").write_text("".join(f"{a}\t{b}\t{value}\n" for a, b, value in pairs))
    (tmp_path / "given").write_text("\r\n".join([header, *(line.format(*p) for p in pairs)]))
    pearson, spearman, unknown = peer.evaluate_word_pairs(tmp_path / "plain")
    scores = ours.evaluate_pairs(tmp_path / "given")
    assert (scores.pearson, scores.spearman) == pytest.approx((pearson[0], spearman[0]), abs=1e-6)
    assert scores.coverage == pytest.approx(1 - unknown / 100)


def test_unusable_test_sets_are_explained(both, tmp_path):
    vectors, path = both[0], tmp_path / "set"
    path.write_text("")
    with pytest.raises(FirthError, match="no line holds an analogy"):
        vectors.evaluate_analogies(path)
    with pytest.raises(FirthError, match="no line holds a rated pair"):
        vectors.evaluate_pairs(path)
    path.write_text("p\tq\t1\nr\ts\t2\n")
    with pytest.raises(FirthError, match="0 of its 2 pairs"):
        vectors.evaluate_pairs(path)
    path.write_text("x1\ty1\tn/a\nx2\ty2\t1\nx3\ty3\t2\nTotal\t\t3\n")
    with pytest.warns(FirthWarning, match="skipped 2 line.*the first is line 1"):
        assert vectors.evaluate_pairs(path).pairs == 2
    path.write_text("p q r s\n")
    with pytest.warns(FirthWarning, match="no question has vectors"):
        assert vectors.evaluate_analogies(path).coverage == 0
    path.write_text(": s\nx1 y1 x2 y2\nx1 y1 x2\n")
    with pytest.warns(FirthWarning, match="the first is line 3"):
        assert vectors.evaluate_analogies(path).questions == 1


def test_an_exact_spelling_wins(tmp_path):
    vectors = Vectors(["masse", "maße", "weg", "x"], [[1, 0], [0, 1], [1, 1], [0, 1]])
    (pairs := tmp_path / "pairs").write_text("masse x 1\nweg x 5\nMaße x 9", "utf-8")
    assert vectors.evaluate_pairs(pairs).spearman == pytest.approx(1)
