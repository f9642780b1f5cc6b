"""A word's forms: finding them, what the blend learns from them, and folding them into one line."""

import json
import random

import numpy as np
import pytest

from firth import FirthError, Vectors
from firth.arrays.dense import unit_rows
from firth.vectors.forms import families, form_pairs
from firth.vectors.training.spelling import with_spelling
from samples import inflected_vectors, made_up_stems

WORDS, MATRIX = inflected_vectors()
UNIT, STEMS = unit_rows(MATRIX), WORDS[:200]
BARE, KA, ZU, LO, MU = (slice(start, start + 200) for start in range(0, 1000, 200))


def closeness(unit, one, other):
    return np.einsum("ij,ij->i", unit[one], unit[other]).mean()


def test_only_an_ending_that_keeps_the_meaning_is_trusted():
    pairs = form_pairs(WORDS, UNIT).trusted()
    found = {frozenset((WORDS[a], WORDS[b])) for a, b in zip(*pairs[:2], strict=True)}
    assert found == {frozenset((stem, stem + "ka")) for stem in STEMS}


def test_forms_draw_together_and_other_words_stay_apart():
    moved = with_spelling(WORDS, UNIT, np.full(len(WORDS), 200), 1)
    assert closeness(moved, BARE, KA) > closeness(UNIT, BARE, KA) + 0.2
    assert closeness(moved, BARE, ZU) < closeness(moved, BARE, KA) - 0.15
    for other in (LO, MU):
        assert closeness(moved, BARE, other) < closeness(UNIT, BARE, other) + 0.15


def test_rare_words_move_most_and_letters_scales_it():
    moves = [
        1
        - closeness(
            np.r_[UNIT, with_spelling(WORDS, UNIT, np.full(1000, count), weight)],
            KA,
            slice(1200, 1400),
        )
        for count, weight in ((5000, 1), (5000, 2), (5, 2))
    ]
    assert 0 < moves[0] < moves[1] < moves[2]


def test_a_rare_word_leans_on_those_that_begin_alike_and_never_on_those_that_end_alike():
    words, unit = ["telescope", "telescopy", "untelescope"], np.eye(3, dtype=np.float32)
    moved = with_spelling(words, unit, np.array([10**6, 5, 5]), 1)
    assert moved[1] == pytest.approx(np.array([1, 2, 0]) / 5**0.5, abs=1e-6)
    assert moved[[0, 2]] == pytest.approx(unit[[0, 2]], abs=1e-3)


def test_a_rare_word_with_an_ending_that_changes_the_meaning_stays_apart_from_its_stem():
    words = [*WORDS[:400], *(stem + "less" for stem in STEMS)]
    unit = np.r_[UNIT[:400], UNIT[LO]]
    moved, negated = with_spelling(words, unit, np.full(600, 5), 1), slice(400, 600)
    assert closeness(moved, BARE, negated) < closeness(unit, BARE, negated) + 0.05


def test_two_common_words_must_be_closer_than_rare_ones_to_be_taken_for_forms():
    unit = UNIT.copy()
    aside = unit[MU.start + 1] - (unit[MU.start + 1] @ unit[0]) * unit[0]
    unit[KA.start] = 0.2 * unit[0] + 0.98 * aside / np.linalg.norm(aside)
    rare, common = (with_spelling(WORDS, unit, np.full(1000, n), 1) for n in (20, 5000))
    assert common[0] @ common[KA.start] < 0.35 and rare[0] @ rare[KA.start] > 0.6


def test_a_pair_that_only_looks_like_two_forms_stays_apart():
    matrix = MATRIX.copy()
    matrix[KA.start] = MATRIX[MU.start + 1]
    moved = with_spelling(WORDS, unit_rows(matrix), np.full(len(WORDS), 200), 1)
    assert moved[0] @ moved[KA.start] < 0.4
    assert Vectors(WORDS, moved).forms(STEMS[0]) == []


@pytest.mark.parametrize("ending", ["0", "_ka", " ka"])
def test_numbers_and_further_words_are_no_endings(ending):
    words = STEMS + [stem + ending for stem in STEMS]
    assert families(words, UNIT[:400]).tolist() == list(range(400))


@pytest.mark.parametrize("words", [["a"], ["", " "], ["水", "水曜日"], WORDS[:400]])
@pytest.mark.parametrize("value", [0, 1])
def test_vectors_that_tell_no_words_apart_show_no_forms(words, value):
    unit = unit_rows(np.full((len(words), 3), value, np.float32))
    assert families(words, unit).tolist() == list(range(len(words)))
    assert with_spelling(words, unit, np.ones(len(words), int), 1) == pytest.approx(unit)


def test_any_script_has_forms():
    greek = str.maketrans("bdfghlnprstvkazuom", "βδφγχλνπρστψκαζυομ")
    vectors = Vectors([word.translate(greek) for word in WORDS], MATRIX)
    assert vectors.forms(vectors.words[7]) == [vectors.words[7] + "κα"]


def test_folding_keeps_the_nearest_form_of_each_word():
    vectors = Vectors(WORDS, with_spelling(WORDS, UNIT, np.full(1000, 50), 1))
    seen, expected = set(), []
    for near in vectors.similar(STEMS[0], 60):
        if near.word not in seen:
            expected.append(near)
        seen |= {near.word, *vectors.forms(near.word)}
    assert (
        vectors.similar(STEMS[0], 30, fold=True) == expected[:30] != vectors.similar(STEMS[0], 30)
    )
    assert vectors.forms(STEMS[0].upper()) == [STEMS[0] + "ka"]
    with pytest.raises(FirthError, match="has no vector"):
        vectors.forms("tea")
    with pytest.raises(FirthError, match="fold"):
        vectors.similar(STEMS[0], fold="yes")


@pytest.mark.parametrize("resamples", [None, [UNIT, UNIT]])
def test_the_command_puts_the_forms_on_the_line(run, tmp_path, resamples):
    Vectors(WORDS, MATRIX, resamples=resamples).save(file := tmp_path / "vectors")
    asked = "vectors", "similar", file, "zu" + STEMS[0]
    first, *others = json.loads(run(*asked, "--fold", "--json").out)
    assert {first["word"], *first["forms"]} == {STEMS[0], STEMS[0] + "ka"}
    assert len(others) == 9 and not any(each["word"] in first["forms"] for each in others)
    assert first.get("recurs", 1) == 1
    line = run(*asked, "--fold").out.splitlines()[2].split()
    assert [line[0], line[-1]] == [first["word"], *first["forms"]]
    assert "forms" not in run(*asked).out


def test_the_blend_learns_an_ending_from_text_and_with_no_weight_ignores_spelling():
    draw, stems = random.Random(0), made_up_stems(60)
    company = {stem: draw.sample(range(150), 12) for stem in stems}
    lines = [
        f"c{draw.choice(company[stem])} {form.format(stem)} c{draw.choice(company[stem])}"
        for stem in stems
        for form in ["{}", "{}ka", "zu{}"] * 8
    ]
    plain, spelled = (Vectors.train(lines, dim=32, letters=weight) for weight in (0, None))

    def gain(form):
        others = [form.format(stem) for stem in stems]
        return np.diag(spelled.cosines(stems, others) - plain.cosines(stems, others)).mean()

    assert gain("{}ka") > 0.1 and gain("{}ka") > 2 * gain("zu{}")
    # The same order of words, with nothing in common between a word's forms.
    renamed = [line.replace("ka ", "ka9 ") for line in lines]
    assert np.array_equal(plain.matrix, Vectors.train(renamed, dim=32, letters=0).matrix)
