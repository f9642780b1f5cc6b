"""What letters add: guesses for unknown words, and spelling in the blend."""

import numpy as np
import pytest

from firth import FirthError, FirthWarning, Tokenizer, Vectors
from firth.arrays.dense import unit_rows
from firth.runtime.parallel import Pool
from firth.vectors.letters import smoothed
from firth.vectors.training.blend import without_rarity
from samples import TOPICS, topic_lines, write_lines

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


def test_only_words_alike_in_both_spelling_and_use_draw_together():
    words = ["walked", "walker", "walnut", "stroll"]
    unit = unit_rows(np.array([[1, 0, 0], [1, 1, 0], [-1, 0, 1], [1, -1, 0]], np.float32))
    with Pool(1) as pool:
        moved = smoothed(words, unit, np.array([10, 10, 10, 10]), 1, pool)
        common = smoothed(words, unit, np.array([10**5] * 4), 1, pool)
    assert moved[0] @ moved[1] > common[0] @ common[1] > unit[0] @ unit[1]
    np.testing.assert_allclose(moved[2:], unit[2:], atol=1e-6)


def test_with_no_weight_on_letters_a_renamed_corpus_has_the_same_vectors():
    # The same order of words, with a long common start in place of their own letters.
    lines = topic_lines()
    renamed = [" ".join(f"samestart{word}" for word in line.split()) for line in lines]
    plain = [Vectors.train(each, dim=8, letters=0).matrix for each in (lines, renamed)]
    assert np.array_equal(*plain)
    assert not np.array_equal(plain[0], Vectors.train(renamed, dim=8).matrix)
    assert {word for word, _ in Vectors.train(renamed, dim=8).similar("samestarttea", 3)} <= {
        f"samestart{word}" for word in TOPICS["tea"]
    }


def test_rare_words_share_no_direction():
    random, counts = np.random.default_rng(0), np.repeat([5000, 6], 500)
    matrix = random.normal(size=(1000, 30)).astype(np.float32)
    matrix[500:, 0] += 3
    before = unit_rows(matrix)
    after = without_rarity(before, counts)
    assert (
        (before[500:] @ before[500:].T).mean() > 0.2 > 0.01 > (after[500:] @ after[500:].T).mean()
    )
    np.testing.assert_allclose(after[:500], before[:500], atol=1e-6)
