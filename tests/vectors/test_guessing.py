"""Guesses for unknown words, from their letters."""

import pytest

from firth import FirthError, FirthWarning, Tokenizer, Vectors
from samples import write_lines

WORDS = ["teapot", "teacup", "granite", "gravel", "x", "ray", "scan"]
MATRIX = [[2, 0, 0], [2, 0, 0], [0, 2, 0], [0, 2, 0], [0, 0, 2], [1, 0, 2], [1, 0, 4]]


@pytest.fixture
def vectors():
    return Vectors(WORDS, MATRIX, counts=[9, 2, 9, 2, 9, 9, 9], tokenizer=Tokenizer())


def test_a_guess_is_the_known_vector_or_that_of_like_spellings(vectors):
    assert vectors.guess("Teapot").tolist() == [2, 0, 0]
    assert vectors.guess("TEAPOTS").tolist() == pytest.approx([2, 0, 0])
    assert vectors.guess("granites").tolist() == pytest.approx([0, 2, 0])
    assert not vectors.guess("水").any() and not vectors.guess("").any()


def test_every_query_takes_a_guess_and_every_refusal_names_it(vectors, run, tmp_path):
    vectors.save(file := tmp_path / "vectors")
    for command in (
        ["similar", file, "teapots"],
        ["analogy", file, "granite", "gravel", "teapots"],
        ["cosines", file, "teapots", "teacup"],
        ["axis", file, "--from", "granite", "--to", "teapots"],
        ["embed", file, "teapots"],
    ):
        refused = run("vectors", *command)
        assert refused.code == 2 and "--guess" in refused.err
        assert "teacup" in run("vectors", *command, "--guess").out
    with pytest.raises(FirthError, match="`guess=True`"):
        vectors.similar("teapots")
    with pytest.raises(FirthError, match="`guess`"):
        vectors["teapots"]
    with pytest.raises(FirthError, match="too few letters"):
        vectors.similar("水", guess=True)


def test_with_guesses_no_pair_is_left_out(vectors, tmp_path):
    lines = ["teapot teacup 9", "teapot gravel 1", "teapots teacups 8", "granites teapot 2"]
    pairs = write_lines(tmp_path / "pairs", lines)
    assert vectors.evaluate_pairs(pairs).coverage == 0.5
    scores = vectors.evaluate_pairs(pairs, guess=True)
    assert scores.coverage == 1 and scores.pearson > 0.98


def test_a_query_is_split_as_the_corpus_was(vectors):
    with pytest.warns(FirthWarning, match=r"read as x \+ ray"):
        assert vectors.similar("X-ray", 1)[0].word == "scan"
    with pytest.warns(FirthWarning, match="read as teapot"):
        assert vectors.similar("Teapot.", 1)[0].word == "teacup"
    with pytest.warns(FirthWarning, match="guessed from words spelled like it: gravel, granite"):
        vectors.similar("gravely", guess=True)
